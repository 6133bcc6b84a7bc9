"""How a class's sound lies in time, learnt from the sounding part of its examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Bools, Floats
from fewsound.detection.foreground import above_quietest, band_power, runs, smoothed, to_frames

# Window lengths in frames, shared by all classes so that they share windows too.
LADDER = (4, 6, 9, 13, 18, 26, 36, 50, 70, 98, 138, 195)
WORD_PAUSE, _CHIRP_PAUSE, _SERIES_PAUSE = to_frames(0.2), to_frames(0.06), to_frames(1.0)
SOUNDING_SHARE = 10**-2.2  # of the loudest frame's energy
_STANDS_OUT = 0.35
_STANDS_OUT_SALIENCE = 12.0
_MIN_STEADY, _MAX_PASSING = to_frames(0.9), to_frames(5.5)
_SERIES_GAP, _SERIES_EXTENT = to_frames(0.3), to_frames(1.5)
_SERIES_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Sounding:
    """The frames of a clip that hold its sound. If it `fills` the clip, it may well go on beyond it."""

    mask: Bools
    fills: bool

    @property
    def extent(self) -> int:
        return int(np.ptp(runs(self.mask)))

    @property
    def is_series(self) -> bool:
        bursts = runs(self.mask)
        return self.extent >= _SERIES_EXTENT and bool((bursts[1:, 0] - bursts[:-1, 1] >= _SERIES_GAP).any())


@dataclass(frozen=True)
class Shape:
    """In frames. A gap of `pause` ends an occurrence. A steady sound, such as an engine, has no limit."""

    is_steady: bool
    pause: int
    shortest: int
    lengths: tuple[int, ...]
    is_spoken: bool = False

    @property
    def joins(self) -> bool:
        """Whether neighbouring windows are one occurrence."""
        return self.is_steady or self.pause == _SERIES_PAUSE


def sounding_part(samples: Floats, rate: int) -> Sounding:
    power = band_power(samples, rate)
    total, foreground = smoothed(power, 3).sum(axis=1), above_quietest(power)
    quietest = smoothed(power, 7).min(axis=0).sum()
    is_loud = 1 - 4 * quietest / max(total.mean(), 1e-30) > _STANDS_OUT
    stands_out = is_loud or np.quantile(foreground.salience, 0.95) > _STANDS_OUT_SALIENCE
    energy = foreground.energy if stands_out and foreground.energy.any() else total
    return Sounding(energy >= SOUNDING_SHARE * energy.max(), not stands_out or _is_level(total))


def shape_of(parts: Sequence[Sounding], is_spoken: bool = False) -> Shape:
    extents = [part.extent for part in parts]
    short, usual, long = np.quantile(extents, [0.15, 0.5, 0.85])
    is_series = not is_spoken and np.mean([part.is_series for part in parts]) >= _SERIES_SHARE
    pause = _SERIES_PAUSE if is_series else WORD_PAUSE if is_spoken or usual > WORD_PAUSE else _CHIRP_PAUSE
    fills = not is_spoken and np.mean([part.fills for part in parts]) > 0.5
    if usual > _MAX_PASSING or (usual >= _MIN_STEADY and fills):
        length = max(length for length in LADDER[:10] if length <= usual)
        return Shape(True, WORD_PAUSE, length // 3, (length,))
    top = LADDER[-1] if is_series else min(LADDER[-1], 2.1 * max(long, LADDER[0]))
    lengths = tuple(length for length in LADDER if min(0.8 * short, top / 2) <= length <= top)
    least_sound = np.quantile([part.mask.sum() for part in parts], 0.15)
    return Shape(False, pause, int(0.3 * min(least_sound, to_frames(1.5))), lengths, is_spoken)


def _is_level(total: Floats) -> bool:
    return bool(np.quantile(total, 0.15) > 0.25 * np.quantile(total, 0.9))
