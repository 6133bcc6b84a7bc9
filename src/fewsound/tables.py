"""Tables: read as spreadsheets save them or programs hold them, and written so that text stays text."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from fewsound.errors import DataError

Columns = Mapping[str, Sequence[str]]
"""Each column's accepted headings, best first. Case, spaces and punctuation are ignored."""

MAX_TABLE_BYTES = 256 * 2**20
_DELIMITERS = ",;\t|"
_MAX_ROWS_ABOVE_HEADER = 50
_END = "\n\x1a"  # DOS's end of file: an empty row, unless an open quote swallows it
_BLANK = " \t\n\xa0\x1a\u200b"
# Between tabs, a cell is quoted only if its quote closes before the next tab. Raven quotes nothing.
_QUOTED_OR_LOOSE = re.compile(r'(?<![^\t\n]) *(?:"(?:[^"\t]|"")*+" *(?![^\t\n])|("[^\t\n]*))')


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


class TextFile:
    """A file saved as UTF-8, UTF-16 or Windows-1252. Its lines end in a newline, however they were saved."""

    def __init__(self, path: Path) -> None:
        from ftfy import guess_bytes

        try:
            if path.stat().st_size > MAX_TABLE_BYTES:
                raise DataError(f"{path}: larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table")
            text, _ = guess_bytes(path.read_bytes())
        except OSError as error:
            raise DataError(f"{path}: {error.strerror}") from error
        except UnicodeError as error:
            raise DataError(f"{path}: not readable as text; save it as CSV UTF-8") from error
        self.path, self.text = path, re.sub("\r+\n|\r", "\n", text.replace("\ufeff", ""))

    def lines(self) -> Iterator[tuple[int, str]]:
        """The numbered lines that hold more than separators."""
        numbered = enumerate(io.StringIO(self.text), 1)
        return ((number, line.rstrip("\n")) for number, line in numbered if line.strip(_BLANK + ',;"'))

    def has(self, *columns: Sequence[str]) -> bool:
        """Whether a row near the top has a heading for each of `columns`."""
        return self._header(columns) is not None

    def rows(self, columns: Columns, required: Collection[str]) -> list[Row]:
        """The non-empty rows below the first one that names every `required` column."""
        if (found := self._header([columns[name] for name in required])) is None:
            wanted = " and ".join(f"'{columns[name][0]}'" for name in required)
            raise DataError(f"{self.path}: found no header row with the columns {wanted}")
        delimiter, header_line, header = found
        places, unclaimed = _find_columns(Row(self.path, header_line, {}), header, columns)
        rows = []
        for line, raw in _records(self.path, self.text + _END, delimiter):
            cells = [cell.strip(_BLANK) for cell in raw]
            if line <= header_line or not any(cells) or cells == header:  # two exports may be pasted together
                continue
            cells = [re.sub(r"^'(?=[=+@-])", "", cell) for cell in cells] + [""] * (len(header) - len(cells))
            row = Row(
                self.path, line, *({name: cells[at] for name, at in x.items()} for x in (places, unclaimed))
            )
            if _swallows_rows(raw, delimiter) or any("\n" in cell for cell in row.cells.values()):
                raise row.error("a cell runs over several lines; look for a quote that is not closed")
            if any(cells[len(header) :]):
                raise row.error("more cells than the header has; put quotes around text with the separator")
            rows.append(row)
        return rows

    def _header(self, columns: Sequence[Sequence[str]]) -> tuple[str, int, list[str]] | None:
        wanted = [set(map(_key, headings)) for headings in columns]
        for delimiter, line, cells, keys in self._top_rows:
            if all(keys & each for each in wanted):
                return delimiter, line, cells
        return None

    @cached_property
    def _top_rows(self) -> list[tuple[str, int, list[str], set[str]]]:
        lines = islice(io.StringIO(self.text[: csv.field_size_limit() // 2]), _MAX_ROWS_ABOVE_HEADER + 1)
        top = "".join(lines)
        rows = [
            (delimiter, line, [cell.strip(_BLANK) for cell in cells], set(map(_key, cells)))
            for delimiter in _DELIMITERS
            for line, cells in _records(self.path, top, delimiter)
        ]
        return sorted(rows, key=lambda row: (len(row[2]) < 2, row[1], -len(row[2])))  # one cell is a title


class _MemoryRow(Row):
    def error(self, problem: str) -> DataError:
        return DataError(f"{self.path}, row {self.line} (counted from 0): {problem}")


class MemoryTable:
    """Columns in memory, read as a `TextFile` in the current folder would be."""

    def __init__(self, name: str, columns: Sequence[tuple[str, list[Any]]]) -> None:
        self.path, self._columns = Path(name), columns

    def columns(self, headings: Sequence[str]) -> list[list[Any]]:
        return [cells for heading, cells in self._columns if _key(heading) in map(_key, headings)]

    def has(self, *columns: Sequence[str]) -> bool:
        return all(map(self.columns, columns))

    def rows(self, columns: Columns, required: Collection[str]) -> list[Row]:
        header = [heading for heading, _ in self._columns]
        places, unclaimed = _find_columns(_MemoryRow(self.path, 0, {}), header, columns)
        if missing := [columns[name][0] for name in required if name not in places]:
            raise DataError(f"{self.path}: there is no column '{missing[0]}' among {', '.join(header)}")
        texts = zip(*(map(_text, cells) for _, cells in self._columns), strict=True)
        return [
            _MemoryRow(
                self.path, line, *({name: cells[at] for name, at in x.items()} for x in (places, unclaimed))
            )
            for line, cells in enumerate(texts)
        ]


Table = TextFile | MemoryTable


def is_missing(value: object) -> bool:
    """None, or what NumPy and pandas put in an empty cell."""
    return value is None or (not isinstance(value, Sized) and str(value) in ("nan", "<NA>", "NaT"))


def as_spreadsheet_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def iso_time(time: datetime) -> str:
    """Always to the millisecond, so that a column has one form."""
    return time.isoformat(timespec="milliseconds")


def json_line(record: Mapping[str, object]) -> str:
    return json.dumps(record, ensure_ascii=False, default=iso_time)


def csv_cell(value: object) -> object:
    """Six decimals keep a microsecond."""
    if isinstance(value, float):
        return round(value, 6)
    if isinstance(value, datetime):
        return iso_time(value)
    return as_spreadsheet_text(value) if isinstance(value, str) else value


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line that it starts on."""
    if delimiter == "\t":
        text = _QUOTED_OR_LOOSE.sub(lambda m: '"' + m[1].replace('"', '""') + '"' if m[1] else m[0], text)
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {line}: {error}; look for a quote that is not closed") from error


def _swallows_rows(cells: Sequence[str], delimiter: str) -> bool:
    """Whether a quote never closes, or closes in the same column of a later row."""
    return any(
        cell.endswith(_END) or cell.rpartition("\n")[2].count(delimiter) >= max(at, 1)
        for at, cell in enumerate(cells)
        if "\n" in cell
    )


def _text(value: object) -> str:
    """A list or a clip has none."""
    is_many = isinstance(value, Sized) and not isinstance(value, str)
    return "" if is_many or is_missing(value) else str(value).strip(_BLANK)


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _find_columns(row: Row, header: Sequence[str], columns: Columns) -> tuple[dict[str, int], dict[str, int]]:
    """The places of `columns`, and of the other headings."""
    keys, places = [_key(heading) for heading in header], {}
    for name, headings in columns.items():
        if key := next((key for key in map(_key, headings) if key in keys), None):
            places[name] = keys.index(key)
            if keys.count(key) > 1:
                raise row.error(f"two columns are called '{header[places[name]]}'; rename or delete one")
    return places, {name: at for at, name in enumerate(header) if name and at not in places.values()}
