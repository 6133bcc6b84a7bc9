"""Where the samples of a WAV, RF64, W64, AIFF or CAF really lie.

A recorder that lost power, a pipe and a file past 4 GiB all leave a wrong size in the header. So the size is
believed only if the end of the file, or another chunk, comes where it says.
"""

import re
import struct
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from fewsound.audio.inputs import ENDLESS, Input

_MAX_CHUNK_BYTES = 1 << 24  # of anything but samples
_TAIL_BYTES = 1 << 18
_PADDING_BYTES = 4096
_STUB_BYTES = 3072
_NAME = re.compile(rb"[A-Za-z_(][\w )]{3}")
_TAGS = (b"LIST", b"guan", b"id3 ", b"ID3", b"TAG", b"APETAGEX")  # even if cut short, or not in a chunk
_INTEGER = 1


@dataclass(frozen=True)
class _Form:
    """How a family lays out its chunks: each is a name, a size and a body."""

    first_chunk: int
    order: Literal["little", "big"]
    samples_name: bytes = b"data"
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    lead_bytes: int = 0  # in the samples' chunk, before them
    counted_bytes: int = 0  # of the name and size, in the size

    @property
    def head_bytes(self) -> int:
        return self.name_bytes + self.size_bytes

    def aligned(self, offset: int) -> int:
        return offset + -offset % self.alignment


_WAV, _AIFF = _Form(12, "little"), _Form(12, "big", b"SSND", lead_bytes=8)
_FORMS = {
    **dict.fromkeys([b"RIFFWAVE", b"RF64WAVE", b"BW64WAVE"], _WAV),
    **dict.fromkeys([b"FORMAIFF", b"FORMAIFC"], _AIFF),
    b"RIFXWAVE": _Form(12, "big"),
    b"riff\xa5\xd6\x28\xdb": _Form(40, "little", name_bytes=16, size_bytes=8, alignment=8, counted_bytes=24),
    b"caffdesc": _Form(8, "big", size_bytes=8, alignment=1, lead_bytes=4),
}


def is_placeholder(size: int) -> bool:
    """What writers put when they cannot come back: about 2 or 4 GiB, or the most that 64 bits hold."""
    return 0x7F000000 <= size <= 0x80010000 or 0xFFFF0000 <= size <= 0xFFFFFFFF or size >= 1 << 62


