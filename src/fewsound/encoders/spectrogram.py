"""Band powers over time at any scale. Audio stays at its own rate, so nothing is slowed or resampled."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewsound.arrays import Floats

QUIETEST_POWER = 1e-18  # far under the dither of 16-bit audio at any rate
_SAMPLES_AT_ONCE = 1 << 18  # stays in the processor's cache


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
        """[bands + 2]: each band rises from one of these, peaks at the next and falls to the third."""
        return np.asarray(
            np.geomspace(self.knee_hz, self.knee_hz + self.top_hz, self.bands + 2) - self.knee_hz
        )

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
        self._window, self._filters = _analysis(scale, rate)
        self._held: Floats = np.zeros(len(self._window) // 2, np.float32)
        self._dropped = self._heard = self._given = 0

    def feed(self, samples: Floats, is_last: bool = False) -> Floats:
        """The new frames' power for each hertz, [frames, bands]."""
        length = len(self._window)
        self._heard += len(samples)
        held = np.concatenate([self._held, samples, np.zeros(length * is_last, np.float32)], dtype=np.float32)
        frames = np.arange(self._given, int(self._heard / self._hop + 0.5))
        starts = ((frames + 0.5) * self._hop).astype(np.int64) - self._dropped
        starts = starts[starts + length <= len(held)]
        power = np.empty((len(starts), self._filters.shape[1]), np.float32)
        step = max(_SAMPLES_AT_ONCE // length, 1)
        for at in range(0, len(starts), step):
            pieces = sliding_window_view(held, length)[starts[at : at + step]]
            pieces -= pieces.mean(axis=1, keepdims=True)
            pieces *= self._window
            spectra = np.fft.rfft(pieces, _fft_size(length))[:, : len(self._filters)]
            power[at : at + step] = (spectra.real**2 + spectra.imag**2) @ self._filters
        self._given += len(starts)
        spent = min(int((self._given + 0.5) * self._hop) - self._dropped, len(held))
        self._held, self._dropped = held[spent:].copy(), self._dropped + spent
        return power + np.float32(QUIETEST_POWER)


def _fft_size(length: int) -> int:
    return max(128, 1 << (length - 1).bit_length())


@lru_cache(maxsize=256)
def _analysis(scale: Scale, rate: int) -> tuple[Floats, Floats]:
    """The window, and the bands' weights [bins, bands]. A band above the audio's top has none."""
    window = np.hanning(max(round(scale.window_s * rate), 4) + 2)[1:-1]
    hz = np.fft.rfftfreq(_fft_size(len(window)), 1 / rate)
    widths = np.maximum(np.gradient(scale.edges_hz)[1:-1], hz[1])
    hz = hz[hz < scale.top_hz + widths[-1]]
    weights = np.maximum(1 - np.abs(hz[:, None] - scale.centres_hz) / widths, 0)
    weights /= np.maximum(weights.sum(axis=0), 1) * rate * (window**2).sum()
    return window.astype(np.float32), weights.astype(np.float32)
