"""Numbers as programs and spreadsheets write them: 12.5, 12,5, 1,234.5, 1:02.5 and 0:01:02.5."""

import math
import re
from collections.abc import Iterable

_COMMA_IS_DECIMAL = re.compile(r",(\d{1,2}|\d{4,})$|^-?(0|\d{4,}|.*[.:]\d+),\d+$|^,")
_POINT_IS_DECIMAL = re.compile(r"\.(\d{1,2}|\d{4,})$|^-?(0|\d{4,}|.*[,:]\d+)\.\d+$|^\.")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*([.,]\d+)?")
_NUMBER = re.compile(r"[-+]?(\d+:){0,2}(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)


class Numbers:
    """Reads the numbers of one file. 1,234 means what the file's other numbers say it means."""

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
