"""A clip with its label, and the rules for labels and splits."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from fewsound.audio import Clip
from fewsound.errors import DataError

MAX_LABEL_LENGTH = 255
SPLIT_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


@dataclass(frozen=True, eq=False)
class LabelledClip:
    """The audio is read only when needed. `group` names the speaker or the source recording."""

    clip: Clip
    label: str
    group: str | None = None
    split: str | None = None


def clean_label(label: object) -> str:
    """The one spelling of a class name: macOS decomposes the accents that a keyboard composes."""
    text = unicodedata.normalize("NFC", str(label)).strip()
    if not text or label is None:
        raise DataError("a class needs a name")
    if len(text) > MAX_LABEL_LENGTH:
        raise DataError(f"the class name {text[:20]!r}... is over the limit of {MAX_LABEL_LENGTH} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise DataError(f"the class name {text!r} holds a control character or bytes that are not text")
    return text


def split_name(spelling: str) -> str:
    return SPLIT_SPELLINGS.get(spelling.casefold(), spelling.casefold())


def in_split(clips: Sequence[LabelledClip], splits: str | None) -> list[LabelledClip]:
    """The clips of one split, or of several joined by commas. None means all."""
    if splits is None:
        return list(clips)
    wanted = {split_name(split.strip()) for split in splits.split(",")}
    present = {clip.split for clip in clips if clip.split}
    if missing := wanted - present:
        have = f"the splits are {', '.join(sorted(present))}" if present else "the data has no splits"
        raise DataError(f"no clips are in the split '{min(missing)}': {have}")
    return [clip for clip in clips if clip.split in wanted]
