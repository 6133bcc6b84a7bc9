"""What labelled data is read into, as clips or as recordings with marks, and which splits of it are used."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fewsound.annotations import Mark
from fewsound.audio import Clip
from fewsound.data.names import split_name, usual_spellings
from fewsound.errors import DataError

BACKGROUND = ""
"""The label of a clip that holds none of the classes."""

EVERY_SPLIT = "all"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LabelledClip:
    """The audio is read only when needed. `group` names the speaker or the source recording."""

    clip: Clip
    label: str
    group: str | None = None
    split: str | None = None


@dataclass(frozen=True)
class Annotated:
    """A recording and its marks, in order of time. One from a background folder has none.

    `split` is the recording's own, for when it has no marks to say.
    """

    path: Path
    marks: Sequence[Mark]
    split: str = ""
    is_background: bool = False


def annotated_by(found: Mapping[Path, Sequence[Mark]]) -> list[Annotated]:
    """Each class gets one spelling, and a repeated mark counts once."""
    usual = usual_spellings(mark.label for marks in found.values() for mark in marks if not mark.is_nothing)
    annotated = []
    for path, marks in found.items():
        renamed = (
            replace(mark, label=usual[mark.label], split=split_name(mark.split))
            for mark in marks
            if not mark.is_nothing
        )
        once = {(mark.start, mark.end, mark.label, mark.is_unsure): mark for mark in renamed}
        split = split_name(marks[0].split) if marks else ""
        annotated.append(Annotated(path, [once[key] for key in sorted(once)], split))
    return annotated


def in_split(clips: Sequence[LabelledClip], splits: str | None = EVERY_SPLIT) -> list[LabelledClip]:
    """The clips of one split, or of several joined by commas."""
    return clips_to_fit(clips, EVERY_SPLIT if splits is None else splits)


def clips_to_fit(clips: Sequence[LabelledClip], splits: str | None) -> list[LabelledClip]:
    """With no `splits`, all but the test clips of the classes that also have train clips."""
    is_used = _choice([(clip.label, clip.split or "") for clip in clips], splits)
    return [clip for clip in clips if is_used(clip.label, clip.split or "")]


def recordings_in_split(recordings: Sequence[Annotated], splits: str | None) -> list[Annotated]:
    """Choose marks as `clips_to_fit` chooses clips. The others stay as unsure: their sound is still there."""
    items = [
        [(mark.label, mark.split) for mark in each.marks] or [(BACKGROUND, each.split)] for each in recordings
    ]
    is_used = _choice([item for own in items for item in own], splits)
    return [
        replace(
            each, marks=[m if is_used(m.label, m.split) else replace(m, is_unsure=True) for m in each.marks]
        )
        for each, own in zip(recordings, items, strict=True)
        if any(is_used(*item) for item in own) or (each.is_background and not each.split)
    ]


def _choice(items: Sequence[tuple[str, str]], splits: str | None) -> Callable[[str, str], bool]:
    """`items` are the label and the split of each clip."""
    present = {split for _, split in items if split}
    if splits is None:
        taught = {label for label, split in items if split in ("train", "")}
        if held_out := sum(split == "test" and label in taught for label, split in items):
            log.info(
                "left out the test split of the classes that have train clips (%d); --split all uses it",
                held_out,
            )
        elif len(present) > 1:
            log.info("learning from every split (%s); --split picks one", ", ".join(sorted(present)))
        return lambda label, split: split != "test" or label not in taught
    wanted = {split_name(split.strip()) for split in splits.split(",")}
    if wanted == {EVERY_SPLIT}:
        return lambda label, split: True
    if missing := wanted - present:
        have = f"the splits are {', '.join(sorted(present))}" if present else "the data has no splits"
        raise DataError(f"no clips are in the split '{min(missing)}': {have}")
    return lambda label, split: split in wanted or (label == BACKGROUND and not split)
