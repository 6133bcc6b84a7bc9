"""Train, validation and test: which clips or marks a command uses."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from fewsound.data.labelled import BACKGROUND, Annotated, LabelledClip
from fewsound.data.names import split_name
from fewsound.errors import DataError

EVERY_SPLIT = "all"

log = logging.getLogger(__name__)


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
