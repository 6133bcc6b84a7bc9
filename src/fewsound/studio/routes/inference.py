"""The API that other programs call. It is all that a read-only server offers."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, WebSocket
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from fewsound.audio import EncodedAudio, read
from fewsound.classifier import Classifier, Prediction
from fewsound.detection import Event
from fewsound.studio import limits
from fewsound.studio.batching import Batcher
from fewsound.studio.project import Project
from fewsound.studio.routes.live import answer_stream
from fewsound.studio.routes.uploads import AUDIO_BODY, receive_recording, refuse_forms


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
            (409, "The classifier has no classes yet."),
            (413, "The upload or its decoded length is past the limit."),
            (415, "The body is a form."),
            (422, "A parameter is wrong."),
        )
    },
}


def taught(project: Project) -> Classifier:
    if not (classifier := project.current()).labels:
        raise HTTPException(409, "the classifier has no classes yet; teach it some first")
    return classifier


def inference_routes(project: Project, workers: Executor) -> APIRouter:
    router = APIRouter()

    def predict_upload(upload: EncodedAudio) -> Prediction:
        return taught(project).predict(read(upload, limits.CLIP_S), cache=False)[0]

    batcher = Batcher(predict_upload, workers)

    @router.post("/predict", response_model=Prediction, **_AUDIO_ROUTE)
    async def predict(request: Request) -> JSONResponse:
        """Give one clip a class. `label` is null for "none of these"."""
        refuse_forms(request)
        upload = EncodedAudio(await request.body(), request.query_params.get("name", "audio"))
        return JSONResponse(vars(await batcher.answer(upload)))

    @router.post("/detect", **_AUDIO_ROUTE)
    async def detect(
        request: Request,
        min_confidence: Annotated[float, Query(gt=0, le=1, description="Lower it to see near misses.")] = 0.5,
    ) -> Detections:
        """Find the events in a recording. Times are in seconds."""
        classifier = await run_in_threadpool(taught, project)
        _, sound, _ = await receive_recording(request, "audio")
        events = await run_in_threadpool(
            lambda: list(classifier.detect(sound, min_confidence=min_confidence))
        )
        return Detections(sound.seconds, events)

    @router.get("/health")
    def health() -> Health:
        """Whether the server is up, and the classes that it knows."""
        return Health("ok", project.current().labels, project.read_only)

    @router.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        await answer_stream(socket, project)

    return router
