"""Kaleidoscope's tables, in which a mark has an offset and a duration. BirdNET writes them too."""

from dataclasses import replace

from fewsound.annotations.columns import COLUMNS, labelled
from fewsound.annotations.mark import UNSURE, Mark, marks_of
from fewsound.tables import TextFile

_COLUMNS = {**COLUMNS, "file": ["IN FILE", *COLUMNS["file"]], "folder": ["FOLDER"]}
_COLUMNS |= {"start": ["OFFSET", "Offset (s)"], "end": []}


def recognises(file: TextFile) -> bool:
    return file.has(_COLUMNS["start"], _COLUMNS["duration"])


def read(file: TextFile, label_column: str | None) -> list[Mark]:
    """What a person identified comes before what a program did."""
    for labels in [[label_column]] if label_column else [["MANUAL ID"], [*COLUMNS["label"], "AUTO ID"]]:
        rows = file.rows({**_COLUMNS, "label": labels}, ["start", "label"] if label_column else ["start"])
        if any(row.cells.get("label") for row in rows):
            break
    for at, row in enumerate(rows):
        cells = dict(row.cells)
        if cells.get("folder") and cells.get("file"):
            cells["file"] = f"{cells['folder']}/{cells['file']}"
        if cells.get("label", "").casefold() == "noid":
            cells["label"] = UNSURE
        rows[at] = replace(row, cells=cells)
    return marks_of(labelled(rows))
