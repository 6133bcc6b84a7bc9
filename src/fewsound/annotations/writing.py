"""Events as the text of a Raven selection table, an Audacity label track, a CSV file or JSON lines."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass

from fewsound.annotations.event import Event
from fewsound.tables import as_spreadsheet_text

RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Annotation\tConfidence\tBegin Path\tFile Offset (s)\n"
)


@dataclass
class RavenTable:
    """The rows of a table over a sequence of recordings, in which numbers and times run on."""

    selections: int = 0
    elapsed_s: float = 0.0

    def rows(self, events: Iterable[Event], recording: str, high_hz: float, seconds: float = 0) -> str:
        path, rows = as_spreadsheet_text(" ".join(recording.replace("\t", " ").splitlines())), []
        for event in events:
            self.selections += 1
            rows.append(
                f"{self.selections}\tSpectrogram 1\t1\t{self.elapsed_s + event.start:.6f}\t"
                f"{self.elapsed_s + event.end:.6f}\t0.0\t{high_hz:.1f}\t{as_spreadsheet_text(event.label)}\t"
                f"{event.confidence:.4f}\t{path}\t{event.start:.6f}\n"
            )
        self.elapsed_s += seconds
        return "".join(rows)


def to_raven(events: Iterable[Event], recording: str = "", high_hz: float = 8000) -> str:
    """One recording's table. Every selection spans 0 to `high_hz`."""
    return RAVEN_HEADER + RavenTable().rows(events, recording, high_hz)


def to_audacity(events: Iterable[Event]) -> str:
    return "".join(f"{event.start:.6f}\t{event.end:.6f}\t{event.label}\n" for event in events)


def to_csv(events: Iterable[Event], recording: str = "") -> str:
    """The columns of `fewsound detect --format csv`, which `fit` reads as a manifest."""
    text, path = io.StringIO(), as_spreadsheet_text(recording)
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["path", "start", "end", "label", "confidence"])
    for event in events:
        times = round(event.start, 6), round(event.end, 6)
        writer.writerow([path, *times, as_spreadsheet_text(event.label), round(event.confidence, 6)])
    return text.getvalue()


def to_jsonl(events: Iterable[Event], recording: str = "") -> str:
    return "".join(
        json.dumps({"path": recording, **vars(event)}, ensure_ascii=False) + "\n" for event in events
    )
