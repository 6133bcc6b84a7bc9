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
ALL_EVENTS = "all-detections"
"""The name of the table that repeats the results in its folder."""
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
class RavenTable:
    """The rows of a table over a sequence of recordings, in which numbers and times run on.

    Raven has no number for a mix of channels, so a `channel` that was chosen is also in a column of its own.
    """

    channel: int | None = None
    selections: int = 0
    elapsed_s: float = 0.0

    @property
    def header(self) -> str:
        return _RAVEN_COLUMNS + (f"\t{HEARD_COLUMN}\n" if self.channel else "\n")

    def rows(
        self,
        events: Iterable[Event],
        recording: str,
        high_hz: float,
        seconds: float = 0,
        expansion: float = 1,
    ) -> str:
        high_hz, seconds = high_hz / expansion, seconds * expansion
        path, rows = as_spreadsheet_text(" ".join(recording.replace("\t", " ").splitlines())), []
        for event in _as_shown(events, expansion):
            self.selections += 1
            rows.append(
                f"{self.selections}\tSpectrogram 1\t{self.channel or 1}\t{self.elapsed_s + event.start:.6f}\t"
                f"{self.elapsed_s + event.end:.6f}\t{event.low_hz or 0:.1f}\t{event.high_hz or high_hz:.1f}\t"
                f"{as_spreadsheet_text(event.label)}\t"
                f"{event.confidence:.4f}\t{path}\t{event.start:.6f}"
                + (f"\t{self.channel}\n" if self.channel else "\n")
            )
        self.elapsed_s += seconds
        return "".join(rows)


def to_raven(
    events: Iterable[Event],
    recording: str = "",
    high_hz: float = 8000,
    expansion: float = 1,
    channel: int | None = None,
) -> str:
    """One recording's table. An event with no band spans 0 to `high_hz`."""
    table = RavenTable(channel)
    return table.header + table.rows(events, recording, high_hz, expansion=expansion)


def to_audacity(events: Iterable[Event], expansion: float = 1) -> str:
    lines = []
    for event in _as_shown(events, expansion):
        lines.append(f"{event.start:.6f}\t{event.end:.6f}\t{event.label}\n")
        if event.low_hz is not None or event.high_hz is not None:
            low, high = (-1 if hz is None else hz for hz in (event.low_hz, event.high_hz))  # -1 is "not set"
            lines.append(f"\\\t{low:.6f}\t{high:.6f}\n")
    return "".join(lines)


def to_csv(events: Iterable[Event], recording: str = "", header: bool = True) -> str:
    """The columns of `fewsound detect --format csv`, which `fit` reads as a manifest."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(["path", *(field.name for field in fields(Event))])
    for event in events:
        writer.writerow(map(csv_cell, [recording, *vars(event).values()]))
    return text.getvalue()


def to_jsonl(events: Iterable[Event], recording: str = "") -> str:
    return "".join(json_line({"path": recording, **vars(event)}) + "\n" for event in events)


def _as_shown(events: Iterable[Event], expansion: float) -> Iterator[Event]:
    for event in events:
        # Rounded as a mark is, so that every format reads back to the very same times.
        start, end = (round(time, 6) * expansion for time in (event.start, event.end))
        low, high = (hz and hz / expansion for hz in (event.low_hz, event.high_hz))
        yield replace(event, start=start, end=end, low_hz=low, high_hz=high)
