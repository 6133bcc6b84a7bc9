"""A CSV that lists clips and their labels."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from fewsound.annotations.columns import CLIP_COLUMNS, with_label
from fewsound.audio import Clip
from fewsound.data.labelled import LabelledClip
from fewsound.data.locating import Locator
from fewsound.data.names import class_key, label_in, split_name
from fewsound.errors import DataError
from fewsound.tables import Row, Table, TextFile

_TIMES = re.compile(
    r"(start|begin|onset|offset|stop\b|end(\b|_|time))(?!ed|.*date)|(from|to)\W*(s|sec|ms)?\W*$"
)


def read_manifest(
    file: Table, label_column: str | None = None, held: Sequence[Clip] = ()
) -> list[LabelledClip]:
    """Paths are relative to the manifest. `label_column` picks another column as the label.

    A DataFrame may have `held` each row's clip itself.
    """
    rows = file.rows(with_label(CLIP_COLUMNS, label_column), ["file", "label"])
    if not rows:
        raise DataError(f"{file.path}: there are no rows below the header")
    _refuse_unread_times(rows[0])
    locator = Locator()
    clips: dict[Path | int, LabelledClip] = {}
    for row in rows:
        label, path = label_in(row, row.cells["label"]), None if held else locator.locate(row)
        if path and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a long name)
            raise row.error(f"{row.cells['file']} is a folder; give each clip a row")
        split = split_name(row.cells.get("split", "")) or None
        group = class_key(row.cells.get("group", "")) or None
        earlier = clips.setdefault(
            path or row.line, LabelledClip(path or held[row.line], label, group, split)
        )
        if class_key(earlier.label) != class_key(label):
            raise row.error(f"{row.cells['file']} is labelled both '{earlier.label}' and '{label}'")
        if earlier.split != split:
            raise row.error(f"{row.cells['file']} is listed twice, in different splits")
    return list(clips.values())


def labels_in_manifest(path: Path) -> set[str]:
    return {row.cells["label"] for row in TextFile(path).rows(CLIP_COLUMNS, ["file", "label"])}


def _refuse_unread_times(row: Row) -> None:
    """Ignoring such a column would make whole recordings the examples."""
    for heading, cell in row.others.items():
        if _TIMES.match(heading.casefold()) and cell[:1].isdigit():
            raise DataError(
                f"{row.path}: to cut clips by '{heading}', give times in seconds under 'start' and 'end'"
            )
