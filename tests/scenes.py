"""Generated recordings in which the time of every sound is known."""

from functools import cache

import numpy as np
from sounds import examples

from fewsound import Classifier
from fewsound.audio import Sound
from fewsound.demo import generate
from fewsound.encoders.generated import noise

RATE = 16000
PLAN = (("doorbell", 1.0), ("bird", 4.0), ("knock", 7.0), ("alarm", 10.0), ("bird", 13.0))


@cache
def household():
    """Shared between tests: do not change it."""
    return Classifier.fit(examples(4), "fast")


def hiss(seconds, level=0.01, rate=RATE, seed=0):
    return level * noise(np.random.default_rng(seed), round(seconds * rate), 1)


def place(samples, sound, at_s, rate=RATE):
    start = round(at_s * rate)
    samples[start : start + len(sound)] += sound[: len(samples) - start]
    return samples


def scene(plan=PLAN, seconds=16.0, level=0.01):
    samples = hiss(seconds, level)
    for seed, (name, at_s) in enumerate(plan, 50):
        place(samples, 0.5 * generate(name, seed).samples, at_s)
    return Sound(samples, RATE, "scene")


def timeline(events):
    """Each event's label, and the second in which its sound began."""
    return [(event.label, float(int(event.start + 0.1))) for event in events]


def sweep(high_hz, low_hz, seconds, rate):
    hz = np.geomspace(high_hz, low_hz, round(seconds * rate))
    return (0.3 * np.sin(2 * np.pi * np.cumsum(hz) / rate) * np.hanning(len(hz)) ** 0.25).astype(np.float32)
