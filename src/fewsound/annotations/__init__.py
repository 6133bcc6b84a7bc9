"""Read and write timed label files."""

from fewsound.annotations.event import Event
from fewsound.annotations.mark import Mark
from fewsound.annotations.reading import read_marks
from fewsound.annotations.writing import to_audacity, to_csv, to_jsonl, to_raven

__all__ = ["Event", "Mark", "read_marks", "to_audacity", "to_csv", "to_jsonl", "to_raven"]
