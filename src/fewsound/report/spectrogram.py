"""A sound as a picture. The time it takes is set by the picture's size, however long the sound is."""

import av
import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound

_FRAMES_A_COLUMN = 8
_RANGE_DB = 70.0
_LEAST_RANGE_DB = 35.0  # so that steady noise stays dark
_STOPS = np.array(
    [[17, 16, 38], [52, 30, 104], [138, 44, 132], [226, 84, 92], [252, 168, 88], [255, 244, 190]]
)
_SHADES = np.linspace(0, len(_STOPS) - 1, 256)
_PALETTE = np.stack(
    [np.full(256, 255), *(np.interp(_SHADES, range(len(_STOPS)), channel) for channel in _STOPS.T)], axis=1
).astype(np.uint8)


def spectrogram_png(sound: Sound, top_hz: float, width: int = 192, height: int = 96) -> bytes:
    """Frequency rises to `top_hz` on a mel-like scale. Brightness is relative to the loudest moment."""
    decibels = 10 * np.log10(_band_powers(sound, top_hz, width, height) + 1e-12)
    floor = max(np.percentile(decibels, 30), decibels.max() - _RANGE_DB)
    levels = np.clip((decibels - floor) / max(decibels.max() - floor, _LEAST_RANGE_DB), 0, 1)
    pixels = np.ascontiguousarray((255 * levels.T[::-1]).astype(np.uint8))
    frame = av.VideoFrame.from_ndarray((pixels, _PALETTE), format="pal8")  # type: ignore[arg-type]
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "pal8"
    return b"".join(bytes(packet) for packet in [*encoder.encode(frame), *encoder.encode(None)])


def _band_powers(sound: Sound, top_hz: float, width: int, height: int) -> Floats:
    """[width, height]. A column that covers a long stretch shows the loudest of a few frames from it."""
    size = max(16, 1 << round(np.log2(256 * sound.rate / top_hz)))
    samples = (
        sound.samples if len(sound.samples) >= size else np.pad(sound.samples, (0, size - len(sound.samples)))
    )
    frames_each = int(np.clip(2 * len(samples) / (size * width), 1, _FRAMES_A_COLUMN))
    centres = (np.arange(width * frames_each) + 0.5) * len(samples) / (width * frames_each)
    starts = np.clip(centres.astype(np.int64) - size // 2, 0, len(samples) - size)
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[starts]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(size).astype(np.float32)
    power = (np.abs(np.fft.rfft(frames)) ** 2).reshape(width, frames_each, -1).max(axis=1)
    knee_hz = top_hz / 10
    edges_hz = np.geomspace(knee_hz, top_hz + knee_hz, height + 1) - knee_hz
    bins = (edges_hz * size / sound.rate).astype(np.intp)
    power = np.pad(power, [(0, 0), (0, max(0, bins[-1] + 1 - power.shape[1]))])  # above the sound's own band
    return np.asarray(np.maximum.reduceat(power, bins, axis=1)[:, :-1])
