"""A sound as a picture. The time it takes is set by the picture's size, however long the sound is."""

import av
import numpy as np
from numpy.typing import NDArray

from fewsound.arrays import Floats
from fewsound.audio import Sound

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
