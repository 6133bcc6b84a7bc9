"""Read and write timed label files."""

from fewsound.annotations.event import Event
from fewsound.annotations.writing import to_audacity, to_csv, to_raven

__all__ = ["Event", "to_audacity", "to_csv", "to_raven"]
