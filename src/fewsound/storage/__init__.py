"""What is kept on disk: one atomic write, one bounded cache, one resumable folder."""

from fewsound.storage.cache import Cache, cache_folder, cache_key
from fewsound.storage.folder import ResumableFolder, digest_of
from fewsound.storage.writing import (
    PathLike,
    atomic_write,
    check_replaceable,
    count_as_read,
    kept_if_read,
    locked,
)

__all__ = [
    "Cache",
    "PathLike",
    "ResumableFolder",
    "atomic_write",
    "cache_folder",
    "cache_key",
    "check_replaceable",
    "count_as_read",
    "digest_of",
    "kept_if_read",
    "locked",
]
