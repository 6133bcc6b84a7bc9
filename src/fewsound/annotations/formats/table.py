"""A table with times, and a column of labels or a column for each class, as DCASE's files have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fewsound.annotations.columns import COLUMNS, free_columns, is_worded, labelled, with_label
from fewsound.annotations.mark import NOTHING, Mark, marks_of
from fewsound.errors import DataError
from fewsound.tables import Row, Table

_DCASE = {"POS", "NEG", "UNK"}
_PRESENT = {"POS", "1", "1.0", "1,0", "TRUE", "X"}
_PRESENCES = _DCASE | _PRESENT | {"0", "0.0", "0,0", "FALSE"}


def recognises(file: Table) -> bool:
    others = [heading for name in ("end", "duration", "file", "label") for heading in COLUMNS[name]]
    return file.has(COLUMNS["start"], others)


def read(file: Table, label_column: str | None) -> list[Mark]:
    rows = file.rows(with_label(COLUMNS, label_column), ["start", "label"] if label_column else ["start"])
    if not any(row.cells.get("label") for row in rows) and (classes := _class_columns(rows)):
        return [each for mark in marks_of(rows) for each in _marks_by_class(mark, classes)]
    return marks_of(labelled(rows))


def _class_columns(rows: Sequence[Row]) -> list[str]:
    free: Mapping[str, set[str]] = free_columns(rows)
    if any(values & {"POS", "NEG"} or name.upper() == "Q" for name, values in free.items()):
        return [name for name, values in free.items() if values & _DCASE]
    classes = [name for name, values in free.items() if values <= _PRESENCES and name.upper() != "ID"]
    others = [name for name, values in free.items() if name not in classes and is_worded(values)]
    if others and any(len(free[name]) > 1 for name in classes):
        raise DataError(
            f"{rows[0].path}: the labels could be in {others[0]}, or {', '.join(classes)} could be classes; "
            "use --label-column, or delete the columns that hold none"
        )
    counts = [
        name
        for name, values in free.items()
        if "0" in values and "".join(values).isdigit() and len(values) < len(rows)
    ]
    return [] if others or not classes else list(dict.fromkeys([*classes, *counts]))


def _marks_by_class(mark: Mark, classes: Sequence[str]) -> Iterator[Mark]:
    """The few-shot task's one column is called Q, which names no class."""
    yield replace(mark, label=NOTHING)  # the recording was looked at, even if no class is in it
    for heading in classes:
        value = (cell := mark.row.others[heading]).upper()
        if value not in _PRESENCES and (value or heading.upper() == "Q"):
            raise mark.row.error(f"expected POS, NEG or UNK, or 1 or 0, under '{heading}', not '{cell}'")
        if value in _PRESENT or value == "UNK":
            yield replace(mark, label="" if heading.upper() == "Q" else heading, is_unsure=value == "UNK")
