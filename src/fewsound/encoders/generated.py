"""Generated sound: plain noise, and notes of made-up instruments."""

import numpy as np

from fewsound.arrays import Floats

_PARTIALS = 40
_BODY_KNOTS_HZ = np.geomspace(60, 8000, 10)


def noise(random: np.random.Generator, samples: int, slope: float) -> Floats:
    """Noise of unit deviation whose power falls as frequency ** -slope: 0 is white, 1 pink, 2 brown."""
    spectrum = np.fft.rfft(random.standard_normal(samples))
    spectrum[0] = 0
    shaped = np.fft.irfft(spectrum * np.maximum(np.arange(len(spectrum)), 1) ** (-slope / 2), samples)
    return np.asarray(shaped / shaped.std(), np.float32)


def instrument_notes(random: np.random.Generator, count: int, rate: int) -> list[Floats]:
    """Notes over three octaves that share one random timbre: partials, body, envelope and vibrato."""
    number = np.arange(1, _PARTIALS + 1)
    struck = random.random() < 0.45
    gains = number ** -random.uniform(0.3, 2.5) * 10 ** random.normal(0, 0.2, _PARTIALS)
    gains[1::2] *= random.choice([1, 1, 0.15])
    ratios = number ** (random.choice([1, 1, 1.01, random.uniform(1.2, 2)]) if struck else 1)
    body_db = random.normal(0, 6, len(_BODY_KNOTS_HZ))
    attack_s = 0.003 if struck else 10 ** random.uniform(-1.8, -0.6)
    decay_per_s = struck * 10 ** random.uniform(0, 1) * number ** random.uniform(0.2, 1)
    vibrato, vibrato_hz = (not struck) * random.choice([0, random.uniform(0, 0.012)]), random.uniform(4, 7)
    breath, lowest_hz = 10 ** random.uniform(-3.5, -1.3), 2 ** random.uniform(5.5, 8.2)
    notes = []
    for _ in range(count):
        time = np.arange(int(rate * random.uniform(0.7, 2)), dtype=np.float32) / rate
        partials_hz = lowest_hz * 2 ** random.uniform(0, 3) * ratios
        levels = gains * 10 ** (np.interp(partials_hz, _BODY_KNOTS_HZ, body_db) / 20) * number ** random.normal(0, 0.25)
        wavering = time + float(vibrato / (2 * np.pi * vibrato_hz)) * np.sin(2 * np.pi * vibrato_hz * time)
        note = np.zeros_like(time)
        for hz, level, decay in zip(partials_hz.tolist(), levels.tolist(), decay_per_s.tolist(), strict=True):
            if hz < 0.48 * rate:
                note += level * np.exp(-np.minimum(decay * time, 30)) * np.sin(2 * np.pi * hz * wavering)
        note += breath * np.abs(note).max() * np.exp(-20 * struck * time) * noise(random, len(time), 1)
        notes.append(note * np.minimum(time / attack_s, 1) * np.minimum(time[::-1] / random.uniform(0.03, 0.3), 1))
    return [note.astype(np.float32) for note in notes]


def plain_noises(rate: int) -> list[Floats]:
    """White to brown noise, short and long, always the same."""
    random = np.random.default_rng(0)
    return [0.1 * noise(random, int(seconds * rate), slope) for slope in (0, 1, 2) for seconds in (0.6, 2)]
