"""Timed events in recordings and streams."""

from fewsound.annotations import Event
from fewsound.detection.detector import Detector
from fewsound.detection.scanning import Scanned, events_in, scan_each
from fewsound.detection.stream import Stream

__all__ = ["Detector", "Event", "Scanned", "Stream", "events_in", "scan_each"]