class Header:
    """The samples are the bytes from `start` to `stop`. A pipe's `stop` holds only if `ends_at` says so."""

    @classmethod
    def read(cls, source: Input, origin: int = 0) -> Self | None:
        """None if this is another format, or is too damaged to hold samples."""
        magic = source.at(origin, 12)
        if form := _FORMS.get(magic[:4] + magic[8:]):
            header = cls(source, form, origin)
            if form.samples_name in header._chunks:
                return header._measured()
        return None

    def __init__(self, source: Input, form: _Form, origin: int) -> None:
        self._source, self._form, self._origin = source, form, origin
        self._chunks: dict[bytes, tuple[int, int]] = {}  # each body's place and size
        self._walk(origin + form.first_chunk)

    def _measured(self) -> Self:
        form, source = self._form, self._source
        body, size = self._chunks[form.samples_name]
        self._size_at, self._size_bytes = body - form.size_bytes, form.size_bytes
        if b"ds64" in self._chunks:
            self._size_at, self._size_bytes = self._chunks[b"ds64"][0] + 8, 8
            size = self._number(self._size_at, 8)
        self.start = body + form.lead_bytes + (self._number(body, 4) if form is _AIFF else 0)
        self.start = min(self.start, body + _MAX_CHUNK_BYTES)
        self.stop = max(body + size, self.start)
        self.is_truncated = self.stop > source.size and not is_placeholder(size)
        if source.size == ENDLESS and is_placeholder(size):
            self.stop = ENDLESS
        self.is_honest = source.size != ENDLESS and body + size >= self.start and self.ends_at(self.stop)
        if source.size != ENDLESS:
            self.stop = self.stop if self.is_honest else self._last_chunks()
            self._walk(self._next_chunk(self.stop) or source.size)
        self.format = self._body(b"fmt ").ljust(16, b"\0")
        tag, channels, _, _, frame_bytes, bits = struct.unpack_from(
            "<HHIIHH" if form.order == "little" else ">HHIIHH", self.format
        )
        # As arecord writes S24_LE. FFmpeg would take these for floats.
        self.is_24_in_32 = (tag, bits, frame_bytes) == (_INTEGER, 24, 4 * channels)
        return self

    @property
    def guano(self) -> dict[str, str]:
        """The fields that bat detectors write."""
        lines = (line.partition(":") for line in self._body(b"guan").decode(errors="replace").split("\n"))
        return {key.strip(): value.strip("\0 \t\r") for key, colon, value in lines if colon}

    def ends_at(self, offset: int) -> bool:
        """Whether what comes there is anything but more samples."""
        if (left := self._source.size - offset) < self._form.head_bytes:
            return left >= 0
        is_padding = left <= _PADDING_BYTES and not self._source.at(offset, left).strip(b"\0")
        return is_padding or self._next_chunk(offset) is not None

    def next_header(self) -> "Header | None":
        """That of a file which was joined to the end of this one."""
        offset = self._next_chunk(self.stop) or self.stop
        while not (header := Header.read(self._source, offset)):
            if not (head := self._head(offset)) or not self._fits(offset, *head):
                return None
            offset = self._form.aligned(offset + self._form.head_bytes + head[1])
        return header

    def stub(self) -> bytes:
        """A short file with the same header and true sizes, from which FFmpeg can tell the codec."""
        form, stub = self._form, bytearray(self._source.at(0, self.start) + bytes(_STUB_BYTES))

        def put(offset: int, count: int, number: int) -> None:
            stub[offset : offset + count] = number.to_bytes(count, form.order)

        put(
            self._size_at,
            self._size_bytes,
            len(stub) - self._chunks[form.samples_name][0] + form.counted_bytes,
        )
        if form is _AIFF:
            put(4, 4, len(stub) - 8)
        if self.is_24_in_32:
            put(self._chunks[b"fmt "][0] + 14, 2, 32)
        return bytes(stub)

    def _number(self, offset: int, count: int) -> int:
        return int.from_bytes(self._source.at(offset, count), self._form.order)

    def _body(self, name: bytes) -> bytes:
        return self._source.at(*self._chunks[name]) if name in self._chunks else b""

    def _head(self, offset: int) -> tuple[bytes, int] | None:
        """A chunk's name and the size of its body."""
        form = self._form
        if len(head := self._source.at(offset, form.head_bytes)) < form.head_bytes:
            return None
        return head[:4], int.from_bytes(head[form.name_bytes :], form.order) - form.counted_bytes

    def _fits(self, offset: int, name: bytes, size: int) -> bool:
        is_named = self._form.name_bytes > 4 or bool(_NAME.fullmatch(name))  # W64's names are GUIDs
        return is_named and 0 <= size <= min(
            _MAX_CHUNK_BYTES, self._source.size - offset - self._form.head_bytes
        )

    def _next_chunk(self, stop: int) -> int | None:
        for offset in (self._form.aligned(stop), stop):  # not every writer pads
            if (head := self._head(offset)) and (
                self._fits(offset, *head) or self._source.at(offset, 8).startswith((*_TAGS, b"RIFF"))
            ):
                return offset
        return None

    def _walk(self, offset: int) -> None:
        """Note the chunks from there, up to the samples or to what is no chunk."""
        form, limit = self._form, offset + _MAX_CHUNK_BYTES
        while offset < limit and (head := self._head(offset)):
            name, size = head
            if name != form.samples_name and not self._fits(offset, name, size):
                return
            self._chunks.setdefault(name, (offset + form.head_bytes, size))
            if name == form.samples_name:
                return
            offset += form.head_bytes + size
            offset += -(offset - self._origin) % form.alignment

    def _last_chunks(self) -> int:
        """Where a run of chunks begins that ends exactly with the file, or else the file's end."""
        form, stop = self._form, self._source.size
        first = max(self.start, stop - _TAIL_BYTES)
        tail = self._source.at(first, stop - first) if first < stop else b""
        if (count := len(tail) - form.head_bytes + 1) > 0:
            dtype = np.dtype(f"u{form.size_bytes}").newbyteorder(form.order)
            sizes = np.ndarray(count, dtype, tail, form.name_bytes, (1,))
            ends = first + np.arange(count) + sizes.astype(np.int64) + form.head_bytes - form.counted_bytes
            while True:
                offsets = (first + np.flatnonzero((ends <= stop) & (ends > stop - form.alignment))).tolist()
                if not (
                    named := [each for each in offsets if each < stop and self._next_chunk(each) == each]
                ):
                    break
                stop = named[0]
        return max(stop, self.start)
