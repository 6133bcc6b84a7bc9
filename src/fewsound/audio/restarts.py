"""A program that writes to a pipe can die at any byte, and start again."""

import io
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np

_WAV_START = re.compile(rb"RIFF....WAVE", re.DOTALL)
_WAV_START_BYTES = 12
_CUT_WAV_START = re.compile(rb"R(I(F(F(.{0,4}|.{4}W(AV?)?))?)?)?\Z", re.DOTALL)
_JUDGED_SAMPLES = 320
_ROUGHER = 8  # samples that are read one byte off are up to 256 times as rough
_FEW_VALUES = 8  # a generated square wave has no more, and can be smoother when it is misread

log = logging.getLogger(__name__)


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


def takes(chunks: Iterable[bytes]) -> Iterator[io.BufferedIOBase]:
    """The bytes as files, with a new one at each WAV header. What is left unread of a file is skipped."""
    for _, take in groupby(_numbered(chunks), key=lambda part: part[0]):
        yield as_file(data for _, data in take)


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


def realigned(chunks: Iterable[bytes], channels: int, name: str) -> Iterator[bytes]:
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
