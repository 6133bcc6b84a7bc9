"""Live audio for a stream: a microphone, or a pipe."""

import io
import logging
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewsound.annotations import Event
from fewsound.detection.stream import Stream
from fewsound.errors import AudioError, require_extra

_BLOCKS_PER_S = 50
_READ_BYTES = 1 << 16
_MAX_HEADER_BYTES = 1 << 24
_OTHER_FORMATS = (
    b"fLaC",
    b"OggS",
    b"ID3\x03",
    b"ID3\x04",
    b"\x1a\x45\xdf\xa3",
    b"FORM",
    b"caff",
    b"RF64",
    b"RIFX",
)
_EXTENSIBLE = 0xFFFE
_WAV_TYPES = {(1, 8): "u1", (1, 16): "<i2", (1, 24): "V3", (1, 32): "<i4", (3, 32): "<f4", (3, 64): "<f8"}
_ADVICE = "pipe WAV or raw 16-bit samples, as from: ffmpeg -i INPUT -f wav -"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """`blocks` are [samples, channels]."""

    name: str
    rate: int
    blocks: Iterator[NDArray[Any]]


def events_from(source: Source, stream: Stream) -> Iterator[Event]:
    for block in source.blocks:
        yield from stream.feed(block)
    yield from stream.flush()


def microphone(device: str | None, rate: int | None) -> Source:
    """`device` is a number or part of a name. Recording starts when the first block is asked for."""
    require_extra("listen", "sounddevice")
    try:
        import sounddevice
    except OSError as error:
        raise AudioError("the microphone needs the PortAudio library (on Debian: libportaudio2)") from error
    chosen = int(device) if device and device.isdecimal() else device
    advice = "`python -m sounddevice` lists the devices, and `fewsound listen MODEL -` reads a pipe"

    def blocks(rate: int) -> Iterator[NDArray[Any]]:
        try:
            with sounddevice.InputStream(rate, device=chosen, channels=1, dtype="float32") as opened:
                while True:
                    block, overflowed = opened.read(rate // _BLOCKS_PER_S)
                    if overflowed:
                        log.warning(
                            "some audio was lost because the computer fell behind; try --encoder fast"
                        )
                    yield block
        except sounddevice.PortAudioError as error:
            raise AudioError(f"the microphone failed ({error}); {advice}") from error

    try:
        found = sounddevice.query_devices(chosen, "input")
    except (sounddevice.PortAudioError, ValueError) as error:
        raise AudioError(f"found no microphone ({error}); {advice}") from error
    rate = rate or round(found["default_samplerate"])
    return Source(found["name"], rate, blocks(rate))


def pipe(file: io.BufferedIOBase, rate: int | None, channels: int = 1) -> Source:
    """WAV, or raw little-endian 16-bit samples at `rate`.

    The decoder is not used: it gathers seconds of audio before it gives any.
    """
    start, kind = file.read(12), "<i2"
    if start[:4] == b"RIFF":
        start, (kind, channels, rate) = b"", _wav_format(file)
    elif start.startswith(_OTHER_FORMATS) or start[4:8] == b"ftyp":
        raise AudioError(f"standard input: this format cannot be read live; {_ADVICE}")
    elif not start:
        raise AudioError("standard input: it holds no audio")
    elif rate is None:
        log.info("reading raw 16-bit samples at 16000 Hz; --rate says otherwise")
    return Source("standard input", rate or 16000, _samples(file, start, np.dtype(kind), channels))


def _wav_format(file: io.BufferedIOBase) -> tuple[str, int, int]:
    """Read up to the samples. The lengths in a live WAV's header mean nothing."""
    try:
        form = b""
        while (head := struct.unpack("<4sI", file.read(8)))[0] != b"data":
            body = file.read(min(head[1] + head[1] % 2, _MAX_HEADER_BYTES))
            form = body if head[0] == b"fmt " else form
        tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", form)
        tag = struct.unpack_from("<H", form, 24)[0] if tag == _EXTENSIBLE else tag
        return _WAV_TYPES[tag, bits], max(channels, 1), rate
    except (struct.error, KeyError) as error:
        raise AudioError(f"standard input: this WAV is damaged or compressed; {_ADVICE}") from error


def _samples(
    file: io.BufferedIOBase, held: bytes, kind: np.dtype[Any], channels: int
) -> Iterator[NDArray[Any]]:
    while data := file.read1(_READ_BYTES):
        held += data
        whole = len(held) - len(held) % (kind.itemsize * channels)
        if kind.itemsize == 3:  # keep the upper two bytes
            block = np.frombuffer(held[:whole], [("low", "u1"), ("high", "<i2")])["high"]
        else:
            block = np.frombuffer(held[:whole], kind)
        held = held[whole:]
        yield block.reshape(-1, channels)
