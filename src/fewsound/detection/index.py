"""The windows of a recording, encoded once and kept in the cache for any later search."""

import hashlib
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fewsound.arrays import Floats
from fewsound.detection.chunks import Chunk
from fewsound.detection.foreground import band_power, to_frames
from fewsound.detection.scanning import Scanned, map_chunks
from fewsound.detection.shapes import LADDER, WORD_PAUSE
from fewsound.detection.windows import Lane, Stretches, propose
from fewsound.encoders.protocol import Encoder
from fewsound.errors import AudioError
from fewsound.storage import atomic_write, cache_folder

INDEX_VERSION = 1  # raise it when a change to the windows changes an index
# The same for every query, so that one index serves them all: short sounds, and two-second stretches.
_LANES = (Lane(False, WORD_PAUSE, LADDER[2:9]), Lane(True, WORD_PAUSE, (to_frames(2),), WORD_PAUSE))
_ROWS_AT_ONCE = 8192
_CHECKSUM_BYTES = 4

Rows = NDArray[Any]

log = logging.getLogger(__name__)


class Index:
    """One file for each recording, with a row for each window: its frames, its leak and an int8 vector."""

    def __init__(self, encoder: Encoder, slowdown: int, dimensions: int) -> None:
        self._encoder, self._slowdown = encoder, slowdown
        self._row = np.dtype([("span", "<i8", 2), ("leak", "<f4"), ("vector", "i1", dimensions)])
        self._has_warned = False

    def read(self, paths: Sequence[Path]) -> Iterator[tuple[Path, Iterator[Rows] | AudioError]]:
        """Each recording's rows, in batches. One that is new or has changed is encoded first."""
        files = {path: self._file_of(path) for path in paths}
        missing = [path for path, file in files.items() if not _is_whole(file)]
        work = map_chunks(self._rows_of, missing, _LANES, self._encoder.sample_rate, self._slowdown)
        to_build = set(missing)
        for path, file in files.items():
            with tempfile.TemporaryFile() if path in to_build else file.open("rb") as rows:
                try:
                    if path in to_build:
                        _write_rows(work, rows)
                        self._keep(rows, file)
                except AudioError as error:
                    yield path, error
                else:
                    yield path, self._batches(rows)

    def _file_of(self, path: Path) -> Path:
        """The folder stands for the recording, and the file for its present contents."""
        stamp = "missing"
        with suppress(OSError):
            status = path.stat()
            stamp = f"{INDEX_VERSION}-{status.st_size}-{status.st_mtime_ns}"
        name = f"{self._encoder.identity} {self._slowdown} ".encode() + os.fsencode(os.path.realpath(path))
        return cache_folder() / "search" / hashlib.sha256(name).hexdigest()[:32] / stamp

    def _keep(self, rows: IO[bytes], file: Path) -> None:
        rows.seek(0)
        try:
            with atomic_write(file) as kept:
                shutil.copyfileobj(rows, kept)
            for old in set(file.parent.glob("[!.]*")) - {file}:
                old.unlink(missing_ok=True)
        except OSError as error:
            if not self._has_warned:
                log.warning(
                    "cannot write to %s (%s), so the next search encodes the recordings again; set "
                    "FEWSOUND_CACHE to a folder with room",
                    cache_folder(),
                    error.strerror,
                )
            self._has_warned = True

    def _batches(self, rows: IO[bytes]) -> Iterator[Rows]:
        rows.seek(_CHECKSUM_BYTES)
        while data := rows.read(_ROWS_AT_ONCE * self._row.itemsize):
            yield np.frombuffer(data, self._row)

    def _rows_of(self, chunk: Chunk) -> bytes:
        power, parts = band_power(chunk.samples, self._encoder.sample_rate), []
        for lane in _LANES:
            foreground = lane.foreground(power)
            windows = propose(
                foreground, lane, chunk.first - chunk.origin, chunk.last - chunk.origin, chunk.origin
            )
            rows = np.zeros(len(windows.spans), self._row)
            rows["span"], rows["leak"] = windows.spans + chunk.origin, windows.leak
            for group, vectors in Stretches(self._encoder, chunk.samples, foreground).pooled(windows.spans):
                rows["vector"][group] = _quantised(vectors)
            parts.append(rows.tobytes())
        return b"".join(parts)


def _quantised(vectors: Floats) -> Floats:
    return np.asarray(
        np.round(vectors * (127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)))
    )


def _write_rows(work: Iterator[bytes | Scanned], rows: IO[bytes]) -> None:
    """Take one recording's worth of `work`, and put its checksum before it."""
    rows.write(bytes(_CHECKSUM_BYTES))
    while isinstance(found := next(work), bytes):
        rows.write(found)
    if found.error:
        raise found.error
    checksum = _checksum(rows)
    rows.seek(0)
    rows.write(checksum)


def _is_whole(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as rows:
        return rows.read(_CHECKSUM_BYTES) == _checksum(rows)
    return False


def _checksum(rows: IO[bytes]) -> bytes:
    rows.seek(_CHECKSUM_BYTES)
    value = 1  # not 0, which a file of zeros would match
    while data := rows.read(1 << 20):
        value = zlib.crc32(data, value)
    return value.to_bytes(_CHECKSUM_BYTES, "little")
