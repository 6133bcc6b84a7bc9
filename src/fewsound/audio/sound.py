"""Sound in memory: mono float32 samples at a known rate."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from fewsound.arrays import Floats
from fewsound.errors import AudioError

MIN_RATE_HZ = 100
MAX_RATE_HZ = 1_000_000
SILENT_SPAN = 3 / 32768  # no more than the dither on a 16-bit recording of nothing
_CANCELLED_POWER = 0.01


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


def checked_rate(rate: float, name: str) -> int:
    if not MIN_RATE_HZ <= rate <= MAX_RATE_HZ:
        raise AudioError(f"{name}: a sample rate of {rate} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz")
    return round(rate)


def to_mono(channels: NDArray[Any], name: str) -> Floats:
    """Mix [channels, samples] of any PCM type down to float32, where full scale is 1."""
    samples: Floats = channels.astype(np.float32, order="C")
    if channels.dtype.kind in "iu":
        samples *= 2.0 ** (1 - 8 * channels.dtype.itemsize)
        if channels.dtype.kind == "u":
            samples -= 1
    elif not np.isfinite(samples).all():
        raise AudioError(f"{name}: some samples are NaN or infinite")
    mixed: Floats = samples[0]
    if len(samples) > 1:
        mixed = samples.mean(axis=0)
        powers = np.einsum("cn,cn->c", samples, samples)
        # Channels wired in opposite phase cancel, so take one of them.
        if np.einsum("n,n->", mixed, mixed) * len(samples) ** 2 < _CANCELLED_POWER * powers.max():
            mixed = samples[powers.argmax()]
    return mixed
