"""What labelled data is read into: clips with a label each, or recordings with their marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewsound.annotations import Mark
from fewsound.audio import Clip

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

    `split` and `channel` are the recording's own, for when it has no marks to say.
    """

    path: Path
    marks: Sequence[Mark]
    split: str = ""
    is_background: bool = False
    channel: int | None = None
