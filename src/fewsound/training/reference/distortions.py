"""What rooms, microphones and noise do to a clip. All at 16 kHz."""

import numpy as np
import soxr

from fewsound.arrays import Floats
from fewsound.encoders.generated import noise
from fewsound.encoders.whisper.recipe import RATE_HZ

_ROOM_SAMPLES = RATE_HZ // 2


def add_noise(samples: Floats, added: Floats, snr_db: float) -> Floats:
    gain = samples.std() / max(float(added.std()), 1e-9) * 10 ** (-snr_db / 20)
    return np.asarray(samples + gain * added, np.float32)


def reverberate(samples: Floats, random: np.random.Generator, decay_s: float, echo_db: float) -> Floats:
    """`decay_s` is the time to fall 60 dB; `echo_db` is the echoes' energy against the direct sound's."""
    response = random.standard_normal(_ROOM_SAMPLES) * 10 ** (
        -3 * np.arange(_ROOM_SAMPLES) / RATE_HZ / decay_s
    )
    response *= 10 ** (echo_db / 20) / np.linalg.norm(response)
    response[0] += 1
    size = 1 << (len(samples) + _ROOM_SAMPLES).bit_length()
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)].astype(
        np.float32
    )


def through_telephone(samples: Floats) -> Floats:
    return np.asarray(soxr.resample(soxr.resample(samples, RATE_HZ, 8000), 8000, RATE_HZ))


def change_speed(samples: Floats, factor: float) -> Floats:
    return np.asarray(soxr.resample(samples, RATE_HZ * factor, RATE_HZ))


def recorded_elsewhere(samples: Floats, random: np.random.Generator) -> Floats:
    """The same kind of sound from another source, room and microphone."""
    if random.random() < 0.7:
        samples = change_speed(samples, np.exp(random.uniform(-0.15, 0.15)))
    samples = excerpt(samples, random, int(random.uniform(1.2, 3) * RATE_HZ))
    samples = np.pad(samples, (int(random.integers(RATE_HZ // 4)), 0))
    if random.random() < 0.4:
        samples = reverberate(samples, random, random.uniform(0.15, 0.8), random.uniform(-10, 5))
    samples = _colour(samples, random)
    if random.random() < 0.6:
        samples = add_noise(samples, noise(random, len(samples), random.uniform(0, 2)), random.uniform(3, 30))
    return through_telephone(samples) if random.random() < 0.2 else samples


def excerpt(samples: Floats, random: np.random.Generator, length: int) -> Floats:
    """At most `length` samples around a loud moment."""
    if len(samples) <= length:
        return samples
    energy = np.cumsum(samples.astype(np.float64) ** 2)
    moment = np.searchsorted(energy, random.random() * energy[-1])
    start = int(np.clip(moment - random.uniform(0.1, 0.7) * length, 0, len(samples) - length))
    return samples[start : start + length]


def _colour(samples: Floats, random: np.random.Generator) -> Floats:
    size = 1 << len(samples).bit_length()
    octaves = np.log2(np.fft.rfftfreq(size, 1 / RATE_HZ) + 100)
    gain_db = np.interp(octaves, np.linspace(octaves[0], octaves[-1], 7), random.normal(0, 4, 7))
    return np.fft.irfft(np.fft.rfft(samples, size) * 10 ** (gain_db / 20))[: len(samples)].astype(np.float32)
