"""The Review tab: open a recording, look at and hear it, and judge its events."""

import asyncio
import threading
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request
from fastapi.responses import PlainTextResponse, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from fewsound.annotations import to_audacity, to_csv, to_raven
from fewsound.audio import Sound
from fewsound.audio.sound import MAX_RATE_HZ
from fewsound.errors import TooLargeError
from fewsound.report.media import band_wav, close_up_png
from fewsound.studio import limits
from fewsound.studio.history import History
from fewsound.studio.project import Project
from fewsound.studio.recording import Box, decode_recording, within
from fewsound.studio.review import Review
from fewsound.studio.routes.project_info import Changed, project_info
from fewsound.studio.routes.transfers import (
    FileName,
    png_response,
    received_file,
    wav_response,
    while_awaited,
)
from fewsound.studio.snapshot import Snapshot
from fewsound.studio.verdicts import Item

_RECORDINGS_KEPT = 3

Time = Annotated[float, Field(ge=0, le=2 * limits.RECORDING_S)]
Hz = Annotated[float, Field(ge=0, le=MAX_RATE_HZ)]
Pixels = Annotated[int, Query(ge=16, le=2400)]


@dataclass(frozen=True)
class Verdict:
    """With no `class_id` or `label` it rejects. Only the verdict that it `replaces` is withdrawn."""

    start: Time
    end: Time
    low_hz: Hz | None = None
    high_hz: Hz | None = None
    class_id: str | None = None
    label: str | None = None
    answers: Annotated[str, Field(max_length=64)] | None = None
    replaces: str | None = None


@dataclass(frozen=True)
class ReviewInfo:
    key: str
    name: str
    seconds: float
    top_hz: float
    progress: float
    error: str | None
    items: list[Item]


@dataclass(frozen=True, kw_only=True)
class Judged(Changed):
    review: ReviewInfo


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
        raise HTTPException(404, "the server no longer has the recording open")

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()


def review_routes(project: Project, history: History, reviews: Reviews) -> APIRouter:
    router, turns = APIRouter(prefix="/recordings"), asyncio.Semaphore(limits.RECORDINGS_AT_ONCE)

    @router.post("")
    async def open_recording(request: Request, name: FileName = "audio") -> ReviewInfo:
        async with received_file(request) as (path, key):
            upload = await while_awaited(request, turns, lambda go_on: decode_recording(path, name, go_on))
        await run_in_threadpool(lambda: reviews.add(Review(key, upload, project.snapshot())))
        return await run_in_threadpool(info, key)

    @router.get("/{key}")
    def info(key: str) -> ReviewInfo:
        review, snapshot = reviews[key], project.snapshot()
        search, sound = review.follow(snapshot), review.recording
        return ReviewInfo(
            key,
            sound.name,
            sound.seconds,
            sound.rate / 2,
            search.progress,
            search.error,
            review.items(snapshot),
        )

    @router.post("/{key}/verdicts")
    def judge(key: str, verdicts: Annotated[list[Verdict], Body(max_length=limits.CLIPS_AT_ONCE)]) -> Judged:
        undo = history.change_clips(lambda draft: _judge(reviews[key], draft, verdicts))
        return Judged(project_info(project), undo, review=info(key))

    @router.post("/{key}/verdicts/withdraw")
    def withdraw(key: str, id: Annotated[str, Body(embed=True)]) -> Judged:
        undo = history.change_clips(lambda draft: reviews[key].verdicts(draft).withdraw(id))
        return Judged(project_info(project), undo, review=info(key))

    @router.get("/{key}/events")
    def events(
        key: str, format: Literal["raven", "audacity", "csv"], only_confirmed: bool = False
    ) -> Response:
        review, snapshot = reviews[key], project.snapshot()
        search, recording = review.follow(snapshot), review.recording
        if not only_confirmed and (search.error or not search.is_over):  # a part would pass for all
            raise HTTPException(409, search.error or "the search has not finished")
        found = review.events(snapshot, ["confirmed"]) if only_confirmed else review.events(snapshot)
        if format == "raven":
            return PlainTextResponse(
                to_raven(found, recording.name, recording.rate / 2, review.upload.expansion)
            )
        if format == "csv":
            return Response(to_csv(found, recording.name), media_type="text/csv")
        return PlainTextResponse(to_audacity(found, review.upload.expansion))

    def shown(key: str, start: Time, end: Time, low_hz: Hz, high_hz: Hz) -> tuple[Sound, Box]:
        recording = reviews[key].recording
        return recording, within(recording, Box(start, end, low_hz, high_hz))

    @router.get("/{key}/audio.wav")
    def audio(
        request: Request,
        part: Annotated[tuple[Sound, Box], Depends(shown)],
        slowdown: Annotated[int, Query(ge=1, le=100)] = 1,
    ) -> Response:
        recording, box = part
        if box.seconds * slowdown > limits.EXCERPT_S + 1:
            raise TooLargeError(f"at most {limits.EXCERPT_S:.0f} s can be played at once")
        return wav_response(request, band_wav(recording, (box.start, box.end), _band(box), slowdown))

    @router.get("/{key}/spectrogram.png")
    def picture(
        part: Annotated[tuple[Sound, Box], Depends(shown)], width: Pixels, height: Pixels
    ) -> Response:
        recording, box = part
        return png_response(close_up_png(recording, (box.start, box.end), _band(box), width, height))

    return router


def _band(box: Box) -> tuple[float, float]:
    return box.low_hz or 0, box.high_hz or 0


def _judge(review: Review, draft: Snapshot, given: list[Verdict]) -> None:
    verdicts, events = review.verdicts(draft), review.search.events
    for each in given:
        box = within(review.recording, Box(each.start, each.end, each.low_hz, each.high_hz))
        label = draft.label_for(each.class_id, each.label)
        if each.replaces:
            verdicts.withdraw(each.replaces)
        if label is None:
            verdicts.reject(box, each.answers, events)
        else:
            verdicts.confirm(box, label, each.answers)
