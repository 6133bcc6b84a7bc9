"""Keeping a command from replacing a file that it has read.

Inputs come by many ways: arguments, folders, manifests, label files, and the encoder that a classifier
names. So no list of them is kept. Python reports each file that is opened, and files are told apart by
inode, which sees through links. Only data that may be passed over unopened has to be declared.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

_was_read: dict[tuple[int, int], bool] = {}


@contextmanager
def kept_if_read(*outputs: os.PathLike[str] | str) -> Iterator[None]:
    """Within the block, `atomic_write` refuses any of these files once something has opened it."""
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


def is_input(path: os.PathLike[str] | str) -> bool:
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
