"""Sound in forms that a browser can play and show. A picture's size sets the time it takes to draw."""

import av
import numpy as np
from numpy.typing import NDArray

from fewsound.arrays import Floats
from fewsound.audio import Sound, to_wav
from fewsound.audio.sound import in_context
from fewsound.classifier import Example

ULTRASOUND_HZ = 18_000

_PLAYABLE_HZ = (8000, 48000)
_USUAL_SLOWDOWN = 10  # that of bat detectors
_AUDIBLE_S = 0.3  # any less is heard as a click
_PLAYED_PEAK, _MOST_GAIN = 0.5, 100

_SAMPLES_A_PICTURE = 1 << 23
_SAMPLES_A_PIXEL = 128
_LONGEST_WINDOW = 1 << 15
_RANGE_DB = 70.0
_LEAST_RANGE_DB = 35.0  # so that steady noise stays dark
_STOPS = np.array(
    [[17, 16, 38], [52, 30, 104], [138, 44, 132], [226, 84, 92], [252, 168, 88], [255, 244, 190]]
)
_SHADES = np.linspace(0, len(_STOPS) - 1, 256)
_PALETTE = np.stack(
    [np.full(256, 255), *(np.interp(_SHADES, range(len(_STOPS)), channel) for channel in _STOPS.T)], axis=1
).astype(np.uint8)

Range = tuple[float, float]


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


def spectrogram_png(sound: Sound, top_hz: float, width: int = 192, height: int = 96) -> bytes:
    """Frequency rises to `top_hz` on a mel-like scale. Brightness is relative to the loudest moment."""
    knee_hz = top_hz / 10
    edges_hz = np.geomspace(knee_hz, top_hz + knee_hz, height + 1) - knee_hz
    return _png(_band_powers(sound, (0, sound.seconds), 256 / top_hz, edges_hz, width))


def close_up_png(sound: Sound, span: Range, band_hz: Range, width: int, height: int) -> bytes:
    """Frequency is linear. The window makes a click and a whistle about as many pixels thick."""
    column_s, row_hz = (span[1] - span[0]) / width, (band_hz[1] - band_hz[0]) / height
    window_s = min(1.5 * np.sqrt(column_s / row_hz), 1 / row_hz)
    return _png(_band_powers(sound, span, window_s, np.linspace(*band_hz, height + 1), width))


def _png(powers: Floats) -> bytes:
    decibels = 10 * np.log10(powers + 1e-12)
    floor = max(np.percentile(decibels, 30), decibels.max() - _RANGE_DB)
    levels = np.clip((decibels - floor) / max(decibels.max() - floor, _LEAST_RANGE_DB), 0, 1)
    pixels = np.ascontiguousarray((255 * levels.T[::-1]).astype(np.uint8))
    frame = av.VideoFrame.from_ndarray((pixels, _PALETTE), format="pal8")
    encoder = av.CodecContext.create("png", "w")
    (encoder.width, encoder.height), encoder.pix_fmt = powers.shape, "pal8"
    return b"".join(bytes(packet) for packet in [*encoder.encode(frame), *encoder.encode(None)])


def _band_powers(
    sound: Sound, span: Range, window_s: float, edges_hz: NDArray[np.float64], width: int
) -> Floats:
    """[width, bands]. A column that covers a long stretch shows the loudest of the frames taken from it."""
    window = int(np.clip(window_s * sound.rate, 16, _LONGEST_WINDOW))
    size = 1 << window.bit_length()
    samples = sound.samples
    if len(samples) < window:
        samples = np.pad(samples, (0, window - len(samples)))
    affordable = min(_SAMPLES_A_PICTURE, _SAMPLES_A_PIXEL * width * len(edges_hz)) // size
    columns = int(np.clip(affordable, 1, width))
    needed = 2 * (span[1] - span[0]) * sound.rate / window
    frames_each = max(1, min(int(np.ceil(needed / columns)), affordable // columns))
    centres = np.interp(np.arange(columns * frames_each) + 0.5, (0, columns * frames_each), span) * sound.rate
    starts = np.clip(centres.astype(np.int64) - window // 2, 0, len(samples) - window)
    frames = np.lib.stride_tricks.sliding_window_view(samples, window)[starts]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(window).astype(np.float32)
    power = (np.abs(np.fft.rfft(frames, size)) ** 2).reshape(columns, frames_each, -1).max(axis=1)
    bins = np.rint(edges_hz * size / sound.rate).astype(np.intp)
    power = np.pad(power, [(0, 0), (0, max(0, bins[-1] + 1 - power.shape[1]))])  # above the sound's own band
    return np.asarray(np.maximum.reduceat(power, bins, axis=1)[np.arange(width) * columns // width, :-1])
