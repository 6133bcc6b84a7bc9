"""One reader for each format of label file. Which one a file has is decided by its contents."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

from fewsound.annotations.formats import audacity, json_lines, kaleidoscope, raven, table, textgrid
from fewsound.annotations.mark import Mark
from fewsound.errors import DataError
from fewsound.tables import TextFile


class Format(Protocol):
    def recognises(self, file: TextFile) -> bool: ...

    def read(self, file: TextFile, label_column: str | None) -> list[Mark]: ...


FORMATS: dict[str, Format] = {
    "Praat TextGrid": textgrid,
    "JSON lines": json_lines,
    "Raven": raven,
    "CSV with 'start' and 'end'": table,
    "Kaleidoscope": kaleidoscope,
    "Audacity": audacity,
}
"""The first that recognises a file reads it. Audacity's has no header, so it is last."""
_OF_EDITORS = (textgrid, raven, audacity)


def format_of(file: TextFile) -> Format | None:
    return next((form for form in FORMATS.values() if form.recognises(file)), None)


def not_understood(path: Path, advice: str = "") -> DataError:
    return DataError(f"{path}: not a label file that can be read; the forms are {', '.join(FORMATS)}{advice}")


def read_stretches(path: Path, label_column: str | None = None) -> list[Mark]:
    """The marks, and the stretches that are said to hold nothing, in the file's order."""
    file = TextFile(path)
    if form := format_of(file):
        return [replace(mark, is_in_file_time=form in _OF_EDITORS) for mark in form.read(file, label_column)]
    if any(file.lines()):
        raise not_understood(path)
    return []


def read_marks(path: Path, label_column: str | None = None) -> list[Mark]:
    return [mark for mark in read_stretches(path, label_column) if not mark.is_nothing]
