"""The bytes of a file or a pipe, read by their place. `at` gives fewer than asked only at the end."""

import io
import sys
from typing import BinaryIO

ENDLESS = sys.maxsize


class File:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size = file, file.seek(0, io.SEEK_END)

    def at(self, offset: int, count: int) -> bytes:
        self.file.seek(min(offset, self.size))
        return self.file.read(count)


class Pipe:
    """Keeps what has been looked at, until it is dropped or read."""

    size = ENDLESS

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file, self._held, self._start = file, b"", 0
        self.interrupt: KeyboardInterrupt | None = None

    def at(self, offset: int, count: int) -> bytes:
        stop = offset + count - self._start
        if stop > len(self._held):
            self._held += self._file.read(stop - len(self._held))
        return self._held[offset - self._start : stop]

    def drop_before(self, offset: int) -> None:
        self._held, self._start = self._held[offset - self._start :], offset

    def prepend(self, header: bytes) -> None:
        self._held = header + self._held

    def read(self, count: int) -> bytes:
        """For FFmpeg: whatever has come. PyAV would swallow a Ctrl-C, so it is kept for the decoder."""
        try:
            data, self._held = self._held[:count], self._held[count:]
            return data or (b"" if self.interrupt else self._file.read1(count))
        except KeyboardInterrupt as interrupt:
            self.interrupt = interrupt
            return b""


Input = File | Pipe
