"""Sounds above an encoder's band, such as bats and insects, are slowed down until it can hear them."""

from collections.abc import Iterable, Sequence

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio.sound import Sound
from fewsound.encoders.protocol import Encoder

AUDIBLE_HZ = 7600.0  # what survives resampling to 16 kHz
_FRAME_S = 0.005
_MIN_FRAME_SAMPLES = 64
_MAX_FRAMES = 2000
_HIGH_SHARE = 0.9
_FOREGROUND_SHARE = 0.02
_RUMBLE_HZ, _PEAK, _STEADY_SHARE = 1500, 20, 0.05


def high_reach_hz(sound: Sound) -> float:
    """How high a sound reaches if nearly all of it lies above `AUDIBLE_HZ`, and otherwise 0."""
    size = 1 << int(sound.rate * _FRAME_S).bit_length()
    size = min(size, len(sound.samples))  # a bat's call can be shorter than a frame
    if sound.rate <= 16000 or size < _MIN_FRAME_SAMPLES:
        return 0.0
    frames = sound.samples[: len(sound.samples) // size * size].reshape(-1, size)
    if len(frames) > _MAX_FRAMES:
        frames = frames[np.argsort(np.abs(np.diff(frames, axis=1)).max(axis=1))[-_MAX_FRAMES:]]
    centred = frames - frames.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(centred * np.hanning(size).astype(np.float32))) ** 2
    hz = np.fft.rfftfreq(size, 1 / sound.rate)
    whole = power.sum(axis=0)
    # Wind and traffic can outweigh a call, so also look at what rises above each frequency's steady level.
    foreground = np.maximum(power - 20 * np.median(power, axis=0), 0).sum(axis=0)
    stands_out = foreground[hz > AUDIBLE_HZ].sum() > _FOREGROUND_SHARE * whole[hz > AUDIBLE_HZ].sum()
    if stands_out and (reach_hz := _reach_hz(foreground, hz)):
        return reach_hz
    # An insect's song is as steady as the wind, so it has to be a clear peak over everything but rumble.
    # Flat hiss at a very high rate is mostly high too, and what lies under it is heard well enough.
    high, middle = whole[hz > AUDIBLE_HZ], whole[(hz > _RUMBLE_HZ) & (hz <= AUDIBLE_HZ)]
    is_peak = (
        high.max() > _PEAK * middle.sum() / max(len(middle), 1) and high.sum() > _STEADY_SHARE * whole.sum()
    )
    return _reach_hz(whole * (hz > _RUMBLE_HZ), hz) if is_peak else 0.0


def _reach_hz(spectrum: Floats, hz: Floats) -> float:
    if spectrum[hz > AUDIBLE_HZ].sum() <= _HIGH_SHARE * spectrum.sum():
        return 0.0
    return float(hz[np.searchsorted(np.cumsum(spectrum), 0.95 * spectrum.sum())])


def slowdown_for(reaches_by_class: Iterable[Sequence[float]]) -> int:
    """The least whole factor that brings every class into the band, going by each class's median clip."""
    highest = max((sorted(reaches)[(len(reaches) - 1) // 2] for reaches in reaches_by_class), default=0.0)
    return max(1, int(np.ceil(highest / AUDIBLE_HZ)))


def slowed(encoder: Encoder, slowdown: int) -> Encoder:
    """An encoder that hears every clip `slowdown` times slower."""
    return encoder if slowdown == 1 else _Slowed(encoder, slowdown)


class _Slowed:
    """Samples at a multiple of an encoder's rate sound slower to it by that much."""

    def __init__(self, encoder: Encoder, slowdown: int) -> None:
        self.sample_rate, self.identity = encoder.sample_rate * slowdown, f"{encoder.identity}/{slowdown}"
        self.source, self.views, self.vector = encoder.source, encoder.views, encoder.vector
