"""How many threads to use, and an ordered map over them."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from fewsound.errors import FewsoundError

T = TypeVar("T")
R = TypeVar("R")

_POOL = "fewsound"
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # cgroup 2, cgroup 1


def thread_count() -> int:
    """`FEWSOUND_THREADS`, or the cores that this process's affinity and container quota let it use."""
    if setting := os.environ.get("FEWSOUND_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise FewsoundError(f"FEWSOUND_THREADS must be a whole number above 0, not {setting!r}")
        return int(setting)
    return _usable_cores()


@cache
def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = map(int, " ".join((_CGROUP / name).read_text() for name in names).split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


def map_ordered(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` across threads. It reads only a few items ahead, so memory stays flat."""
    items = iter(items)
    first = list(islice(items, 2))
    is_nested = threading.current_thread().name.startswith(f"{_POOL}_")  # the cores are then taken
    threads = thread_count() if len(first) > 1 and not is_nested else 1
    if threads == 1:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(threads, _POOL)
    pending: deque[Future[R]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
