"""Bytes on disk by key, up to a limit. Losing any of them only costs time."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from fewsound.errors import FewsoundError

DEFAULT_LIMIT_MB = 1024
_BLOCK_BYTES = 4096  # the least that a file takes on disk
_CHECKSUM_BYTES = 4
_KEPT_SHARE = 0.9  # of the limit after a trim, so that trims are rare


def cache_folder() -> Path:
    """The folder for whatever can be rebuilt. It may not exist yet."""
    return Path(os.environ.get("FEWSOUND_CACHE") or user_cache_path("fewsound")).expanduser()


def cache_key(*parts: str | int | float | bytes | memoryview) -> str:
    """A key for whatever `parts` determine. Name the kind of entry and its version in the first."""
    digest = hashlib.sha256()
    for part in parts:
        data = memoryview(part if isinstance(part, bytes | memoryview) else repr(part).encode())
        digest.update(data.nbytes.to_bytes(8))
        digest.update(data)
    return digest.hexdigest()[:32]


class Cache:
    """One file for each key, for any number of threads and processes. The least recently used go first.

    An entry starts with its checksum, so one that is damaged or half written is just missing, and there are
    no drafts or locks. The limit is `FEWSOUND_CACHE_MB`, except in a `section` that is given its own.
    """

    def __init__(self, section: str = "entries", limit_mb: int | None = None) -> None:
        self.folder = cache_folder() / section
        self._limit_blocks = ((_limit_setting() if limit_mb is None else limit_mb) << 20) // _BLOCK_BYTES
        self._tally = self.folder / ".tally"

    def __contains__(self, key: str) -> bool:
        """Whether `get` is likely to succeed. It reads nothing, so it cannot see damage."""
        return bool(self._limit_blocks) and os.access(self.folder / key, os.R_OK)

    def get(self, key: str) -> bytes | None:
        if self._limit_blocks:
            with suppress(OSError), (path := self.folder / key).open("rb", buffering=0) as file:
                checksum, value = file.read(_CHECKSUM_BYTES), file.readall()
                if checksum == _checksum(value):
                    with suppress(OSError):  # a read-only cache still serves
                        os.utime(path)
                    return value
        return None

    def put(self, key: str, value: bytes) -> bool:
        """Returns whether it was kept: it may be past the limit, or the folder may be full or read-only."""
        if (blocks := _blocks(_CHECKSUM_BYTES + len(value))) > self._limit_blocks:
            return False
        try:
            self._make_room(blocks)
            with (self.folder / key).open("wb", buffering=2 * _BLOCK_BYTES) as file:
                file.writelines([_checksum(value), value])
        except OSError:
            with suppress(OSError):
                (self.folder / key).unlink()
            return False
        return True

    def _make_room(self, blocks: int) -> None:
        """The tally has a byte for each block in use: appending needs no lock, and spares a listing."""
        try:
            tally = self._tally.open("ab", buffering=0)
        except FileNotFoundError:
            self.folder.mkdir(parents=True, exist_ok=True)
            tally = self._tally.open("ab", buffering=0)
        with tally:
            tally.write(bytes(blocks))
            if tally.tell() > self._limit_blocks:
                kept_blocks = max(int(_KEPT_SHARE * self._limit_blocks) - blocks, 0)
                tally.truncate(kept_blocks + blocks)
                self._trim(kept_blocks)

    def _trim(self, kept_blocks: int) -> None:
        entries = []
        for entry in os.scandir(self.folder):
            with suppress(FileNotFoundError):  # another process is trimming too
                if entry.name != self._tally.name:
                    entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.name))
        for _, size, name in sorted(entries, reverse=True):
            if (kept_blocks := kept_blocks - _blocks(size)) < 0:
                with suppress(OSError):
                    (self.folder / name).unlink()


def _limit_setting() -> int:
    setting = os.environ.get("FEWSOUND_CACHE_MB") or str(DEFAULT_LIMIT_MB)
    if not setting.isdecimal():
        raise FewsoundError(f"FEWSOUND_CACHE_MB must be a whole number, not {setting!r}")
    return int(setting)


def _blocks(size: int) -> int:
    return -(-size // _BLOCK_BYTES)


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(_CHECKSUM_BYTES, "little")
