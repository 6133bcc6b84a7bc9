"""A labelled stretch of a recording."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Times are seconds from the start of the recording or stream. What a person marked has confidence 1."""

    start: float
    end: float
    label: str
    confidence: float = 1.0
