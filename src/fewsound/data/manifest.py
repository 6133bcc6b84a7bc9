"""A CSV that lists clips and their labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fewsound.annotations.reading import FILE_HEADINGS, GROUP_HEADINGS, LABEL_HEADINGS
from fewsound.data.labelled import LabelledClip, clean_label, split_name
from fewsound.data.locating import Locator
from fewsound.errors import DataError
from fewsound.tables import Row, read_table

_COLUMNS = {"file": FILE_HEADINGS, "label": LABEL_HEADINGS, "group": GROUP_HEADINGS, "split": ["split"]}


def read_manifest(path: Path, label_column: str | None = None) -> list[LabelledClip]:
    """Paths are relative to the manifest. `label_column` picks another column as the label."""
    columns = _COLUMNS | ({"label": [label_column]} if label_column else {})
    rows = read_table(path, columns, required=["file", "label"])
    if not rows:
        raise DataError(f"{path}: there are no rows below the header")
    _refuse_unread_times(rows[0])
    labels = usual_spellings(label_in(row, row.cells["label"]) for row in rows)
    locator = Locator()
    clips: dict[Path, LabelledClip] = {}
    for row in rows:
        file, label = locator.locate(row), labels[label_in(row, row.cells["label"])]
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
        usual.setdefault(_key(label), label)
    return {label: usual[_key(label)] for label in counts}


def _key(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().removesuffix(".").split())


def label_in(row: Row, typed: str) -> str:
    try:
        return clean_label(typed)
    except DataError as error:
        raise row.error(f"{error} (the row of '{row.cells.get('file', typed)}')") from error


def _refuse_unread_times(row: Row) -> None:
    """Ignoring such a column would make whole recordings the examples."""
    for heading in row.others:
        if re.match(r"(start|begin|onset)(?!ed|.*date)", heading.casefold()):
            raise DataError(
                f"{row.path}: to cut clips by '{heading}', give times in seconds under 'start' and 'end'"
            )
