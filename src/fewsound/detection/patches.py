"""A class's own view of a spectrogram: where a call may be, and that stretch as a patch of fixed size."""

from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats, Ints, unit
from fewsound.detection.occurrences import runs_of

BANDS, STEPS = 64, 12
SIDE_STEPS = 4  # the quiet on each side tells a whole call from a part of a longer one
NOISE_LEVEL = float(np.log1p(3))  # of plain noise, whose mean is about three times its floor
LENGTH_RATIO = 3.5  # how much longer or shorter than its examples a call can be

_DYNAMIC_RANGE = 1e-6  # else digital silence would make the faintest leakage loud
_BROADBAND_DISCOUNT = 0.3
_LEAST_WEIGHT = 0.25  # sound outside the class's band still counts against a match
_WINDOW_LENGTHS = (0.6, 1, 1.6)
_PAIR_GAP = 0.3


def levels_over(floor: Floats, power: Floats) -> Floats:
    """[frames, bands]: the log of the power over its floor. What lifts every band counts less."""
    levels = power / np.maximum(floor, _DYNAMIC_RANGE * power.max(axis=1, keepdims=True))
    levels = np.log(levels + 1)  # log1p is ten times as slow without AVX-512
    levels -= _BROADBAND_DISCOUNT * (np.sort(levels)[:, BANDS // 2, None] - NOISE_LEVEL)
    return np.asarray(levels, np.float32)


def cut(frames: Floats, spans: Floats | Ints, length: float) -> Floats:
    """[spans, steps, bands]: each span in `STEPS` equal steps, with `SIDE_STEPS` more on each side."""
    starts, lengths = spans[:, :1], spans[:, 1:] - spans[:, :1]
    steps = np.arange(-SIDE_STEPS, STEPS + SIDE_STEPS + 1) / STEPS
    inside = steps.clip(0, 1)
    edges = starts + lengths * inside + np.minimum(lengths, length) * (steps - inside)
    above = frames - np.float32(NOISE_LEVEL)  # so that there is noise past the audio's ends
    sums = np.zeros((len(frames) + 1, BANDS))
    sums[1:] = above
    np.cumsum(pairs := sums.view(complex), axis=0, out=pairs)  # two bands at once, for a third of the time
    held = edges.clip(0, len(frames) - 1e-6)
    whole = held.astype(int)
    totals, parts = sums.take(whole, axis=0), above.take(whole, axis=0)
    parts *= (held - whole)[..., None].astype(np.float32)
    patches = np.subtract(totals[:, 1:], totals[:, :-1], out=np.empty_like(parts[:, 1:]))
    patches += parts[:, 1:] - parts[:, :-1]
    patches /= np.diff(edges)[..., None].astype(np.float32)
    return np.asarray(patches + np.float32(NOISE_LEVEL))


@dataclass(frozen=True, eq=False)
class Focus:
    """`weights` [bands] are up to 1 where the class's sound is. `length` is its usual number of frames."""

    weights: Floats
    length: float

    def energy(self, frames: Floats) -> Floats:
        """[...] from [..., bands]: the level in the class's bands, over that of noise."""
        return np.asarray(
            np.einsum("...b,b->...", frames, self.weights**2 / (self.weights**2).sum()) - NOISE_LEVEL
        )

    def loudness(self, patches: Floats) -> Floats:
        return np.asarray(self.energy(patches[:, SIDE_STEPS:-SIDE_STEPS]).mean(axis=1).clip(0.05))

    def proposals(self, frames: Floats, levels: Floats) -> Ints:
        """[spans, 2] by their ends: runs above each level, alone and in pairs, and windows on the peaks."""
        energy = _running_mean(self.energy(frames), 3)[1:-1]
        # The levels lie end to end, so that one pass finds the runs of all.
        stride = len(energy) + round(self.length) + 1
        is_above = np.zeros((len(levels), stride), bool)
        is_above[:, : len(energy)] = energy > levels[:, None]
        runs = runs_of(is_above.ravel())
        pairs = np.c_[runs[:-1, 0], runs[1:, 1]][runs[1:, 0] - runs[:-1, 1] < _PAIR_GAP * self.length]
        found = [runs % stride, pairs % stride]
        for width in {max(2, round(share * self.length)) for share in _WINDOW_LENGTHS}:
            mean = _running_mean(energy, width)[width - 1 : len(energy)]
            is_peak = (mean[1:-1] >= mean[2:]) & (mean[1:-1] > np.maximum(mean[:-2], levels[0]))
            found.append(np.flatnonzero(is_peak)[:, None] + [1, 1 + width])
        starts, stops = np.concatenate(found).T
        lengths = stops - starts
        fits = (lengths >= max(self.length / LENGTH_RATIO, 2)) & (lengths <= self.length * LENGTH_RATIO)
        stops, starts = np.divmod(np.unique((stops * stride + starts)[fits]), stride)
        return np.column_stack([starts, stops])

    def vectors(self, patches: Floats) -> Floats:
        """Unit vectors whose products are weighted correlations. What lasts throughout counts for half."""
        weights = np.maximum(self.weights, _LEAST_WEIGHT)
        spectrum = patches.mean(axis=-2, keepdims=True)
        level = np.einsum("...b,b->...", spectrum, weights**2 / (weights**2).sum())[..., None]
        weighted = (patches - (spectrum + level) / 2) * weights
        return unit(weighted.reshape(*patches.shape[:-2], patches.shape[-2] * BANDS))


def _running_mean(values: Floats, width: int) -> Floats:
    return np.convolve(values, np.ones(width) / width)
