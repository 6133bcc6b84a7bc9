"""The Review tab: open a recording, look at and hear its events, and judge them."""

import threading
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Request
from fastapi.responses import PlainTextResponse, Response
from starlette.concurrency import run_in_threadpool

from fewsound.annotations import to_audacity, to_csv, to_raven
from fewsound.classifier import Classifier
from fewsound.report import heard_hz, playable_wav, spectrogram_png
from fewsound.studio import limits
from fewsound.studio.history import History
from fewsound.studio.project import Project
from fewsound.studio.recording import excerpt, short_excerpt
from fewsound.studio.review import Item, Review
from fewsound.studio.routes.inference import taught
from fewsound.studio.routes.teaching import UNCHANGING, Label
from fewsound.studio.routes.uploads import receive_recording
from fewsound.studio.routes.views import Changed, project_view

_RECORDINGS_KEPT = 3
_LATEST_S = limits.RECORDING_S + limits.EXCERPT_S

Time = Annotated[float, Query(ge=0, le=_LATEST_S)]
BodyTime = Annotated[float, Body(ge=0, le=_LATEST_S)]
Pixels = Annotated[int, Query(ge=16, le=2400)]


@dataclass(frozen=True)
class ReviewView:
    """`is_outdated` says that the classifier has changed since the search."""

    key: str
    name: str
    seconds: float
    top_hz: float
    progress: float
    is_outdated: bool
    error: str | None
    items: list[Item]


class Reviews:
    """The few recordings opened last."""

    def __init__(self) -> None:
        self._open: dict[str, Review] = {}
        self._lock = threading.Lock()

    def add(self, review: Review) -> Review:
        with self._lock:
            if same := self._open.pop(review.key, None):
                same.close()
            self._open[review.key] = review
            if len(self._open) > _RECORDINGS_KEPT:
                self._open.pop(next(iter(self._open))).close()
        return review

    def __getitem__(self, key: str) -> Review:
        if review := self._open.get(key):
            return review
        raise HTTPException(
            404, "the recording is no longer open; open it again, and your verdicts will be there"
        )

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()


def review_routes(project: Project, history: History, reviews: Reviews) -> APIRouter:
    router = APIRouter(prefix="/recordings")

    @router.post("")
    async def open_recording(
        request: Request, name: Annotated[str, Query(max_length=500)] = "audio"
    ) -> ReviewView:
        classifier = await run_in_threadpool(taught, project)
        key, sound, expansion = await receive_recording(request, name)
        return await run_in_threadpool(
            lambda: _view(reviews.add(Review(key, sound, classifier, expansion)), classifier)
        )

    @router.get("/{key}")
    def review(key: str) -> ReviewView:
        return _view(reviews[key], project.current())

    @router.post("/{key}/search")
    def search_again(key: str) -> ReviewView:
        reviews[key].search_again(taught(project))
        return review(key)

    @router.post("/{key}/verdicts")
    def judge(key: str, start: BodyTime, end: BodyTime, label: Label) -> Changed:
        undo = history.change_clips(lambda classifier: reviews[key].judge(classifier, start, end, label))
        return Changed(project_view(project), undo)

    @router.get("/{key}/events")
    def events(
        key: str, format: Literal["raven", "audacity", "csv"], only_confirmed: bool = False
    ) -> Response:
        classifier, recording = project.current(), reviews[key].recording
        found, expansion = reviews[key].events(classifier, only_confirmed), reviews[key].expansion
        if format == "raven":
            return PlainTextResponse(
                to_raven(found, recording.name, min(heard_hz(classifier), recording.rate / 2), expansion)
            )
        if format == "csv":
            return Response(to_csv(found, recording.name), media_type="text/csv")
        return PlainTextResponse(to_audacity(found, expansion))

    @router.get("/{key}/audio.wav")
    def audio(key: str, start: Time, end: Time) -> Response:
        wav = playable_wav(short_excerpt(reviews[key].recording, start, end))
        return Response(wav, headers=UNCHANGING, media_type="audio/wav")

    @router.get("/{key}/spectrogram.png")
    def picture(key: str, start: Time, end: Time, width: Pixels, height: Pixels) -> Response:
        png = spectrogram_png(
            excerpt(reviews[key].recording, start, end), heard_hz(project.current()), width, height
        )
        return Response(png, headers=UNCHANGING, media_type="image/png")

    return router


def _view(review: Review, classifier: Classifier) -> ReviewView:
    search, recording = review.search, review.recording
    return ReviewView(
        review.key,
        recording.name,
        recording.seconds,
        heard_hz(classifier),
        search.progress,
        search.classifier is not classifier,
        search.error,
        review.items(classifier),
    )
