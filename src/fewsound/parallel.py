"""How many threads to use, and an ordered map over them."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy's BLAS has no threads of its own meanwhile. They would spin against ours."""
    with _blas().limit(limits=1):
        yield


@cache
def _blas() -> Any:
    import numpy  # noqa: F401  (it loads the library)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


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
    left = chain(first, items)
    try:
        while True:
            with one_blas_thread():  # not across a yield, or it could outlast the caller's own limit
                pending.extend(
                    pool.submit(function, item) for item in islice(left, 2 * threads + 1 - len(pending))
                )
                if not pending:
                    return
                result = pending.popleft().result()
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
