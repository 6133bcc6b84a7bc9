"""Read and write timed label files."""

from fewsound.annotations.events import Event, to_audacity, to_csv, to_raven
from fewsound.annotations.formats import read_marks
from fewsound.annotations.mark import Mark

__all__ = ["Event", "Mark", "read_marks", "to_audacity", "to_csv", "to_raven"]
