"""Audacity's label tracks: start, end and text, with no header. BirdNET adds a confidence."""

import re
from dataclasses import replace
from itertools import islice

from fewsound.annotations.mark import Mark, marks_of
from fewsound.errors import DataError
from fewsound.tables import Row, TextFile

_TIME = r'\s*"?-?\d[\d.,:\'’ \xa0\u202f]*+(?:[eE][-+]?\d+)?"? *'
_POINTED = rf'(?:\s*-?\d[\d.:]*+(?:[eE][-+]?\d+)? *|(?=\s*"){_TIME})'
_CONFIDENCE = r'"?(?:0[.,]\d+|1[.,]0+)"?'
# As Audacity saves it; as spreadsheets do; and with spaces, where "1 2 3" is more likely a transcript.
_FORMS = [
    re.compile(rf"({time}){gap}({time})(?:{gap}(.{{0,1000}}?)(?:{gap} *+({confidence}))?)?")
    for time, gap, confidence in (
        (_TIME, "\t", '"?[01](?:[.,]\\d+)?"?'),
        (_TIME, ";", _CONFIDENCE),
        (_POINTED, ",", _CONFIDENCE),
        (r"\s*+-?\d++[.,]\d++", " ++", _CONFIDENCE),
    )
]
_PADDING = " \t,;\x1a"
_MAX_TITLE_LINES = 50


def recognises(file: TextFile) -> bool:
    return _form(file) is not None


def read(file: TextFile, label_column: str | None) -> list[Mark]:
    if label_column:
        raise DataError(f"{file.path}: an Audacity label file has no column '{label_column}'")
    rows: list[Row] = []
    form = _form(file) or _FORMS[0]
    for number, line in file.lines():
        is_band = line.lstrip('" ').startswith("\\")
        found = form.fullmatch(
            (re.sub(r'^[ "]*\\"?\s*[;,]?', "", line) if is_band else line).rstrip(_PADDING)
        )
        if not found and not rows and _is_title(line):
            continue
        if not found or (is_band and not rows) or "\t" in (found[3] or ""):
            raise Row(file.path, number, {}).error("expected a start, an end and a label")
        cells = [_unquoted(cell.strip()) for cell in found.groups("")]
        if is_band:  # of the label above
            rows[-1] = replace(rows[-1], cells={**rows[-1].cells, "low_hz": cells[0], "high_hz": cells[1]})
        else:
            names = ("start", "end", "label", "confidence")
            rows.append(Row(file.path, number, dict(zip(names, cells, strict=True))))
    return marks_of(rows)


def _form(file: TextFile) -> re.Pattern[str] | None:
    """Only between tabs are two numbers further down proof enough. Other files must start with a mark."""
    for at, (_, line) in enumerate(islice(file.lines(), _MAX_TITLE_LINES)):
        for form in _FORMS[: 1 if at else None]:
            if form.fullmatch(line.rstrip(_PADDING)):
                return form
        if "\t" in line.strip() and not any(re.fullmatch(_TIME, cell) for cell in line.split("\t")[:2]):
            break  # a header; one time is enough to go on, so that a bad first mark is reported
    return None


def _is_title(line: str) -> bool:
    """Anything else above the first good mark is a damaged one."""
    return "\t" not in line.strip() and not line.strip()[0].isdigit()


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch(r'"([^"]|"")*+"', cell) else cell
