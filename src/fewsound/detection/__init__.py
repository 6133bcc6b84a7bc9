"""Timed events in recordings and streams."""

from fewsound.annotations import Event
from fewsound.detection.stream import Stream

__all__ = ["Event", "Stream"]
