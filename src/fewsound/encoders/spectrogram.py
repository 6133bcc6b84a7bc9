"""Band powers over time at any scale. Audio stays at its own rate, so nothing is slowed or resampled."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from fewsound.arrays import Floats

QUIETEST_POWER = 1e-18  # far under the dither of 16-bit audio at any rate
_SAMPLES_AT_ONCE = 1 << 15  # stays in the processor's cache


def band_edges_hz(top_hz: float, knee_hz: float, bands: int) -> Floats:
    """[bands + 2]: each band rises from one of these, peaks at the next and falls to the third."""
    return np.asarray(np.geomspace(knee_hz, knee_hz + top_hz, bands + 2) - knee_hz)


@dataclass(frozen=True)
class Scale:
    """Frame `n` is centred on `(n + 0.5) * hop_s`. Bands are even below `knee_hz` and widen above it."""

    hop_s: float
    window_s: float
    top_hz: float
    knee_hz: float
    bands: int

    @cached_property
    def edges_hz(self) -> Floats:
        return band_edges_hz(self.top_hz, self.knee_hz, self.bands)

    @property
    def centres_hz(self) -> Floats:
        return self.edges_hz[1:-1]

    def power(self, samples: Floats, rate: int) -> Floats:
        """[frames, bands] of a whole clip."""
        return Spectrogram(self, rate).feed(samples, is_last=True)


class Spectrogram:
    """Takes successive blocks, and gives each frame as soon as its window is whole."""

    def __init__(self, scale: Scale, rate: int) -> None:
        self._hop = scale.hop_s * rate
        self._length, self._mean, self._window, self._filters = _analysis(scale, rate)
        self._held: Floats = np.zeros(self._length // 2, np.float32)
        self._silence = np.zeros(len(self._window), np.float32)
        self._dropped = self._heard = self._given = 0

    def feed(self, samples: Floats, is_last: bool = False) -> Floats:
        """The new frames' power for each hertz, [frames, bands]."""
        size, count = len(self._window), len(self._held) + len(samples)
        self._heard += len(samples)
        held = np.concatenate([self._held, samples, self._silence], dtype=np.float32)
        every_piece = np.ndarray((count + 1, size), np.float32, held, strides=(4, 4))
        centres = np.arange(self._given + 0.5, int(self._heard / self._hop + 0.5))
        starts = (centres * self._hop).astype(np.int64) - self._dropped
        starts = starts[: starts.searchsorted(count if is_last else count - self._length, "right")]
        power = np.empty((len(starts), self._filters.shape[1]), np.float32)
        step = max(_SAMPLES_AT_ONCE // size, 1)
        for at in range(0, len(starts), step):
            pieces = every_piece[starts[at : at + step]]
            pieces -= np.vecdot(pieces, self._mean)[:, None]
            pieces *= self._window
            # Several times as slow if NumPy must pad, or with no `norm`, when it works in float64.
            parts = np.fft.rfft(pieces, norm="forward").view(np.float32)
            parts *= parts
            bins = (parts[:, ::2] + parts[:, 1::2])[:, : len(self._filters)]
            np.matmul(bins, self._filters, out=power[at : at + step])
        self._given += len(starts)
        spent = min(int((self._given + 0.5) * self._hop) - self._dropped, count)
        self._held, self._dropped = held[spent:count].copy(), self._dropped + spent
        return power + np.float32(QUIETEST_POWER)


@lru_cache(maxsize=256)
def _analysis(scale: Scale, rate: int) -> tuple[int, Floats, Floats, Floats]:
    """A frame's samples; weights for their mean, and their window; and the bands' weights.

    Those are [bins, bands]. A band above the audio's top has none.
    """
    length = max(round(scale.window_s * rate), 4)
    eighth = max(128, 1 << (length - 1).bit_length()) // 8
    size = next(count * eighth for count in (5, 6, 8) if count * eighth >= length)  # the quick lengths
    mean = np.pad(np.full(length, 1 / length), (0, size - length))
    window = np.pad(np.hanning(length + 2)[1:-1], (0, size - length))
    hz = np.fft.rfftfreq(size, 1 / rate)
    widths = np.maximum(np.gradient(scale.edges_hz)[1:-1], hz[1])
    hz = hz[hz < scale.top_hz + widths[-1]]
    weights = np.maximum(1 - np.abs(hz[:, None] - scale.centres_hz) / widths, 0)
    weights *= size**2 / (np.maximum(weights.sum(axis=0), 1) * rate * (window**2).sum())
    return length, mean.astype(np.float32), window.astype(np.float32), weights.astype(np.float32)
