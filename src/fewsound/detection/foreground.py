"""What rises above a recording's own steady background, frame by frame."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewsound.arrays import Bools, Floats, Ints

FRAMES_PER_S = 50
SILENT_POWER = 1e-10  # a band of the dither on a 16-bit recording of nothing is far below it
_BANDS = 24
_FLOOR_SMOOTHING = 7
_ABOVE_FLOOR = 2.0
_ACTIVE_AT = 0.5
_WHITENING = 0.5


@dataclass(frozen=True, eq=False)
class Foreground:
    """[frames] each. `energy` is 0 where nothing stands out; `salience` sums the bands' log ratios."""

    energy: Floats
    salience: Floats


def frame_samples(rate: int) -> int:
    return rate // FRAMES_PER_S


def to_frames(seconds: float) -> int:
    return round(seconds * FRAMES_PER_S)


def band_power(samples: Floats, rate: int) -> Floats:
    """[frames, bands], on roughly the mel scale. A last, partial frame counts."""
    hop, (taper, edges) = frame_samples(rate), _analysis(rate)
    overhang = (len(taper) - hop) // 2
    padded = np.pad(samples, (overhang, overhang + -len(samples) % hop), mode="edge")
    spectra = np.fft.rfft(sliding_window_view(padded, len(taper))[::hop] * taper)
    power: Floats = np.add.reduceat(spectra.real**2 + spectra.imag**2, edges, axis=1)
    return power


def above_floor(power: Floats, floor_frames: int) -> Foreground:
    """The floor is a morphological opening of each band: whatever lasts `floor_frames` or longer.

    Unlike a running average, it follows a sudden change of background at once.
    """
    floor = _running(np.maximum, _running(np.minimum, _for_floor(power), floor_frames), floor_frames)
    return _excess(power, floor)


def above_quietest(power: Floats) -> Foreground:
    """For one clip, whose floor is each band's quietest moment."""
    return _excess(power, _for_floor(power).min(axis=0, keepdims=True))


def everything(power: Floats) -> Foreground:
    """For steady sounds, which would be their own floor: all but silence."""
    total = smoothed(power, _FLOOR_SMOOTHING).sum(axis=1)
    is_heard = power.sum(axis=1) > _BANDS * SILENT_POWER
    return Foreground(total * is_heard, np.full_like(total, np.inf))


def smoothed(values: Floats, frames: int) -> Floats:
    """A centred mean along the first axis; `frames` is odd."""
    padded = _extended(values, frames // 2)
    return np.asarray(sum(padded[at : at + len(values)] for at in range(frames)) / np.float32(frames))


def widened(mask: Bools, frames: int) -> Bools:
    """True within `frames` of anything true."""
    return np.asarray(_running(np.maximum, mask.astype(np.float32), 2 * frames + 1) > 0)


def runs(mask: Bools) -> Ints:
    """[runs, 2]: where each run of true starts and stops."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _for_floor(power: Floats) -> Floats:
    return np.maximum(smoothed(power, _FLOOR_SMOOTHING), SILENT_POWER)


def _excess(power: Floats, floor: Floats) -> Foreground:
    # The minimum of noise lies further under its mean in a narrow band, which averages fewer bins.
    bins = np.diff(_analysis(16000)[1], append=257)
    ratio = smoothed(power, 3) / (floor * (_ABOVE_FLOOR * np.exp(1.8 / np.sqrt(bins))).astype(np.float32))
    salience = np.log(np.maximum(ratio, 1)).sum(axis=1)
    # Half whitened, so that neither rumble nor a nearly empty band decides where a sound's edges are.
    weights = (
        floor
        * (floor.mean(axis=1, keepdims=True) / (floor + 1e-4 * floor.mean(axis=1, keepdims=True)))
        ** _WHITENING
    )
    energy = (np.maximum(ratio - 1, 0) * weights).sum(axis=1)
    return Foreground(energy * (salience > _ACTIVE_AT), salience)


def _extended(values: Floats, frames: int) -> Floats:
    return values[np.clip(np.arange(-frames, len(values) + frames), 0, len(values) - 1)]


def _running(extreme: np.ufunc, values: Floats, frames: int) -> Floats:
    """A centred minimum or maximum along the first axis, by doubling its reach."""
    reach, width = frames // 2, 1
    values = _extended(values, reach)
    while width < 2 * reach + 1:
        step = min(width, 2 * reach + 1 - width)
        values, width = extreme(values[:-step], values[step:]), width + step
    return values


@cache
def _analysis(rate: int) -> tuple[Floats, Ints]:
    """The 32 ms taper, and each band's first bin."""
    hop = frame_samples(rate)
    taper = np.hanning(hop + 2 * round(0.3 * hop))
    hz = np.geomspace(700 + 90, 700 + rate / 2, _BANDS + 1)[:-1] - 700
    return (taper / taper.sum()).astype(np.float32), np.round(hz / rate * len(taper)).astype(np.intp)
