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


def assorted_sounds(rate: int, count: int = 96) -> list[Floats]:
    """Seconds of tones, sweeps and bursts in noise, always the same."""
    random, time, sounds = np.random.default_rng(0), np.arange(rate) / rate, []
    for _ in range(count):
        pitch_hz = 100 * 30 ** random.random()
        hz = np.geomspace(pitch_hz, pitch_hz * random.lognormal(0, 0.3), rate)
        harmonics = np.arange(1, random.integers(2, 8))[:, None]
        tone = np.sin(2 * np.pi * harmonics * np.cumsum(hz) / rate).sum(axis=0)
        carrier = tone if random.random() < 0.5 else noise(random, rate, random.uniform(0, 2))
        envelope = np.exp(-random.uniform(0, 30) * ((time + random.random()) % random.uniform(0.1, 1.5)))
        added = random.uniform(0.01, 0.3) * noise(random, rate, random.uniform(0, 2))
        sounds.append((0.1 * (carrier * envelope + added)).astype(np.float32))
    return sounds
