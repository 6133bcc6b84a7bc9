"""What each class looks like as a window of a noisy recording, and how well a window matches it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewsound.arrays import Bools, Floats, Ints, dots, unit
from fewsound.audio import Sound
from fewsound.detection.foreground import frame_samples, widened
from fewsound.detection.shapes import LADDER, Sounding
from fewsound.detection.windows import MARGIN, Windows
from fewsound.encoders.generated import noise
from fewsound.heads.head import Head

_COPIES_SNR_DB = (16, 8)
_ACCEPT_AT = 0.56  # of the way from an unrelated sound to a typical one of the class
_LEAST_TYPICAL, _MOST_SHARED = 0.5, 0.99
_OTHERS_WEIGHT, _SPOKEN_OTHERS_WEIGHT = 0.25, 0.5
_MANY_EXAMPLES_COST = 0.05  # from 5 examples to 10, the template comes nearer to strangers too
_RIVAL_WEIGHT = 3.0
# A rival is often from the very recording, and the examples are not: a clear match is hard to overturn.
_RIVAL_HANDICAP = 0.07
_LEAK_WEIGHT, _SPOKEN_LEAK_WEIGHT = 0.45, 0.15  # words run into each other
_FAINT_WEIGHT, _CLEAR_SALIENCE = 0.06, 15.0


def noisy_copies(sound: Sound, part: Sounding) -> list[Sound]:
    """The sounding part of an example, cut as a window would be, in two levels of generated noise."""
    hop, random = frame_samples(sound.rate), np.random.default_rng(zlib.crc32(sound.samples.tobytes()))
    frames = np.pad(sound.samples, (MARGIN * hop, MARGIN * hop + -len(sound.samples) % hop)).reshape(-1, hop)
    samples = frames[widened(np.pad(part.mask, MARGIN), MARGIN)][: LADDER[-1]].ravel()
    levels = [float(samples.std()) * 10 ** (-snr_db / 20) for snr_db in _COPIES_SNR_DB]
    return [
        Sound(samples + level * noise(random, len(samples), random.uniform(0.3, 1.3)), sound.rate, sound.name)
        for level in levels
    ]


@dataclass(frozen=True, eq=False)
class Templates:
    """Adapted vectors: each class's mean and `examples`, and `rivals`, known to be no class."""

    head: Head
    means: Floats
    examples: Sequence[Floats]
    rivals: Floats
    is_spoken: Bools
    sizes: Ints

    @cached_property
    def centroids(self) -> Floats:
        return unit(self.means)

    def margins(self, vectors: Floats, windows: Windows, background: Floats | None = None) -> Floats:
        """[windows, classes]. From 0 up, the window is an occurrence of the class.

        Being nearer a rival rules it out. What it shares with the `background` beside it does not count.
        """
        adapted = self.head.rule.adapt(vectors)
        behind = None if background is None else self.head.rule.adapt(background[None])
        cosines = _cosines_beyond(behind, adapted, self.centroids)
        unrelated, typical = self._levels(behind)
        likeness = (cosines - unrelated) / (1 - unrelated)
        margins = likeness - _ACCEPT_AT * typical - self._doubt(likeness, windows)
        rival = _cosines_beyond(behind, adapted, self.rivals).max(axis=1, keepdims=True, initial=-np.inf)
        ahead = cosines - rival + _RIVAL_HANDICAP * np.maximum(margins, 0)
        for kind in np.flatnonzero(((_RIVAL_WEIGHT * ahead < margins) & (margins > 0)).any(axis=0)).tolist():
            nearest = _cosines_beyond(behind, adapted, self.examples[kind]).max(axis=1)
            ahead[:, kind] += np.maximum(nearest - cosines[:, kind], 0)
        return np.asarray(np.minimum(margins, _RIVAL_WEIGHT * ahead))

    def _doubt(self, likeness: Floats, windows: Windows) -> Floats:
        """For resembling the other classes too, cutting through a longer sound, and being faint."""
        others = (likeness.sum(axis=1, keepdims=True) - likeness) / likeness.shape[1]
        faintness = np.log(_CLEAR_SALIENCE / np.minimum(windows.salience, _CLEAR_SALIENCE))
        return np.asarray(
            np.where(self.is_spoken, _SPOKEN_OTHERS_WEIGHT, _OTHERS_WEIGHT) * others
            + np.where(self.is_spoken, _SPOKEN_LEAK_WEIGHT, _LEAK_WEIGHT) * windows.leak[:, None]
            + _FAINT_WEIGHT * faintness[:, None]
            + _MANY_EXAMPLES_COST * np.log2(np.clip(self.sizes / 5, 1, 2))
        )

    def _levels(self, behind: Floats | None) -> tuple[Floats, Floats]:
        """For each class, an unrelated sound's cosine, and how far a typical one gets from there to 1."""
        levels, lengths = self.head.levels, np.linalg.norm(self.means, axis=1)
        shared = 0 if behind is None else _shared(self.centroids, behind)[:, 0] ** 2
        unrelated = np.clip((levels.other / lengths - shared) / (1 - shared), 0, _MOST_SHARED)
        typical = (levels.same / lengths - shared) / (1 - shared)
        return unrelated, np.clip((typical - unrelated) / (1 - unrelated), _LEAST_TYPICAL, 1)


def _cosines_beyond(behind: Floats | None, rows: Floats, others: Floats) -> Floats:
    """Cosines of unit vectors once the direction `behind` them is taken out of both sides."""
    cosines = dots(rows, others)
    if behind is None:
        return cosines
    mine, theirs = _shared(rows, behind), _shared(others, behind).T
    return np.asarray((cosines - mine * theirs) / np.sqrt((1 - mine**2) * (1 - theirs**2)))


def _shared(rows: Floats, behind: Floats) -> Floats:
    return np.clip(dots(rows, behind), 0, _MOST_SHARED)
