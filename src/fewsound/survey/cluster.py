"""`map`, on the workers of a Dask scheduler."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from fewsound.errors import FewsoundError, require_extra

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_S = 10
_MIN_JOBS_AHEAD = 64

log = logging.getLogger(__name__)


def map_on_cluster(function: Callable[[T], R], items: Iterable[T], address: str) -> Iterator[R]:
    """Yield `function(item)` for each item, in order. An exception in `function` is raised here.

    `function` and what it holds are pickled and sent once. The job of a worker that dies is run again on
    another, so it must be safe to repeat.
    """
    require_extra("cluster", "distributed")
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError

    with _connect(address) as client:
        if not (threads := sum(client.nthreads().values())):
            log.warning("the scheduler at %s has no workers yet; waiting for one", address)
        # As a task, unlike scattered data, the scheduler can make it again when its worker is lost.
        shared = client.submit(_unbox, _Box(function), pure=False)
        pending: deque[Any] = deque()
        try:
            for item in items:
                pending.append(client.submit(_call, shared, _Box(item), pure=False))
                if len(pending) > max(_MIN_JOBS_AHEAD, 4 * threads):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except KilledWorker as error:
            raise FewsoundError(f"one job kept killing the workers of {address}; see their logs") from error
        except FutureCancelledError as error:
            raise FewsoundError(
                f"lost the scheduler at {address}; run the command again to resume"
            ) from error


def _connect(address: str) -> Any:
    import distributed

    client: Any = distributed.Client
    try:
        return client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FewsoundError(
            f"no Dask scheduler answers at {address}; start one with `dask scheduler`"
        ) from error


class _Box:
    """Keeps Dask from searching a value for tasks, and from rebuilding its lists and dataclasses."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unbox(box: _Box) -> Any:
    return box.value


def _call(function: Callable[[Any], R], item: _Box) -> R:
    return function(item.value)
