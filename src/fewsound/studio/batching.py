"""Under load, a worker answers a few waiting clips in a row. Each is still classified alone."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor

from fewsound.audio import EncodedAudio
from fewsound.classifier import Prediction

_CLIPS_IN_A_ROW = 4


class Batcher:
    """Waking the event loop once for several answers costs far less than once for each."""

    def __init__(self, predict: Callable[[EncodedAudio], Prediction], workers: Executor) -> None:
        self._predict, self._workers = predict, workers
        self._waiting: deque[tuple[EncodedAudio, asyncio.Future[Prediction]]] = deque()

    async def answer(self, upload: EncodedAudio) -> Prediction:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Prediction] = loop.create_future()
        self._waiting.append((upload, future))
        self._workers.submit(self._work, loop)
        return await future

    def _work(self, loop: asyncio.AbstractEventLoop) -> None:
        outcomes: list[tuple[asyncio.Future[Prediction], Prediction | Exception]] = []
        while len(outcomes) < _CLIPS_IN_A_ROW:
            try:
                upload, future = self._waiting.popleft()
            except IndexError:
                break
            try:
                outcomes.append((future, self._predict(upload)))
            except Exception as error:  # raised again in the request that it belongs to
                outcomes.append((future, error))
        if outcomes:
            loop.call_soon_threadsafe(_settle, outcomes)


def _settle(outcomes: list[tuple[asyncio.Future[Prediction], Prediction | Exception]]) -> None:
    for future, outcome in outcomes:
        if future.cancelled():
            continue
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
