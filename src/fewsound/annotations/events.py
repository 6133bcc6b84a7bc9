"""Events, and their text as a Raven selection table, an Audacity label track, a CSV file or JSON lines.

Editors ignore a recording's time `expansion`, so their formats get the file's own time and Hz.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from datetime import datetime

from fewsound.tables import as_spreadsheet_text, csv_cell, json_line

_RAVEN_COLUMNS = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Annotation\tConfidence\tBegin Path\tFile Offset (s)"
)
HEARD_COLUMN = "Heard Channel"
SURVEY_SETTINGS, RESULT_INFIX, ALL_EVENTS = ".fewsound-detect.json", ".detections.", "all-detections"
"""In a folder of results: its settings, a part of each result's name, and the table that repeats them all."""
HEADERS = (_RAVEN_COLUMNS, "path,start,end,label,confidence", '{"path": ')
"""How the forms below begin."""


@dataclass(frozen=True)
class Event:
    """Times are seconds from the start of the recording or stream. What a person marked has confidence 1.

    `low_hz` and `high_hz` are the band that the sound lies in, or None if it is not known.
    `time` is when it starts, with a zone if the recorder gave one; None if the recording's start is unknown.
    """

    start: float
    end: float
    label: str
    confidence: float = 1.0
    low_hz: float | None = None
    high_hz: float | None = None
    time: datetime | None = None


@dataclass
class EventWriter:
    """One text in a `form` (raven, audacity, csv or jsonl): its header, then each recording's rows.

    In a Raven table, numbers and times run on from one recording to the next. Raven has no number for a mix
    of channels, so a `channel` that was chosen is also in a column of its own.
    """

    form: str
    channel: int | None = None
    _selections: int = 0
    _elapsed_s: float = 0.0

    @property
    def header(self) -> str:
        if self.form == "raven":
            return _RAVEN_COLUMNS + (f"\t{HEARD_COLUMN}\n" if self.channel else "\n")
        return _csv([["path", *(field.name for field in fields(Event))]]) if self.form == "csv" else ""

    def rows(
        self,
        events: Iterable[Event],
        recording: str,
        high_hz: float = 8000,
        seconds: float = 0,
        expansion: float = 1,
    ) -> str:
        """In Raven, an event with no band spans 0 to `high_hz`."""
        if self.form == "csv":
            return _csv([recording, *vars(event).values()] for event in events)
        if self.form == "jsonl":
            return "".join(json_line({"path": recording, **vars(event)}) + "\n" for event in events)
        if self.form == "audacity":
            return to_audacity(events, expansion)
        path = as_spreadsheet_text(" ".join(recording.replace("\t", " ").splitlines()))
        rows = [
            self._selection(event, path, high_hz / expansion) for event in _in_file_time(events, expansion)
        ]
        self._elapsed_s += seconds * expansion
        return "".join(rows)

    def _selection(self, event: Event, path: str, high_hz: float) -> str:
        self._selections += 1
        return (
            f"{self._selections}\tSpectrogram 1\t{self.channel or 1}\t{self._elapsed_s + event.start:.6f}\t"
            f"{self._elapsed_s + event.end:.6f}\t{event.low_hz or 0:.1f}\t{event.high_hz or high_hz:.1f}\t"
            f"{as_spreadsheet_text(event.label)}\t{event.confidence:.4f}\t{path}\t{event.start:.6f}"
        ) + (f"\t{self.channel}\n" if self.channel else "\n")


def to_raven(
    events: Iterable[Event],
    recording: str = "",
    high_hz: float = 8000,
    expansion: float = 1,
    channel: int | None = None,
) -> str:
    writer = EventWriter("raven", channel)
    return writer.header + writer.rows(events, recording, high_hz, expansion=expansion)


def to_audacity(events: Iterable[Event], expansion: float = 1) -> str:
    lines = []
    for event in _in_file_time(events, expansion):
        lines.append(f"{event.start:.6f}\t{event.end:.6f}\t{event.label}\n")
        if event.low_hz is not None or event.high_hz is not None:
            low, high = (-1 if hz is None else hz for hz in (event.low_hz, event.high_hz))  # -1 is "not set"
            lines.append(f"\\\t{low:.6f}\t{high:.6f}\n")
    return "".join(lines)


def to_csv(events: Iterable[Event], recording: str = "") -> str:
    """The columns of `fewsound detect --format csv`, which `fit` reads as a manifest."""
    writer = EventWriter("csv")
    return writer.header + writer.rows(events, recording)


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
    return text.getvalue()


def _in_file_time(events: Iterable[Event], expansion: float) -> Iterator[Event]:
    for event in events:
        # Rounded as a mark is, so that every format reads back to the very same times.
        start, end = (round(time, 6) * expansion for time in (event.start, event.end))
        low, high = (hz and hz / expansion for hz in (event.low_hz, event.high_hz))
        yield replace(event, start=start, end=end, low_hz=low, high_hz=high)
