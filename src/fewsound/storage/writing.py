"""Replacing a file without risking what is there. Every failure is an `OSError` that names the file."""

import errno
import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

PathLike = str | os.PathLike[str]

_WAIT_S = 600
_DESCRIPTORS = Path("/proc/self/fd")

_was_read: dict[tuple[int, int], bool] = {}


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
    if _is_input(path):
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


@contextmanager
def kept_if_read(*outputs: os.PathLike[str] | str) -> Iterator[None]:
    """Within the block, `atomic_write` refuses any of these files once something has opened it.

    Inputs come by many ways: arguments, folders, manifests, label files, and the encoder that a classifier
    names. So no list of them is kept. Python reports each file that is opened, and files are told apart by
    inode, which sees through links. Only data that may be passed over unopened has to be declared.
    """
    watched = {identity for path in outputs if (identity := _identity(path))} - _was_read.keys()
    if watched:
        _listen()
    _was_read.update(dict.fromkeys(watched, False))
    try:
        yield
    finally:
        for identity in watched:
            del _was_read[identity]


def count_as_read(paths: Iterable[os.PathLike[str] | str]) -> None:
    """`paths` is not gone through unless an output is being watched."""
    for path in paths if _was_read else ():
        if (identity := _identity(path)) in _was_read:
            _was_read[identity] = True


def _is_input(path: os.PathLike[str] | str) -> bool:
    return (identity := _identity(path)) is not None and _was_read.get(identity, False)


@cache
def _listen() -> None:
    """Once, since a hook cannot be removed."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            count_as_read(arguments[:1])

    sys.addaudithook(note)


def _identity(path: os.PathLike[str] | str) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):  # noqa: PTH113 (what is opened may be a descriptor, or bytes)
            status = os.stat(path)  # noqa: PTH116
            return status.st_dev, status.st_ino
    return None
