"""Rows on standard output, messages on standard error."""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

from fewsound.errors import FewsoundError
from fewsound.tables import csv_cell, iso_time, json_line

Record = Mapping[str, object]

EVENT_COLUMNS = ["start", "end", "label", "confidence", "low_hz", "high_hz", "time"]
NONE_OF_THESE = "(none of these)"
_ROWS_THAT_SET_WIDTHS = 50
_DECIMALS = {"start": 4, "end": 4, "low_hz": 0, "high_hz": 0}  # a bat's call can last 1 ms


class Failures:
    """Carry on past bad files, name each one, and fail at the end."""

    def __init__(self) -> None:
        self.count = 0

    @property
    def exit_status(self) -> int:
        return 1 if self.count else 0

    def report(self, error: FewsoundError) -> None:
        self.count += 1
        say(f"error: {error}")

    def find_audio(self, paths: Iterable[str]) -> list[Path]:
        from fewsound.audio import find_audio

        found = []
        for path in paths:
            try:
                found += find_audio(path, self.report)
            except FewsoundError as error:
                self.report(error)
        return found


def printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_records(records: Iterable[Record], columns: Sequence[str], form: str, live: bool = False) -> None:
    """Print as they come. JSON lines carry every key; `live` holds no row back to measure a table."""
    if form == "jsonl":
        for record in records:
            print(json_line(record), flush=live)
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        for record in records:
            writer.writerow(csv_cell(record[column]) for column in columns)
            if live:
                sys.stdout.flush()
    else:
        rows = ([_table_cell(column, record[column]) for column in columns] for record in records)
        first = [list(columns), *islice(rows, 0 if live else _ROWS_THAT_SET_WIDTHS)]
        widths = [max(10 * live, *map(len, column)) for column in zip(*first, strict=True)]
        for row in chain(first, rows):
            print("  ".join(map(str.ljust, row, widths)).rstrip(), flush=live)


def _table_cell(column: str, value: object) -> str:
    if value is None:
        return NONE_OF_THESE if column in ("label", "got") else ""
    if isinstance(value, datetime):
        return iso_time(value)
    if isinstance(value, float):
        return f"{value:.{_DECIMALS.get(column, 3)}f}"
    return printable(str(value)).replace("\n", "\\n")
