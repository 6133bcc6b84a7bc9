"""Where fewsound keeps things, and how it writes them without risking what is there."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """The folder for whatever can be rebuilt. It may not exist yet."""
    return Path(os.environ.get("FEWSOUND_CACHE") or user_cache_path("fewsound")).expanduser()


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once it is whole and on disk."""
    target = Path(path).resolve()  # write through a link, not over it
    draft = target.with_name(f"{_draft_prefix(target)}{os.urandom(4).hex()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename, error.filename2 = str(path), None  # the draft's name means nothing to the user
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_stale_drafts(path: Path) -> None:
    """Delete what killed writers of `path` left. Call it only while holding a lock against live ones."""
    for draft in path.parent.glob(f"{_draft_prefix(path)}*.part"):
        with suppress(OSError):
            draft.unlink()


def _draft_prefix(target: Path) -> str:
    return f".fewsound-{zlib.crc32(os.fsencode(target.name)):08x}-"
