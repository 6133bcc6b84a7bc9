"""A sound as the bytes of a WAV file, without loss."""

import struct

import numpy as np

from fewsound.audio.sound import Sound

_INTEGER, _FLOAT = 1, 3
_UNKNOWN = 0xFFFFFFFF


def to_wav(sound: Sound) -> bytes:
    """16-bit when that holds the samples exactly, and 32-bit float otherwise."""
    scaled = sound.samples * 32768
    whole = np.clip(scaled, -32768, 32767).astype("<i2")
    kind, pcm = (_INTEGER, whole) if np.array_equal(whole, scaled) else (_FLOAT, sound.samples.astype("<f4"))
    return wav_header(sound.rate, 1, kind, pcm.itemsize, pcm.nbytes) + pcm.tobytes()


def wav_header(rate: int, channels: int, kind: int = _INTEGER, width: int = 2, size: int = _UNKNOWN) -> bytes:
    """For `size` bytes of samples, each `width` bytes wide."""
    frame = channels * width
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, kind, channels, rate, rate * frame, frame, 8 * width)
    riff = struct.pack("<4sI4s", b"RIFF", min(36 + size, _UNKNOWN), b"WAVE")
    return riff + form + struct.pack("<4sI", b"data", size)
