"""Events as the text of a Raven selection table, an Audacity label track or a CSV file."""

import csv
import io
from collections.abc import Iterable

from fewsound.annotations.event import Event
from fewsound.tables import as_spreadsheet_text

_RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Annotation\tConfidence\tBegin Path\n"
)


def to_raven(events: Iterable[Event], recording: str = "", high_hz: float = 8000) -> str:
    """One recording's table. Every selection spans 0 to `high_hz`."""
    path = as_spreadsheet_text(" ".join(recording.replace("\t", " ").splitlines()))
    return _RAVEN_HEADER + "".join(
        f"{number}\tSpectrogram 1\t1\t{event.start:.6f}\t{event.end:.6f}\t0.0\t{high_hz:.1f}\t"
        f"{as_spreadsheet_text(event.label)}\t{event.confidence:.4f}\t{path}\n"
        for number, event in enumerate(events, 1)
    )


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
