"""Vectors on disk, keyed by audio content and encoder identity. Losing it only costs time."""

import hashlib
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound
from fewsound.errors import FewsoundError
from fewsound.files import cache_folder

DEFAULT_LIMIT_MB = 1024
_BYTES_A_WRITE = 1 << 20
_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, checksum INTEGER, vector BLOB);
"""


def content_key(identity: str, sound: Sound) -> bytes:
    digest = hashlib.sha256(f"{identity} {sound.rate} ".encode())
    digest.update(np.ascontiguousarray(sound.samples).data)
    return digest.digest()


class VectorCache:
    """Use it in a `with` block, from any threads. Past `FEWSOUND_CACHE_MB` the oldest entries go.

    SQLite keeps it whole across processes and kills, and a checksum on each row covers a power cut. If the
    file cannot be used, nothing is cached; if it is corrupt, the next run starts a new one.
    """

    def __init__(self, enabled: bool = True) -> None:
        setting = os.environ.get("FEWSOUND_CACHE_MB") or str(DEFAULT_LIMIT_MB)
        if not setting.isdecimal():
            raise FewsoundError(f"FEWSOUND_CACHE_MB must be a whole number, not {setting!r}")
        self._limit_bytes = int(setting) << 20
        self._lock = threading.Lock()
        self._waiting: dict[bytes, bytes] = {}
        self._waiting_bytes = 0
        self._database: sqlite3.Connection | None = None
        if enabled and self._limit_bytes:
            self._path = cache_folder() / "vectors.sqlite"
            with self._guarded():
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._database = sqlite3.connect(self._path, timeout=5, check_same_thread=False)
                self._database.executescript(_SCHEMA)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._guarded():
            self._write()
            self._close()

    def get(self, key: bytes) -> Floats | None:
        """The flat float32 array that was put under `key`."""
        with self._guarded():
            if self._database:
                query = "SELECT checksum, vector FROM vectors WHERE key = ?"
                for checksum, vector in self._database.execute(query, (key,)).fetchall():
                    if isinstance(vector, bytes) and checksum == zlib.crc32(key + vector):
                        return np.frombuffer(vector, "<f4")
        return None

    def put(self, key: bytes, vector: Floats) -> None:
        with self._guarded():
            if self._database:
                self._waiting[key] = vector.astype("<f4", copy=False).tobytes()
                self._waiting_bytes += vector.nbytes
                if self._waiting_bytes >= _BYTES_A_WRITE:
                    self._write()

    def _write(self) -> None:
        rows = [(key, zlib.crc32(key + vector), vector) for key, vector in self._waiting.items()]
        self._waiting, self._waiting_bytes = {}, 0
        if not rows or not (database := self._database):
            return
        with database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            used = (
                "SELECT (page_count - freelist_count) * page_size "
                "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
            while database.execute(used).fetchone()[0] > self._limit_bytes:
                oldest = "SELECT rowid FROM vectors ORDER BY rowid LIMIT 16"
                if not database.execute(f"DELETE FROM vectors WHERE rowid IN ({oldest})").rowcount:
                    break

    def _close(self) -> None:
        database, self._database = self._database, None
        if database:
            database.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
                with suppress(sqlite3.Error, OSError):
                    self._close()
                    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                        for ending in ("", "-wal", "-shm"):
                            Path(f"{self._path}{ending}").unlink(missing_ok=True)
