"""The API that other programs call. It is all that a read-only server offers."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, WebSocket
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from fewsound.audio import EncodedAudio, read
from fewsound.classifier import Classifier, Prediction
from fewsound.detection import Event
from fewsound.studio import limits
from fewsound.studio.project import Project
from fewsound.studio.recording import decode_recording
from fewsound.studio.routes.live import answer_stream
from fewsound.studio.routes.transfers import AUDIO_BODY, FileName, audio_chunks, received_file, while_awaited

_SHORT_BYTES = 1 << 18

_CLIPS_IN_A_ROW = 4


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]
    labels: list[str]
    read_only: bool


@dataclass(frozen=True)
class Detections:
    seconds: float
    events: list[Event]


@dataclass(frozen=True)
class Problem:
    detail: str


_AUDIO_ROUTE: dict[str, Any] = {
    "openapi_extra": AUDIO_BODY,
    "responses": {
        status: {"model": Problem, "description": description}
        for status, description in (
            (400, "The body is not audio that can be decoded."),
            (408, "The upload stalled."),
            (409, "The classifier has no classes yet."),
            (413, "The upload or its decoded length is past the limit."),
            (415, "The body is a form."),
            (422, "A parameter is wrong."),
            (503, "The server is full of other uploads."),
        )
    },
}


def taught(project: Project) -> Classifier:
    if not (classifier := project.current()).labels:
        raise HTTPException(409, "the classifier has no classes yet; teach it some first")
    return classifier


def inference_routes(project: Project, workers: Executor) -> APIRouter:
    router, turns = APIRouter(), asyncio.Semaphore(limits.RECORDINGS_AT_ONCE)

    def predict_upload(upload: EncodedAudio) -> Prediction:
        return taught(project).predict(read(upload, limits.CLIP_S), cache=False)[0]

    batcher = _Batcher(predict_upload, workers)

    @router.post("/predict", response_model=Prediction, **_AUDIO_ROUTE)
    async def predict(request: Request, name: FileName = "audio") -> JSONResponse:
        """Give one clip a class. `label` is null for "none of these"."""
        with SpooledTemporaryFile(_SHORT_BYTES, prefix="fewsound-") as body:
            async for chunk in audio_chunks(request):
                body.write(chunk)
            is_short = body.tell() <= _SHORT_BYTES
            body.seek(0)
            if is_short:
                return JSONResponse(vars(await batcher.answer(EncodedAudio(body.read(), name))))
            # A long clip waits for its worker on disk, and no short one is put in a row behind it.
            answer = workers.submit(lambda: predict_upload(EncodedAudio(body.read(), name)))
            return JSONResponse(vars(await asyncio.wrap_future(answer)))

    @router.post("/detect", **_AUDIO_ROUTE)
    async def detect(
        request: Request,
        min_confidence: Annotated[float, Query(gt=0, le=1, description="Lower it to see near misses.")] = 0.5,
        name: FileName = "audio",
    ) -> Detections:
        """Find the events in a recording. Times are in seconds."""
        classifier = await run_in_threadpool(taught, project)
        async with received_file(request) as (path, _):

            def search(go_on: Callable[[], None]) -> Detections:
                upload = decode_recording(path, name, go_on)
                events = classifier.detect(
                    upload.sound, min_confidence=min_confidence, on_progress=lambda _: go_on()
                )
                return Detections(upload.sound.seconds, list(map(upload.timed, events)))

            return await while_awaited(request, turns, search)

    @router.get("/health")
    def health() -> Health:
        """Whether the server is up, and the classes that it knows."""
        return Health("ok", project.current().labels, project.read_only)

    @router.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        await answer_stream(socket, project)

    return router


class _Batcher:
    """Under load, a worker answers a few waiting clips in a row. Each is still classified alone.

    Waking the event loop once for several answers costs far less than once for each.
    """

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
