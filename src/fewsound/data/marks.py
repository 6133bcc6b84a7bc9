"""What marks must be before they are learnt from or scored against."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from fewsound.annotations import Mark
from fewsound.data.labelled import Annotated
from fewsound.data.names import clean_label, listed, usual_spellings

_ROUNDING_S = 0.05  # decoders differ by about this much on a compressed file's length

log = logging.getLogger(__name__)


def with_classes(recordings: Sequence[Annotated]) -> list[Annotated]:
    """In a file without labels, the class is named after the file's folder."""
    marks = [mark for recording in recordings for mark in recording.marks]
    labelled = {mark.row.path for mark in marks if mark.label}
    if bare := next((m for m in marks if not m.label and not m.is_unsure and m.row.path in labelled), None):
        raise bare.row.error("this mark has no label, and others have; label it or delete it")
    if unsure := {mark.row.path for mark in marks if mark.is_unsure}:
        log.info("marks that say UNK are neither examples nor background: %s", listed(unsure))
    unlabelled = {mark.row.path for mark in marks} - labelled
    folders = {table: clean_label(table.resolve().parent.name or "event") for table in unlabelled}
    usual = usual_spellings(mark.label or folders.get(mark.row.path, "") for mark in marks)
    return [
        replace(
            each, marks=[replace(m, label=usual[m.label or folders.get(m.row.path, "")]) for m in each.marks]
        )
        for each in recordings
    ]


def moved_to_channel(recordings: Sequence[Annotated], channel: int | None) -> list[Annotated]:
    """A `channel` that the user chose comes before the marks' own."""
    own = {mark.channel for each in recordings for mark in each.marks if mark.channel}
    if channel is None:
        if own - {1}:
            log.info("the marks are heard on channel %s; `detect` mixes unless given --channel", listed(own))
        return list(recordings)
    if others := own - {channel}:
        log.warning("marks on channel %s are heard on channel %s, as asked", listed(others), channel)
    return [
        replace(each, channel=channel, marks=[replace(mark, channel=channel) for mark in each.marks])
        for each in recordings
    ]


def check_ends(marks: Iterable[Mark], recording: Path, seconds: float) -> None:
    """A mark that is mostly past the end is a mistake. One that only overhangs it is named."""
    for mark in marks:
        problem = (
            f"{recording.name} lasts {seconds:.2f} s, and this mark is from {mark.start:g} to {mark.end:g} s"
        )
        if mark.end > seconds + _ROUNDING_S or mark.start >= seconds < mark.end:
            if (mark.start + mark.end) / 2 > seconds:
                raise mark.row.error(problem)
            log.warning("%s", mark.row.error(problem))
