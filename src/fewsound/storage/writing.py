"""Replacing a file without risking what is there. Every failure is an `OSError` that names the file."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fewsound.storage.inputs import is_input

PathLike = str | os.PathLike[str]

_WAIT_S = 600
_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once it is whole and on disk, with the same owner and mode."""
    target = Path(os.path.realpath(path))  # write through a link, not over it
    draft = hidden_beside(target, "part")
    with _naming(path):
        check_replaceable(target)
        with locked(draft):
            try:
                draft.unlink(missing_ok=True)  # left by a kill
                with _new_file(draft) as (file, handle):
                    _copy_permissions(target, handle)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                with suppress(OSError):
                    draft.unlink()


def check_replaceable(path: PathLike) -> None:
    """A rename would replace anything: a device, an input, or a file that was made read-only."""
    if is_input(path):
        raise OSError(errno.EEXIST, "it is one of this command's own inputs", str(path))
    with suppress(FileNotFoundError):
        mode = Path(path).stat().st_mode
        if not stat.S_ISREG(mode):
            raise OSError(errno.EINVAL, "not a regular file", str(path))
        if not (mode & 0o222 and os.access(path, os.W_OK)):  # to root, `access` allows everything
            raise OSError(errno.EACCES, "the file is read-only", str(path))


@contextmanager
def locked(path: PathLike, wait_s: float = _WAIT_S) -> Iterator[None]:
    """Take turns at `path`. Raises `BlockingIOError` after `wait_s`; -1 waits for ever."""
    from filelock import FileLock, Timeout

    with _naming(path):
        file = hidden_beside(Path(os.path.realpath(path)), "lock")
        file.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(file, timeout=wait_s, mode=0o666)  # one left by a kill is any user's to take
        try:
            lock.acquire()
        except Timeout as error:
            raise BlockingIOError(errno.EAGAIN, "another program is changing it") from error
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()  # safe while it is held: a waiter sees that it is gone, and starts again
        lock.release()


def hidden_beside(target: Path, suffix: str) -> Path:
    """A hidden name that is short enough, however long the target's is."""
    return target.with_name(f".fewsound-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}.{suffix}")


@contextmanager
def _new_file(path: Path) -> Iterator[tuple[BinaryIO, Path]]:
    """A file and a path to it. On Linux it is nameless until it is whole, so no kill leaves it."""
    try:
        _DESCRIPTORS.stat()
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except (AttributeError, OSError):  # not Linux, or a file system such as NFS
        descriptor = None
    with path.open("xb") if descriptor is None else os.fdopen(descriptor, "wb") as file:
        handle = path if descriptor is None else _DESCRIPTORS / str(descriptor)
        yield file, handle
        if handle != path:
            os.link(handle, path, src_dir_fd=descriptor)  # without a descriptor, Python links the link itself


def _copy_permissions(source: Path, to: Path) -> None:
    with suppress(FileNotFoundError):
        status, own = source.stat(), to.stat()
        for owner in (-1, status.st_uid):  # any member may set the group, and only root the owner
            if (own.st_uid, own.st_gid) != (status.st_uid, status.st_gid):
                with suppress(OSError):
                    os.chown(to, owner, status.st_gid)
        with suppress(PermissionError):  # some file systems have one mode for all
            shutil.copystat(source, to)  # with the access lists
            os.utime(to)


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """The names of drafts and locks mean nothing to the user."""
    try:
        yield
    except OSError as error:
        error.filename, error.filename2 = str(path), None
        raise
