"""WAV files as field recorders write them."""

import struct

import numpy as np

from fewsound.audio.sound import wav_header


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def write_recording(path, *channels, rate=16000, guano=None, comment=None):
    """As an AudioMoth does it: the comment comes before the samples, and GUANO after them."""
    pcm = np.rint(np.clip(np.stack(channels, axis=1), -1, 1) * 32767).astype("<i2").tobytes()
    body = wav_header(rate, len(channels))[8:36]
    if comment:
        body += chunk(b"LIST", b"INFO" + chunk(b"ICMT", comment.encode().ljust(384, b"\0")))
    body += chunk(b"data", pcm)
    if guano:
        body += chunk(b"guan", f"GUANO|Version: 1.0\n{guano}\n".encode())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(chunk(b"RIFF", body))
    return path
