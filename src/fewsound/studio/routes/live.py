"""The WebSocket: mono samples in, and one JSON answer for each message."""

from contextlib import suppress
from dataclasses import asdict, dataclass

import numpy as np
from fastapi import WebSocket, WebSocketDisconnect
from starlette.concurrency import run_in_threadpool

from fewsound.audio.sound import checked_rate
from fewsound.classifier import Classifier
from fewsound.detection import Event
from fewsound.errors import DataError, FewsoundError, TooLargeError
from fewsound.studio import limits
from fewsound.studio.project import Project

_SAMPLE_TYPES = {"s16le": "<i2", "f32le": "<f4"}
_REFUSED = 1008


@dataclass(frozen=True)
class Answer:
    seconds: float
    label: str | None
    scores: dict[str, float]
    events: list[Event]


class _Connection:
    def __init__(self, classifier: Classifier, rate: str, form: str) -> None:
        if not (rate.isdecimal() and len(rate) < 10):
            raise DataError("give the sample rate in Hz, such as /stream?rate=16000")
        if form not in _SAMPLE_TYPES:
            raise DataError(f"the format is {' or '.join(_SAMPLE_TYPES)}")
        self._rate, self._type = checked_rate(int(rate), "stream"), np.dtype(_SAMPLE_TYPES[form])
        self._stream = classifier.stream(self._rate)
        self._samples, self._part_of_sample = 0, b""

    def feed(self, data: bytes) -> Answer:
        data = self._part_of_sample + data
        samples = np.frombuffer(data, self._type, len(data) // self._type.itemsize)
        if len(samples) > limits.CLIP_S * self._rate:
            raise TooLargeError(f"one message may hold at most {limits.CLIP_S:.0f} s")
        self._samples, self._part_of_sample = self._samples + len(samples), data[samples.nbytes :]
        return self._answer(self._stream.feed(samples) if len(samples) else [])

    def finish(self) -> Answer:
        return self._answer(self._stream.flush())

    def _answer(self, events: list[Event]) -> Answer:
        scores = dict(self._stream.scores)
        closest = max(scores, key=scores.__getitem__)
        return Answer(self._samples / self._rate, closest if scores[closest] >= 0.5 else None, scores, events)


async def answer_stream(socket: WebSocket, project: Project) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            await _converse(socket, project)
        except FewsoundError as error:
            await socket.send_json({"detail": str(error)})
            await socket.close(_REFUSED)


async def _converse(socket: WebSocket, project: Project) -> None:
    rate, form = socket.query_params.get("rate", ""), socket.query_params.get("format", "s16le")
    connection = await run_in_threadpool(lambda: _Connection(project.current(), rate, form))
    while (message := await socket.receive())["type"] == "websocket.receive":
        if (data := message.get("bytes")) is not None:
            await socket.send_json(asdict(await run_in_threadpool(connection.feed, data)))
        elif message.get("text") == "end":
            await socket.send_json(asdict(await run_in_threadpool(connection.finish)))
            return await socket.close()
        else:
            raise DataError("send samples as binary messages, and the text 'end' to finish")
