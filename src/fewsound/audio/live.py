"""Live audio: what a source is, and the source that a pipe makes.

A program that writes to a pipe can die at any byte, and start again.
"""

import io
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio.containers import holds_frames
from fewsound.audio.decode import AudioStream
from fewsound.audio.inputs import Pipe
from fewsound.audio.mixing import MAX_CHANNELS
from fewsound.audio.sound import checked_rate, wav_header
from fewsound.errors import AudioError

STALL_S = 3.0  # recorders that write to a pipe can pause for 2 s between blocks
PATIENCE_S = 10.0  # a server that sends nothing for so long is opened again

_RAW_RATE_HZ = 16000
_SNIFFED_BYTES = 4096
_SIGNATURES = (
    *(b"RIFF", b"RIFX", b"RF64", b"BW64", b"riff", b"FORM", b"caff", b".snd", b"NIST"),  # uncompressed
    *(b"fLaC", b"wvpk", b"MAC "),  # lossless
    *(b"OggS", b"ID3\2", b"ID3\3", b"ID3\4", b"#!AM", b"FLV\1", b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75"),
    *(b"G@\x11\x10", b"G@\0\x10", b"\0\0\1\xba"),  # MPEG's transport and program streams
)
_WAV_START = re.compile(rb"RIFF....WAVE", re.DOTALL)
_WAV_START_BYTES = 12
_CUT_WAV_START = re.compile(rb"R(I(F(F(.{0,4}|.{4}W(AV?)?))?)?)?\Z", re.DOTALL)
_JUDGED_SAMPLES = 320
_ROUGHER = 8  # samples that are read one byte off are up to 256 times as rough
_FEW_VALUES = 8  # a generated square wave has no more, and can be smoother when it is misread

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """`blocks` are mono."""

    name: str
    rate: int
    blocks: Iterator[Floats]


class UnreachableError(AudioError):
    """A source is away, and may come back."""


def pipe(
    file: io.BufferedIOBase,
    rate: int | None,
    channels: int = 1,
    name: str = "standard input",
    channel: int | None = None,
) -> Source:
    """Any format that can be read in order, or else raw little-endian 16-bit samples at `rate`."""
    source = Pipe(file)
    if not (start := source.at(0, 8)):
        raise AudioError(f"{name}: it holds no audio")
    if not (
        start.startswith(_SIGNATURES) or start.endswith(b"ftyp") or holds_frames(source.at(0, _SNIFFED_BYTES))
    ):
        if channels > MAX_CHANNELS:
            raise AudioError(f"{name}: {channels} channels are more than the limit of {MAX_CHANNELS}")
        if rate is None:
            log.info("reading raw 16-bit samples at %d Hz; --rate says otherwise", _RAW_RATE_HZ)
        source = Pipe(as_file(_realigned(iter(partial(source.read, _SNIFFED_BYTES), b""), channels, name)))
        source.prepend(wav_header(checked_rate(rate or _RAW_RATE_HZ, name), channels))
    stream = AudioStream(source, name, channel)
    if rate not in (None, stream.rate) or channels not in (1, stream.channels):
        raise AudioError(f"{name}: its header disagrees with --rate or --channels, which are for raw samples")
    return source_of(stream)


def source_of(stream: AudioStream) -> Source:
    def blocks() -> Iterator[Floats]:
        with stream:
            yield from stream.blocks()

    return Source(stream.name, stream.rate, blocks())


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._held = filter(None, chunks), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        held = self._held or next(self._chunks, b"")
        count = min(len(held), len(buffer))
        buffer[:count], self._held = held[:count], held[count:]
        return count


def as_file(chunks: Iterable[bytes]) -> io.BufferedIOBase:
    return io.BufferedReader(_Chunks(chunks))


def split_at_wav_headers(chunks: Iterable[bytes]) -> Iterator[io.BufferedIOBase]:
    """The bytes as files, with a new one at each WAV header. What is left unread of a file is skipped."""
    for _, parts in groupby(_numbered(chunks), key=lambda part: part[0]):
        yield as_file(data for _, data in parts)


def _numbered(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    number, held = 0, b""
    for chunk in chunks:
        data, start = held + chunk, 0
        for header in _WAV_START.finditer(data):
            if header.start() > start:
                yield number, data[start : header.start()]
            number, start = number + 1, header.start()
        cut = _CUT_WAV_START.search(data, max(len(data) - _WAV_START_BYTES, start))
        stop = cut.start() if cut else len(data)
        if stop > start:
            yield number, data[start:stop]
        held = data[stop:]
    if held:
        yield number, held


def _realigned(chunks: Iterable[bytes], channels: int, name: str) -> Iterator[bytes]:
    """Raw 16-bit samples. After half a sample the rest would be noise, so a byte is dropped there."""
    size, held = 2 * channels * _JUDGED_SAMPLES, b""
    for chunk in chunks:
        held += chunk
        while len(held) > 2 * size:
            if _is_one_byte_off(held[size : 2 * size + 1], channels):
                log.warning("%s: it started again in the middle of a sample", name)
                block, held = bytes(2 * size), held[2 * size + 1 :]  # the break is somewhere in these two
            else:
                block, held = held[:size], held[size:]
            yield block
    yield held


def _is_one_byte_off(data: bytes, channels: int) -> bool:
    readings = np.ndarray((2, len(data) // 2), "<i2", data, strides=(1, 2)).astype(np.int32)
    as_read, shifted = np.abs(readings[:, channels:] - readings[:, :-channels]).sum(axis=1).tolist()
    return (
        as_read > _ROUGHER * shifted
        and len(set(data[:-1:2])) > 1  # 8-bit audio that was widened has nothing in its low bytes
        and len(np.unique(readings[0])) > _FEW_VALUES
    )
