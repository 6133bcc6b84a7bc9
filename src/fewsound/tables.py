"""Delimited text, read as spreadsheets save it and written so that they show it as text."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fewsound.errors import DataError

MAX_TABLE_BYTES = 256 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GARBLED = 0.2
_DELIMITERS = ",;\t|"
_MAX_ROWS_ABOVE_HEADER = 50


@dataclass(frozen=True)
class Row:
    """A row's cells under the caller's column names. A column that the file lacks is absent.

    `others` has the rest of the row, under the file's own headings.
    """

    path: Path
    line: int
    cells: Mapping[str, str]
    others: Mapping[str, str] = field(default_factory=dict)

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.path}, line {self.line}: {problem}")


def read_text(path: Path) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise DataError(f"{path}: larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table")
        readings = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    # Not `best()`: in a table of numbers, that can rank valid UTF-8 below its garbled Windows reading.
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or (text.encoding == "cp1252" and text.chaos > _GARBLED):
        raise DataError(f"{path}: not readable as text; save it as CSV UTF-8")
    return str(text)


def read_table(path: Path, columns: Mapping[str, Sequence[str]], required: Collection[str]) -> list[Row]:
    """The non-empty rows below the first line that names every `required` column.

    `columns` gives each column's accepted headings, best first. Case, spaces and punctuation are ignored.
    """
    text = read_text(path)
    for delimiter in _DELIMITERS:
        records = _records(path, text, delimiter)
        for line, header in records:
            places = _find_columns(header, columns)
            if places.keys() >= set(required):
                _refuse_repeated_headings(Row(path, line, {}), header, places)
                return list(_rows(path, records, header, places))
            if line > _MAX_ROWS_ABOVE_HEADER:
                break
    wanted = " and ".join(f"'{columns[name][0]}'" for name in required)
    raise DataError(f"{path}: found no header row with the columns {wanted}")


def as_spreadsheet_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def csv_cell(value: object) -> object:
    """Six decimals keep a microsecond."""
    if isinstance(value, float):
        return round(value, 6)
    return as_spreadsheet_text(value) if isinstance(value, str) else value


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            if any(cells := [cell.strip(" \t\xa0\ufeff\x1a\u200b") for cell in record]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}") from error


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _find_columns(header: Sequence[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int]:
    keys = [_key(heading) for heading in header]
    return {
        name: keys.index(_key(heading))
        for name, headings in columns.items()
        for heading in reversed(headings)
        if _key(heading) in keys
    }


def _refuse_repeated_headings(row: Row, header: Sequence[str], places: Mapping[str, int]) -> None:
    keys = [_key(heading) for heading in header]
    for place in places.values():
        if keys.count(keys[place]) > 1:
            raise row.error(f"two columns are called '{header[place]}'; rename or delete one")


def _rows(
    path: Path, records: Iterator[tuple[int, list[str]]], header: list[str], places: Mapping[str, int]
) -> Iterator[Row]:
    unclaimed = {heading: at for at, heading in enumerate(header) if heading and at not in places.values()}
    for line, cells in records:
        if cells == header:  # two exports pasted together
            continue
        cells += [""] * (len(header) - len(cells))
        named, others = ({name: cells[at] for name, at in each.items()} for each in (places, unclaimed))
        row = Row(path, line, named, others)
        if any(cells[len(header) :]):
            raise row.error("more cells than the header has; put quotes around text that holds the separator")
        if any("\n" in cell for cell in row.cells.values()):
            raise row.error("a cell runs over several lines; look for a quote that is not closed")
        yield row
