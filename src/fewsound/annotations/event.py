"""A labelled stretch of a recording."""

from dataclasses import dataclass
from datetime import datetime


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
