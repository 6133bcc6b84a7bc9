"""Labelled clips, decoded once and held in memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import read
from fewsound.data import LabelledClip
from fewsound.errors import DataError
from fewsound.progress import progress

LONGEST_CLIP_S = 10.0
MOST_SAMPLES = 30 * 3600 * 16_000  # 30 hours at 16 kHz, 7 GB


@dataclass(frozen=True)
class ClipSet:
    """A clip's key is a hash of its samples. It seeds the clip's augmentations and names its vectors."""

    waveforms: list[Floats]
    labels: list[str]
    keys: list[int]

    @classmethod
    def load(cls, clips: Sequence[LabelledClip], rate: int) -> Self:
        waveforms, total = [], 0
        for clip in progress(clips, len(clips), "reading clips"):
            waveforms.append(
                loudest_stretch(read(clip.clip).at_rate(rate).samples, round(LONGEST_CLIP_S * rate))
            )
            total += len(waveforms[-1])
            if total > MOST_SAMPLES:
                raise DataError(
                    f"the first {len(waveforms):,} of {len(clips):,} clips already pass the limit of "
                    f"{MOST_SAMPLES / rate / 3600:.0f} hours: take fewer with --samples-per-class"
                )
        keys = [int.from_bytes(hashlib.sha256(each.tobytes()).digest()[:8]) for each in waveforms]
        return cls(waveforms, [clip.label for clip in clips], keys)

    def __len__(self) -> int:
        return len(self.labels)


def loudest_stretch(samples: Floats, length: int) -> Floats:
    """A copy of the `length` samples in a row that hold the most energy."""
    start = 0
    if len(samples) > length:
        energy = np.concatenate([[0], np.cumsum(np.square(samples), dtype=np.float64)])
        start = int(np.argmax(energy[length:] - energy[:-length]))
    return samples[start : start + length].copy()
