"""Generated noise."""

import numpy as np

from fewsound.arrays import Floats


def noise(random: np.random.Generator, samples: int, slope: float) -> Floats:
    """Noise of unit deviation whose power falls as frequency ** -slope: 0 is white, 1 pink, 2 brown."""
    spectrum = np.fft.rfft(random.standard_normal(samples))
    spectrum[0] = 0
    shaped = np.fft.irfft(spectrum * np.maximum(np.arange(len(spectrum)), 1) ** (-slope / 2), samples)
    return np.asarray(shaped / shaped.std(), np.float32)


def plain_noises(rate: int) -> list[Floats]:
    """White to brown noise, short and long, always the same."""
    random = np.random.default_rng(0)
    return [0.1 * noise(random, int(seconds * rate), slope) for slope in (0, 1, 2) for seconds in (0.6, 2)]
