"""Made-up instruments and species. What varies within them carries over to real ones."""

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.generated import noise

_PARTIALS = 40
_BODY_KNOTS_HZ = np.geomspace(60, 8000, 10)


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
        levels = (
            gains
            * 10 ** (np.interp(partials_hz, _BODY_KNOTS_HZ, body_db) / 20)
            * number ** random.normal(0, 0.25)
        )
        wavering = time + float(vibrato / (2 * np.pi * vibrato_hz)) * np.sin(2 * np.pi * vibrato_hz * time)
        note = np.zeros_like(time)
        for hz, level, decay in zip(partials_hz.tolist(), levels.tolist(), decay_per_s.tolist(), strict=True):
            if hz < 0.48 * rate:
                note += level * np.exp(-np.minimum(decay * time, 30)) * np.sin(2 * np.pi * hz * wavering)
        note += breath * np.abs(note).max() * np.exp(-20 * struck * time) * noise(random, len(time), 1)
        notes.append(
            note * np.minimum(time / attack_s, 1) * np.minimum(time[::-1] / random.uniform(0.03, 0.3), 1)
        )
    return [note.astype(np.float32) for note in notes]


def animal_calls(random: np.random.Generator, count: int, rate: int) -> list[Floats]:
    """Calls of one made-up species: a pitch contour with harmonics, trill and rasp, at its own pace."""
    hz, syllable_s = 2 ** random.uniform(7.5, 12.5), 10 ** random.uniform(-1.5, -0.1)
    gap_s, repeats = syllable_s * 10 ** random.uniform(-0.6, 0.5), random.uniform(0.3, 1.5) / syllable_s
    contour = random.normal(0, random.uniform(0.03, 0.45), random.integers(2, 6))
    harmonics = np.arange(1, int(np.clip(random.uniform(1000, 7000) / hz, 1, 16)) + 1)
    gains = harmonics ** -random.uniform(0, 2) * 10 ** random.normal(0, 0.4, len(harmonics))
    trill, trill_hz = random.choice([0, random.uniform(0.3, 1)]), 10 ** random.uniform(1, 2.1)
    warble, rasp = trill * random.choice([0, 0.1]), 10 ** random.uniform(-3, -0.7)
    calls = []
    for _ in range(count):
        own_hz, pace, parts = hz * 2 ** random.normal(0, 0.12), np.exp(random.normal(0, 0.18)), []
        for _ in range(int(np.clip(repeats * random.uniform(0.3, 1), 1, 1.5 / (syllable_s + gap_s) + 1))):
            place = np.linspace(0, 1, int(rate * syllable_s * pace * random.uniform(0.85, 1.15)))
            beat = np.sin(2 * np.pi * trill_hz / pace * np.arange(len(place)) / rate)
            octaves = np.interp(
                place, np.linspace(0, 1, len(contour)), contour + random.normal(0, 0.04, len(contour))
            )
            pitch_hz = own_hz * 2 ** (octaves + warble * beat + rasp * noise(random, len(place), 0.7))
            phases = np.outer(harmonics, 2 * np.pi * np.cumsum(pitch_hz) / rate)
            voiced = gains @ (
                np.sin(phases.astype(np.float32)) * (np.outer(harmonics, pitch_hz) < 0.48 * rate)
            )
            syllable = (
                voiced * np.abs(np.sin(np.pi * place)) ** 0.6 * (1 + trill * beat) * random.uniform(0.6, 1)
            )
            parts += [syllable, np.zeros(int(rate * gap_s * pace))]
        call = np.concatenate(parts)
        outdoors = noise(random, len(call), random.uniform(0.5, 2)) * 10 ** random.uniform(-2.5, -0.3)
        calls.append((call + call.std() * outdoors).astype(np.float32))
    return calls
