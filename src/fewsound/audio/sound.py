"""Sound in memory, as mono float32 samples at a known rate, and as the bytes of a WAV file."""

import struct
from dataclasses import dataclass, field, replace

import numpy as np
import soxr

from fewsound.arrays import Floats
from fewsound.errors import AudioError

MIN_RATE_HZ = 100
MAX_RATE_HZ = 1_000_000
SILENT_SPAN = 3 / 32768  # no more than the dither on a 16-bit recording of nothing

_INTEGER, _FLOAT = 1, 3
_UNKNOWN = 0xFFFFFFFF


@dataclass(frozen=True, eq=False)
class Sound:
    samples: Floats = field(repr=False)
    rate: int
    name: str = "audio"

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def is_silent(self) -> bool:
        return not len(self.samples) or float(np.ptp(self.samples)) <= SILENT_SPAN

    def at_rate(self, rate: int) -> "Sound":
        if rate == self.rate:
            return self
        return replace(self, samples=soxr.resample(self.samples, self.rate, rate), rate=rate)


@dataclass(frozen=True, eq=False, kw_only=True)
class Excerpt(Sound):
    """A stretch of a recording, with the samples on each side of it and the band that was marked, if any."""

    before: Floats = field(repr=False)
    after: Floats = field(repr=False)
    low_hz: float | None = None
    high_hz: float | None = None

    def at_rate(self, rate: int) -> Sound:
        return Sound(self.samples, self.rate, self.name).at_rate(rate)


def in_context(sound: Sound) -> tuple[Sound, float, float]:
    """All that is known of a sound's recording, and the seconds at which the sound starts and ends in it."""
    if not isinstance(sound, Excerpt):
        return sound, 0, sound.seconds
    start = len(sound.before) / sound.rate
    samples = np.concatenate([sound.before, sound.samples, sound.after])
    return Sound(samples, sound.rate, sound.name), start, start + sound.seconds


def checked_rate(rate: float, name: str) -> int:
    if not MIN_RATE_HZ <= rate <= MAX_RATE_HZ:
        raise AudioError(f"{name}: a sample rate of {rate} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz")
    return round(rate)


def to_wav(sound: Sound) -> bytes:
    """16-bit when that holds the samples exactly, and 32-bit float otherwise."""
    scaled = sound.samples * 32768
    whole = np.clip(scaled, -32768, 32767).astype("<i2")
    tag, pcm = (_INTEGER, whole) if np.array_equal(whole, scaled) else (_FLOAT, sound.samples.astype("<f4"))
    return wav_header(sound.rate, 1, tag, pcm.itemsize, pcm.nbytes) + pcm.tobytes()


def wav_header(rate: int, channels: int, tag: int = _INTEGER, width: int = 2, size: int = _UNKNOWN) -> bytes:
    """For `size` bytes of samples, each `width` bytes wide."""
    frame = channels * width
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, tag, channels, rate, rate * frame, frame, 8 * width)
    riff = struct.pack("<4sI4s", b"RIFF", min(36 + size, _UNKNOWN), b"WAVE")
    return riff + form + struct.pack("<4sI", b"data", size)
