"""Raven selection tables, which BirdNET writes too."""

import re
from dataclasses import replace
from itertools import groupby

from fewsound.annotations.columns import COLUMNS, labelled, with_label
from fewsound.annotations.events import HEARD_COLUMN
from fewsound.annotations.mark import Mark, marks_of
from fewsound.errors import DataError
from fewsound.tables import Row, TextFile

_COLUMNS = {**COLUMNS, "file_offset": ["File Offset (s)"], "selection": ["Selection"]}
_COLUMNS |= {"channel": ["Channel"], "heard": [HEARD_COLUMN]}


def recognises(file: TextFile) -> bool:
    return file.has(["Begin Time (s)"], ["Selection", "View", "Begin Path", "Begin File", "File Offset (s)"])


def read(file: TextFile, label_column: str | None) -> list[Mark]:
    rows = file.rows(with_label(_COLUMNS, label_column), ["start", "label"] if label_column else ["start"])
    marks = _with_channels(marks_of(labelled(rows)))
    if rows and not {"file", "file_offset"} <= rows[0].cells.keys() and _runs_on(marks):
        raise DataError(
            f"{file.path}: its times run on from one recording to the next; in Raven, add the measurements "
            "'Begin File' and 'File Offset (s)', and save it again"
        )
    # A selection has a row for each view and channel, and its label may be in only one of them.
    selections: dict[object, Mark] = {}
    for mark in marks:
        key: object = (mark.row.cells.get("selection") or mark.row.line, mark.recording, mark.start, mark.end)
        if mark.label and selections.get(key, mark).label not in ("", mark.label):
            key = (key, mark.label)
        earlier = selections.get(key, mark)
        kept = earlier if earlier.label or not mark.label else mark
        selections[key] = replace(kept, channel=mark.channel if mark.channel == earlier.channel else None)
    return list(selections.values())


def _with_channels(marks: list[Mark]) -> list[Mark]:
    """Raven needs a channel, so a detector, known by its confidences, writes 1 even if it heard a mix."""
    channels = [_channel(mark.row) for mark in marks]
    is_detectors = any(mark.confidence is not None and "heard" not in mark.row.cells for mark in marks)
    if is_detectors and set(channels) == {1}:
        return marks
    return [replace(mark, channel=channel) for mark, channel in zip(marks, channels, strict=True)]


def _channel(row: Row) -> int | None:
    cell = row.cells.get("channel") or "0"
    if number := re.fullmatch(r"([0-9]{1,4})([.,]0*)?", cell):
        return int(number[1]) or None
    raise row.error(f"'{cell}' is not a channel's number")


def _runs_on(marks: list[Mark]) -> bool:
    if (
        "file_offset" in marks[0].row.cells
    ):  # with no names, an offset that is not the begin time gives it away
        begins = marks_of(
            [
                replace(m.row, cells={k: m.row.cells[k] for k in m.row.cells if k != "file_offset"})
                for m in marks
            ]
        )
        return any(begin.start - mark.start > 0.01 for begin, mark in zip(begins, marks, strict=True))
    # Tables of single recordings that were pasted together take turns in time.
    turns = [name for name, _ in groupby(mark.recording for mark in sorted(marks, key=lambda m: m.start))]
    return 1 < len(turns) == len(set(turns))
