"""A run's clips: which are trained on and which validate, decoded once and held in memory."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound, read
from fewsound.audio.sound import Excerpt
from fewsound.data import LabelledClip
from fewsound.data.episodes import Episodes, draw_episodes
from fewsound.encoders.embedding import embed
from fewsound.encoders.protocol import Encoder
from fewsound.errors import DataError
from fewsound.progress import progress
from fewsound.training.reference.distortions import excerpt

HELD_OUT_SHARE = 0.2
FEWEST_CLASSES = 2
VALIDATION_CLIPS_A_CLASS = 40
VALIDATION_WAYS = 5
VALIDATION_EPISODES = 2000
LONGEST_CLIP_S = 10.0
WHOLE_CLIP_S, EXCERPTS_EACH, EXCERPT_S = 2.0, 2, np.geomspace(0.4, 3, 32)
MOST_SAMPLES = 30 * 3600 * 16_000  # 30 hours at 16 kHz, 7 GB


@dataclass(frozen=True)
class Split:
    train: list[LabelledClip]
    validation: list[LabelledClip]


def split_for_training(clips: Sequence[LabelledClip], samples_per_class: int | None, seed: int) -> Split:
    """Honour the clips' splits. Where they name no validation clips, hold out some train classes.

    `seed` picks the train clips. Every seed validates on the same ones, so that runs can be compared.
    """
    if unknown := {clip.split for clip in clips} - {"train", "validation", "test", None}:
        raise DataError(f"unknown split '{min(map(str, unknown))}': use train, validation or test")
    if (unmarked := sum(clip.split is None for clip in clips)) and any(c.split == "train" for c in clips):
        raise DataError(
            f"{unmarked} of the {len(clips)} clips have no split: fill in the column or remove it"
        )
    train = [clip for clip in clips if clip.split in ("train", None)]
    validation = [clip for clip in clips if clip.split == "validation"]
    if not train:
        raise DataError(f"none of the {len(clips)} clips is in the train split")
    if not validation:
        held_out = _classes_to_hold_out(train)
        validation = [clip for clip in train if clip.label in held_out]
        train = [clip for clip in train if clip.label not in held_out]
    if len(classes := {clip.label for clip in train}) < FEWEST_CLASSES:
        raise DataError(f"training needs {FEWEST_CLASSES} classes, and the train split has {len(classes)}")
    return Split(
        take_per_class(train, samples_per_class, seed),
        take_per_class(validation, VALIDATION_CLIPS_A_CLASS, seed=0),
    )


def take_per_class(clips: Sequence[LabelledClip], most: int | None, seed: int) -> list[LabelledClip]:
    """Up to `most` clips of each class. For one seed, a larger `most` only adds clips."""
    by_class = defaultdict(list)
    for clip in clips:
        by_class[clip.label].append(clip)
    random = np.random.default_rng(seed)
    return [
        by_class[label][index]
        for label in sorted(by_class)
        for index in random.permutation(len(by_class[label]))[:most]
    ]


def validation_episodes(labels: Sequence[str]) -> Episodes:
    """1-shot episodes, 5-way where there are that many classes."""
    usable = sum(count > 1 for count in Counter(labels).values())
    if usable < FEWEST_CLASSES:
        raise DataError(
            f"validation needs {FEWEST_CLASSES} classes with 2 clips or more, and its split has {usable}"
        )
    return draw_episodes(labels, ways=min(VALIDATION_WAYS, usable), shots=1, count=VALIDATION_EPISODES)


def _classes_to_hold_out(clips: Sequence[LabelledClip]) -> set[str]:
    counts = Counter(clip.label for clip in clips)
    usable = sorted(label for label, count in counts.items() if count > 1)
    wanted = max(FEWEST_CLASSES, round(HELD_OUT_SHARE * len(counts)))
    if len(usable) < FEWEST_CLASSES or len(counts) < 2 * FEWEST_CLASSES:
        raise DataError(
            f"training needs {2 * FEWEST_CLASSES} classes, {FEWEST_CLASSES} of them with at least 2 clips to "
            f"validate on; the data has {len(counts)} classes, {len(usable)} with at least 2 clips. "
            "To tell a few classes apart, use fit"
        )
    return {usable[index] for index in np.random.default_rng(0).permutation(len(usable))[:wanted]}


@dataclass(frozen=True)
class ClipSet:
    """A clip's key is a hash of its samples. It seeds the clip's augmentations and names its vectors."""

    waveforms: list[Floats]
    labels: list[str]
    keys: list[int]
    groups: list[str]
    rate: int

    @classmethod
    def load(cls, clips: Sequence[LabelledClip], rate: int) -> Self:
        waveforms, total = [], 0
        for clip in progress(clips, len(clips), "reading clips"):
            samples = loudest_stretch(read(clip.clip).at_rate(rate).samples, round(LONGEST_CLIP_S * rate))
            waveforms.append(samples if len(samples) else np.zeros(1, np.float32))  # a mark can be that brief
            total += len(waveforms[-1])
            if total > MOST_SAMPLES:
                raise DataError(
                    f"the first {len(waveforms):,} of {len(clips):,} clips already pass the limit of "
                    f"{MOST_SAMPLES / rate / 3600:.0f} hours: take fewer with --samples-per-class"
                )
        keys = [int.from_bytes(hashlib.sha256(each.tobytes()).digest()[:8]) for each in waveforms]
        groups = [_group_of(clip) or str(key) for clip, key in zip(clips, keys, strict=True)]
        return cls(waveforms, [clip.label for clip in clips], keys, groups, rate)

    def __len__(self) -> int:
        return len(self.labels)

    def with_excerpts(self) -> "ClipSet":
        """These clips, and excerpts of the long ones, which show how a class varies from moment to moment."""
        places, waveforms = list(range(len(self))), list(self.waveforms)
        for at, samples in enumerate(self.waveforms):
            if len(samples) > WHOLE_CLIP_S * self.rate:
                random = np.random.default_rng(self.keys[at])
                for seconds in random.choice(EXCERPT_S, EXCERPTS_EACH):
                    places.append(at)
                    waveforms.append(excerpt(samples, random, int(seconds * self.rate)))
        labels, groups = [self.labels[at] for at in places], [self.groups[at] for at in places]
        return ClipSet(waveforms, labels, [self.keys[at] for at in places], groups, self.rate)

    def embedded(self, encoder: Encoder) -> Floats:
        return embed([Sound(waveform, self.rate) for waveform in self.waveforms], encoder)


def _group_of(clip: LabelledClip) -> str | None:
    """A mark with no group of its own goes with the others in its recording."""
    return clip.group or (clip.clip.name.rpartition(" at ")[0] if isinstance(clip.clip, Excerpt) else None)


def loudest_stretch(samples: Floats, length: int) -> Floats:
    """A copy of the `length` samples in a row that hold the most energy."""
    start = 0
    if len(samples) > length:
        energy = np.concatenate([[0], np.cumsum(np.square(samples), dtype=np.float64)])
        start = int(np.argmax(energy[length:] - energy[:-length]))
    return samples[start : start + length].copy()
