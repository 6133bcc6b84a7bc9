"""Raven selection tables, Audacity labels, DCASE files and manifests with times, read as marks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path

from fewsound.annotations.times import Times
from fewsound.errors import DataError
from fewsound.tables import Row, read_table, read_text

FILE_HEADINGS = ("file_name", "path", "file_path", "file", "audio", "audio_path", "audio_file", "clip")
LABEL_HEADINGS = ("label", "class", "category", "class_name", "labels")
GROUP_HEADINGS = ("group", "speaker", "speaker_id")


def _timed(*words: str) -> list[str]:
    return [
        word + time + unit
        for word in words
        for time in (" time", "")
        for unit in (" (s)", "", " sec", " seconds")
    ]


_COLUMNS = {
    "start": _timed("begin", "start", "onset"),
    "end": _timed("end", "stop", "offset"),
    "duration": _timed("duration", "delta"),
    "file": ["Begin Path", "Begin File", "Audiofilename", *FILE_HEADINGS, "recording", "sound files"],
    "label": [
        *LABEL_HEADINGS,
        "Annotation",
        "Common Name",
        "Species",
        "Species Code",
        "event_label",
        "Call Type",
    ],
    "low_hz": ["Low Freq (Hz)", "low_hz", "low_freq", "low_frequency", "low_f", "min_freq", "freq_low"],
    "high_hz": [
        "High Freq (Hz)",
        "high_hz",
        "high_freq",
        "high_frequency",
        "high_f",
        "max_freq",
        "freq_high",
    ],
    "offset": ["File Offset (s)"],
    "group": GROUP_HEADINGS,
    "split": ["split"],
}
# Raven's measurements carry a unit in brackets; these are the other columns that cannot be the label.
_NO_LABEL = re.compile(
    r"(selection|view|channel|notes?|comments?|confidence|score|(begin|end) .*|.*\))$", re.I
)
_DCASE_VALUES = {"POS", "NEG", "UNK"}
_TIME, _POINTED = r'\s*"?-?\d[\d.,: \xa0\u202f]*(?:[eE][-+]?\d+)?"?', r'\s*"?-?\d[\d.:]*"?'
# As Audacity saves it; as spreadsheets do; and with spaces, where "1 2 3" is more likely a transcript.
_AUDACITY_FORMS = [
    re.compile(rf"({time}) *{gap}({time}) *(?:{gap}(.*))?$")
    for time, gap in ((_TIME, "\t"), (_TIME, ";"), (_POINTED, ","), (r"\s*-?\d+[.,]\d+", " +"))
]


@dataclass(frozen=True)
class Mark:
    """`label` may be empty. An unsure mark (DCASE's UNK) is neither example nor background."""

    start: float
    end: float
    label: str
    row: Row
    is_unsure: bool = False
    low_hz: float | None = None
    high_hz: float | None = None

    @property
    def recording(self) -> str:
        """As typed; empty if the file does not name it."""
        return self.row.cells.get("file", "")


def is_timed(path: Path) -> bool:
    """Whether a file holds marks, as opposed to a list of whole clips, notes or a transcript."""
    try:
        return bool(_rows(path, None)) or bool(read_text(path).strip())
    except DataError as error:  # a fault in a row is reported when the marks are read
        return str(error).startswith(f"{path}, line")


def read_marks(path: Path, label_column: str | None = None) -> list[Mark]:
    """The marks in the file's order. One that is repeated, as Raven does for each view, counts once."""
    rows = _rows(path, label_column)
    numbers = ("start", "end", "duration", "offset", "low_hz", "high_hz")
    times = Times(row.cells.get(name, "") for row in rows for name in numbers)
    marks: dict[tuple[object, ...], Mark] = {}
    for mark in _labelled([_unlabelled(row, times) for row in rows]):
        marks.setdefault((mark.recording, mark.start, mark.end, mark.label, mark.is_unsure), mark)
    labelled = {(mark.recording, mark.start, mark.end) for mark in marks.values() if mark.label}
    return [mark for key, mark in marks.items() if mark.label or key[:3] not in labelled]


def _rows(path: Path, label_column: str | None) -> list[Row]:
    numbered = enumerate(read_text(path).replace("\ufeff", "").splitlines(), 1)
    lines = [(number, line) for number, line in numbered if line.strip(" \t,;\x1a")]
    if not lines and path.suffix.lower() == ".txt":  # an empty label track
        return []
    for form in _AUDACITY_FORMS:
        if lines and form.match(lines[0][1]):
            return _audacity_rows(path, lines, form)
    columns = _COLUMNS | ({"label": [label_column]} if label_column else {})
    try:
        return read_table(path, columns, required=["start", "label"] if label_column else ["start"])
    except DataError:
        below_title = list(dropwhile(lambda line: "\t" not in line[1].strip(), lines))
        # A header holds no time. One time is enough, so that a bad first mark is reported, not passed over.
        has_marks = any(_AUDACITY_FORMS[0].match(line) for _, line in below_title)
        if has_marks and any(re.fullmatch(_TIME, cell) for cell in below_title[0][1].split("\t")[:2]):
            return _audacity_rows(path, below_title, _AUDACITY_FORMS[0])
        raise


def _audacity_rows(path: Path, lines: Sequence[tuple[int, str]], form: re.Pattern[str]) -> list[Row]:
    rows: list[Row] = []
    for number, line in lines:
        if line.lstrip('" ').startswith("\\"):  # the frequency range of the label above
            if rows and (found := form.match(line.lstrip('" \\\t;,'))):
                band = {"low_hz": found[1].strip('" '), "high_hz": found[2].strip('" ')}
                rows[-1] = replace(rows[-1], cells={**rows[-1].cells, **band})
            continue
        if not (found := form.match(line)):
            raise Row(path, number, {}).error("expected a start, an end and a label")
        cells = (re.sub(r'^"(.*)"$', r"\1", cell.strip(" \t,;\x1a")).strip() for cell in found.groups(""))
        rows.append(Row(path, number, dict(zip(("start", "end", "label"), cells, strict=True))))
    return rows


def _unlabelled(row: Row, times: Times) -> Mark:
    cells = row.cells
    if "end" not in cells and "duration" not in cells:
        raise row.error("there is a start but no column 'end' or 'duration'")
    try:
        start = times.seconds(cells["start"])
        end = times.seconds(cells["end"]) if "end" in cells else start + times.seconds(cells["duration"])
        # In a Raven table over several files, begin times run on from one file to the next.
        shift = times.seconds(cells["offset"]) - start if cells.get("offset") and cells.get("file") else 0
        low, high = (times.seconds(cells[name]) if cells.get(name) else -1 for name in ("low_hz", "high_hz"))
    except ValueError as error:
        raise row.error(str(error)) from error
    if end < max(start, 0):
        raise row.error(f"the mark ends at {end:g} s, before it or the recording starts")
    band = (None, None) if low == high else (low if low >= 0 else None, high if high > 0 else None)
    return Mark(round(max(start + shift, 0), 6), round(end + shift, 6), "", row, False, *band)


def _labelled(marks: Sequence[Mark]) -> list[Mark]:
    if any(mark.row.cells.get("label") for mark in marks):
        return [replace(mark, label=re.sub(r"^'(?=[=+@-])", "", mark.row.cells["label"])) for mark in marks]
    values: dict[str, set[str]] = {}
    for mark in marks:
        for heading, cell in mark.row.others.items():
            if cell and not _NO_LABEL.match(heading):
                values.setdefault(heading, set()).add(cell.upper())
    if classes := [heading for heading, cells in values.items() if cells & _DCASE_VALUES]:
        return [each for mark in marks for each in _dcase_marks(mark, classes)]
    worded = [
        heading for heading, cells in values.items() if any(re.search(r"[^\W\d]", cell) for cell in cells)
    ]
    if len(worded) > 1:
        raise DataError(
            f"{marks[0].row.path}: the labels could be in {' or '.join(worded)}; use --label-column"
        )
    return [replace(mark, label=mark.row.others.get(worded[0], "") if worded else "") for mark in marks]


def _dcase_marks(mark: Mark, classes: Sequence[str]) -> Iterator[Mark]:
    """The few-shot task's one column is called Q; its training files have a column for each class."""
    for heading in classes:
        cell = mark.row.others.get(heading, "")
        if cell.upper() not in _DCASE_VALUES and (cell or len(classes) == 1):
            raise mark.row.error(f"expected POS, NEG or UNK under '{heading}', not '{cell}'")
        if cell.upper() in ("POS", "UNK"):
            yield replace(
                mark, label="" if heading.upper() == "Q" else heading, is_unsure=cell.upper() == "UNK"
            )
