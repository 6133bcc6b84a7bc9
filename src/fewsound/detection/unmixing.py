"""Two sounds at once, parted by the spectra that each is made of (Smaragdis et al., 2007)."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewsound.arrays import Floats

_HOP = 256
_WINDOW = np.sqrt(np.hanning(2 * _HOP + 1)[:-1]).astype(np.float32)
_SPECTRA, _FRAMES, _ROUNDS = 16, 200, 15
_LEAK = 0.05  # holes in a spectrum would be a sound of their own


def learn_spectra(clips: Sequence[Floats]) -> Floats:
    """[spectra, bins]: what the clips' louder frames are sums of."""
    frames = (
        np.concatenate([np.abs(_transform(clip / max(float(clip.std()), 1e-9))) for clip in clips]) + 1e-7
    )
    loudness = frames.sum(axis=1, dtype=float)
    frames = frames[np.random.default_rng(0).choice(len(frames), _FRAMES, p=loudness / loudness.sum())]
    spectra, amounts = frames[:_SPECTRA].copy(), np.ones((_FRAMES, _SPECTRA), np.float32)
    for _ in range(_ROUNDS):
        spectra /= spectra.sum(axis=1, keepdims=True)
        amounts *= _shortfall(frames, amounts, spectra) @ spectra.T
        spectra *= amounts.T @ _shortfall(frames, amounts, spectra) / (amounts.sum(axis=0)[:, None] + 1e-9)
    return np.asarray(spectra / spectra.sum(axis=1, keepdims=True), np.float32)


def unmix(samples: Floats, first: Floats, second: Floats) -> list[Floats]:
    """The part of `samples` that each set of spectra accounts for."""
    transform, spectra = _transform(samples / max(float(samples.std()), 1e-9)), np.vstack([first, second])
    frames, amounts = np.abs(transform), np.ones((len(transform), len(spectra)), np.float32)
    for _ in range(_ROUNDS):
        amounts *= _shortfall(frames, amounts, spectra) @ spectra.T
    powers = (amounts[:, : len(first)] @ first) ** 2, (amounts[:, len(first) :] @ second) ** 2
    parts = []
    for power in powers:
        mask = _LEAK + (1 - _LEAK) * power / (powers[0] + powers[1] + 1e-20)
        pieces = np.fft.irfft(transform * mask) * _WINDOW
        parts.append((pieces[:-1, _HOP:] + pieces[1:, :_HOP]).ravel()[: len(samples)].astype(np.float32))
    return parts


def _transform(samples: Floats) -> np.typing.NDArray[np.complex64]:
    pieces = sliding_window_view(np.pad(samples, (_HOP, 2 * _HOP)), 2 * _HOP)[::_HOP]
    return np.fft.rfft(pieces * _WINDOW).astype(np.complex64)


def _shortfall(frames: Floats, amounts: Floats, spectra: Floats) -> Floats:
    return np.asarray(frames / (amounts @ spectra + 1e-9))
