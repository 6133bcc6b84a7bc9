"""Clips in forms that a browser can show and play."""

import numpy as np

from fewsound.audio import Sound, to_wav
from fewsound.audio.sound import in_context
from fewsound.classifier import Example
from fewsound.report.spectrogram import Range, close_up_png, spectrogram_png

ULTRASOUND_HZ = 18_000

_PLAYABLE_HZ = (8000, 48000)
_USUAL_SLOWDOWN = 10  # that of bat detectors
_AUDIBLE_S = 0.3  # any less is heard as a click
_PLAYED_PEAK, _MOST_GAIN = 0.5, 100


def playable_wav(sound: Sound) -> bytes:
    """16-bit, at a rate that every browser plays."""
    sound = sound.at_rate(int(np.clip(sound.rate, *_PLAYABLE_HZ)))
    scaled = sound.samples / max(1, np.abs(sound.samples).max(initial=0))
    return to_wav(Sound(np.rint(scaled * 32767) / 32768, sound.rate))


def band_wav(sound: Sound, span: Range, band_hz: Range, slowdown: int = 1) -> bytes:
    """Only that stretch and band, slowed down, and made louder if it is faint."""
    first, last = (round(time * sound.rate) for time in span)
    rate = int(np.clip(sound.rate / slowdown, *_PLAYABLE_HZ))
    samples = Sound(sound.samples[first:last], sound.rate).at_rate(rate * slowdown).samples
    size = 1 << len(samples).bit_length()
    hz, (low, high) = np.fft.rfftfreq(size, 1 / (rate * slowdown)), band_hz
    slope_hz = (high - low) / 20  # a sheer edge would ring
    gains = np.interp(hz, [low - slope_hz, low, high, high + slope_hz], [0, 1, 1, 0]) * (hz > 0)
    samples = np.fft.irfft(np.fft.rfft(samples, size) * gains.astype(np.float32), size)[: len(samples)]
    gain = max(1, _PLAYED_PEAK / max(np.abs(samples).max(initial=0), _PLAYED_PEAK / _MOST_GAIN))
    return playable_wav(Sound(gain * samples, rate))


def slowdown_at(hz: float) -> int:
    return _USUAL_SLOWDOWN if hz > ULTRASOUND_HZ else 1


def slowdown_for_ears(example: Example) -> int:
    around = example.surroundings
    hz = ((around.low_hz or 0) + around.high_hz) / 2 if around and around.high_hz else example.high_reach_hz
    return slowdown_at(hz)


def example_wav(example: Example, most_s: float = np.inf) -> bytes:
    """Ultrasound is slowed down, and a brief mark is played with some of its surroundings."""
    (sound, start, end), slowdown = in_context(example.excerpt()), slowdown_for_ears(example)
    margin_s = max(_AUDIBLE_S / slowdown - example.seconds, 0) / 2
    first, last = max(start - margin_s, 0), min(end + margin_s, start + most_s / slowdown)
    samples = sound.samples[round(first * sound.rate) : round(last * sound.rate)]
    return playable_wav(Sound(samples, round(sound.rate / slowdown)))


def example_png(example: Example, top_hz: float, width: int = 192, height: int = 96) -> bytes:
    """A mark with a band is shown around that band, and any other clip up to `top_hz`."""
    if not (around := example.surroundings) or not around.high_hz:
        return spectrogram_png(example.sound(), top_hz, width, height)
    sound, start, end = in_context(example.excerpt())
    span = max(start - example.seconds / 2, 0), min(end + example.seconds / 2, sound.seconds)
    return close_up_png(sound, span, (0.7 * (around.low_hz or 0), 1.3 * around.high_hz), width, height)
