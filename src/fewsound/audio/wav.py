"""A sound as the bytes of a WAV file, without loss."""

import struct

import numpy as np

from fewsound.audio.sound import Sound

_INTEGER, _FLOAT = 1, 3


def to_wav(sound: Sound) -> bytes:
    """16-bit when that holds the samples exactly, and 32-bit float otherwise."""
    scaled = sound.samples * 32768
    whole = np.clip(scaled, -32768, 32767).astype("<i2")
    kind, pcm = (_INTEGER, whole) if np.array_equal(whole, scaled) else (_FLOAT, sound.samples.astype("<f4"))
    width = pcm.itemsize
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, kind, 1, sound.rate, sound.rate * width, width, 8 * width)
    riff = struct.pack("<4sI4s", b"RIFF", 36 + pcm.nbytes, b"WAVE")
    return b"".join([riff, form, struct.pack("<4sI", b"data", pcm.nbytes), pcm.tobytes()])
