"""A stretch that a label file marks, made from a row of any format."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from fewsound.tables import Row

NOTHING, UNSURE = "nocall", "unk"
"""As labels, these name no class: BirdNET's word for a stretch with nothing in it, and DCASE's for doubt."""

_NUMERIC_COLUMNS = ("start", "end", "duration", "file_offset", "low_hz", "high_hz", "low_khz", "high_khz")
_TOTAL = re.compile(r"\b(total|sum)", re.IGNORECASE)
_NOT_GIVEN = ("", "na", "n/a", "#n/a", "nan", "none", "null", "-")

_COMMA_IS_DECIMAL = re.compile(r",(\d{1,2}|\d{4,})$|^-?(0|\d{4,}|.*[.:]\d+),\d+$|^,")
_POINT_IS_DECIMAL = re.compile(r"\.(\d{1,2}|\d{4,})$|^-?(0|\d{4,}|.*[,:]\d+)\.\d+$|^\.")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*([.,]\d+)?")
_NUMBER = re.compile(r"[-+]?(\d+:){0,2}(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)


@dataclass(frozen=True)
class Mark:
    """An unsure mark is neither example nor background. Text that the file does not give is empty.

    One that `is_in_file_time` has the time and Hz that an editor shows: not the real ones, if time-expanded.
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
    is_in_file_time: bool = field(default=False, kw_only=True)
    channel: int | None = field(default=None, kw_only=True)

    @property
    def is_nothing(self) -> bool:
        return self.label.casefold() == NOTHING

    def in_real_time(self, expansion: float) -> "Mark":
        """`expansion` is that of the mark's recording."""
        if not self.is_in_file_time:
            return self
        start, end = (round(time / expansion, 6) for time in (self.start, self.end))
        low, high = (hz and hz * expansion for hz in (self.low_hz, self.high_hz))
        return replace(self, start=start, end=end, low_hz=low, high_hz=high, is_in_file_time=False)


def marks_of(rows: Sequence[Row]) -> list[Mark]:
    """One mark for each row, whose cells have the names in `columns.COLUMNS`."""
    numbers = _Numbers(row.cells.get(name, "") for row in rows for name in _NUMERIC_COLUMNS)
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


def _span(row: Row, numbers: "_Numbers") -> tuple[float, float]:
    cells = row.cells
    if "end" not in cells and "duration" not in cells:
        raise ValueError("there is a start but no column 'end' or 'duration'")
    start = numbers.seconds(cells["start"])
    end = numbers.seconds(cells["end"]) if "end" in cells else start + numbers.seconds(cells["duration"])
    if end < max(start, 0):
        raise ValueError(f"the mark ends at {end:g} s, before it or the recording starts")
    shift = numbers.seconds(cells["file_offset"]) - start if "file_offset" in cells else 0
    return round(max(start + shift, 0), 6), round(max(end + shift, 0), 6)


def _band(row: Row, numbers: "_Numbers") -> tuple[float | None, float | None]:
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


class _Numbers:
    """Reads one file's numbers: 12.5, 12,5, 1,234.5 or 1:02.5. The others say what 1,234 means."""

    def __init__(self, cells: Iterable[str]) -> None:
        cells = [_bare(cell) for cell in cells]
        self._has_commas = any(_COMMA_IS_DECIMAL.search(cell) for cell in cells)
        self._has_points = any(_POINT_IS_DECIMAL.search(cell) for cell in cells)

    def seconds(self, cell: str) -> float:
        """Raises ValueError with the reason."""
        return self._read(cell, "a time in seconds")

    def frequency(self, cell: str) -> float:
        return self._read(cell, "a frequency")

    def _read(self, cell: str, wanted: str) -> float:
        text = _bare(cell)
        if (grouped := _GROUPED.fullmatch(text)) and self._groups_thousands(grouped, cell):
            text = text.replace(grouped[1], "")
        if _NUMBER.fullmatch(text := text.replace(",", ".")):
            value = sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
            if math.isfinite(value):
                return float(value)
        raise ValueError(f"'{cell}' is not {wanted}" if cell else f"{wanted} is missing")

    def _groups_thousands(self, grouped: re.Match[str], cell: str) -> bool:
        if grouped[2] or grouped[3]:
            return True
        if self._has_commas == self._has_points and (grouped[1] == "," or self._has_commas):
            raise ValueError(f"'{cell}' could have a decimal mark or a thousands mark; write it like 1234.5")
        return self._has_points if grouped[1] == "," else self._has_commas


def _bare(cell: str) -> str:
    return re.sub(r"[\s'’]|(s|sec|(?<!k)hz)$", "", cell.casefold())
