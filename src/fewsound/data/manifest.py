"""A CSV that lists clips and their labels."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from fewsound.data.labelled import LabelledClip, clean_label, split_name
from fewsound.errors import DataError
from fewsound.tables import Row, read_table

_COLUMNS = {
    "file": ["file_name", "path", "file_path", "file", "audio", "audio_path", "audio_file", "clip"],
    "label": ["label", "class", "category", "class_name", "labels"],
    "group": ["group", "speaker", "speaker_id"],
    "split": ["split"],
}


def read_manifest(path: Path, label_column: str | None = None) -> list[LabelledClip]:
    """Paths are relative to the manifest. `label_column` picks another column as the label."""
    columns = _COLUMNS | ({"label": [label_column]} if label_column else {})
    rows = read_table(path, columns, required=["file", "label"])
    if not rows:
        raise DataError(f"{path}: there are no rows below the header")
    labels = usual_spellings(_label(row) for row in rows)
    listing = cache(_names_by_spelling)
    clips: dict[Path, LabelledClip] = {}
    for row in rows:
        file, label = _locate(row, listing), labels[_label(row)]
        split = split_name(row.cells.get("split", "")) or None
        group = row.cells.get("group", "").casefold() or None
        earlier = clips.setdefault(file, LabelledClip(file, label, group, split))
        if earlier.label != label:
            raise row.error(f"{row.cells['file']} is labelled both '{earlier.label}' and '{label}'")
    return list(clips.values())


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map each typed label to its commonest spelling, so that `Dog` and `dog` are one class."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (counts[label], label), reverse=True):
        usual.setdefault(label.casefold(), label)
    return {label: usual[label.casefold()] for label in counts}


def _label(row: Row) -> str:
    try:
        return clean_label(row.cells["label"])
    except DataError as error:
        raise row.error(f"{error} (the row of '{row.cells['file']}')") from error


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _names_by_spelling(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    for path in folder.glob("*"):
        names[_fold(path.name)].append(path.name)
    return names


def _locate(row: Row, listing: Callable[[Path], dict[str, list[str]]]) -> Path:
    """Find the file as Windows or macOS would have, where slashes, case and accents' form do not matter."""
    typed = row.cells["file"]
    if not typed or "\0" in typed:
        raise row.error("the file name is missing")
    if os.path.exists(exact := row.path.parent / typed):  # noqa: PTH110 (Path.exists raises for a long name)
        return exact
    found = row.path.parent
    for part in Path(typed.replace("\\", "/")).parts:
        matches = listing(found).get(_fold(part), []) if os.path.isdir(found) else []  # noqa: PTH112
        found /= matches[0] if len(matches) == 1 else part
    return found
