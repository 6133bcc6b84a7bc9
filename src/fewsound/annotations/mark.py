"""A stretch that a label file marks, made from a row of any format."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fewsound.annotations.numbers import Numbers
from fewsound.tables import Row

NOTHING, UNSURE = "nocall", "unk"
"""As labels, these name no class: BirdNET's word for a stretch with nothing in it, and DCASE's for doubt."""

_NUMBERS = ("start", "end", "duration", "file_offset", "low_hz", "high_hz", "low_khz", "high_khz")
_TOTAL = re.compile(r"\b(total|sum)", re.IGNORECASE)
_NOT_GIVEN = ("", "na", "n/a", "#n/a", "nan", "none", "null", "-")


@dataclass(frozen=True)
class Mark:
    """An unsure mark is neither example nor background. Text that the file does not give is empty.

    One that `is_as_shown` has an editor's time and Hz, which are not the real ones in a time-expanded file.
    `channel` is counted from 1; None stands for all of them, mixed.
    """

    start: float
    end: float
    label: str
    row: Row
    is_unsure: bool = False
    low_hz: float | None = None
    high_hz: float | None = None
    confidence: float | None = None
    recording: str = ""
    group: str = ""
    split: str = ""
    is_as_shown: bool = field(default=False, kw_only=True)
    channel: int | None = field(default=None, kw_only=True)

    @property
    def is_nothing(self) -> bool:
        return self.label.casefold() == NOTHING

    def in_real_time(self, expansion: float) -> "Mark":
        """`expansion` is that of the mark's recording."""
        if not self.is_as_shown:
            return self
        start, end = (round(time / expansion, 6) for time in (self.start, self.end))
        low, high = (hz and hz * expansion for hz in (self.low_hz, self.high_hz))
        return replace(self, start=start, end=end, low_hz=low, high_hz=high, is_as_shown=False)


def marks_of(rows: Sequence[Row]) -> list[Mark]:
    """One mark for each row, whose cells have the names in `columns.COLUMNS`."""
    numbers = Numbers(row.cells.get(name, "") for row in rows for name in _NUMBERS)
    marks = []
    for row in rows:
        cells, label = row.cells, row.cells.get("label", "")
        try:
            start, end = _span(row, numbers)
            low, high = _band(row, numbers)
        except ValueError as error:
            raise row.error(str(error)) from error
        is_unsure, confidence = label.casefold() == UNSURE, _confidence(cells.get("confidence", ""))
        texts = (cells.get(name, "") for name in ("file", "group", "split"))
        marks.append(
            Mark(start, end, "" if is_unsure else label, row, is_unsure, low, high, confidence, *texts)
        )
    is_summed = len(marks) > 1 and math.isclose(marks[-1].start, sum(mark.start for mark in marks[:-1]))
    if is_summed and _TOTAL.search(" ".join([*rows[-1].cells.values(), *rows[-1].others.values()])):
        raise rows[-1].error("this row is a total, not a mark; delete it")
    return marks


def _span(row: Row, numbers: Numbers) -> tuple[float, float]:
    cells = row.cells
    if "end" not in cells and "duration" not in cells:
        raise ValueError("there is a start but no column 'end' or 'duration'")
    start = numbers.seconds(cells["start"])
    end = numbers.seconds(cells["end"]) if "end" in cells else start + numbers.seconds(cells["duration"])
    if end < max(start, 0):
        raise ValueError(f"the mark ends at {end:g} s, before it or the recording starts")
    shift = numbers.seconds(cells["file_offset"]) - start if "file_offset" in cells else 0
    return round(max(start + shift, 0), 6), round(max(end + shift, 0), 6)


def _band(row: Row, numbers: Numbers) -> tuple[float | None, float | None]:
    """Audacity writes -1 for a side that is open, and a band with no width says nothing."""
    low = high = -1.0
    for unit, scale in (("khz", 1000), ("hz", 1)):
        if (cell := row.cells.get(f"low_{unit}", "")).casefold() not in _NOT_GIVEN:
            low = numbers.frequency(cell) * scale
        if (cell := row.cells.get(f"high_{unit}", "")).casefold() not in _NOT_GIVEN:
            high = numbers.frequency(cell) * scale
    if 0 < high < low:
        raise ValueError(f"the band ends at {high:g} Hz, below its start at {low:g} Hz")
    return (None, None) if low == high else (low if low >= 0 else None, high if high > 0 else None)


def _confidence(cell: str) -> float | None:
    """People also write words, or marks out of five, under this heading."""
    try:
        value = float(cell.replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None
