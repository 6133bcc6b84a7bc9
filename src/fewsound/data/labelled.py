"""What labelled data is read into: clips with a label each, or recordings with their marks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fewsound.annotations import Mark
from fewsound.audio import Clip
from fewsound.data.names import split_name, usual_spellings

BACKGROUND = ""
"""The label of a clip that holds none of the classes."""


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
