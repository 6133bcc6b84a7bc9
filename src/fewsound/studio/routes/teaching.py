"""The Teach tab: classes, their clips, and how good the classifier is."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, UploadFile
from fastapi.responses import HTMLResponse, Response

from fewsound.audio import EncodedAudio, read
from fewsound.classifier import Classifier, Example
from fewsound.classifier.check import CheckResult
from fewsound.errors import AudioError, TooLargeError
from fewsound.report import POLICY, heard_hz, playable_wav, report_html, spectrogram_png
from fewsound.studio import classes, limits
from fewsound.studio.history import History
from fewsound.studio.project import Project
from fewsound.studio.routes.inference import taught
from fewsound.studio.routes.views import Changed, project_view

Text = Annotated[str, Body(embed=True)]
Label = Annotated[str | None, Body(embed=True)]
Ids = Annotated[list[str], Body(embed=True)]

UNCHANGING = {"Cache-Control": "private, max-age=86400"}


@dataclass(frozen=True)
class Doubt:
    detail: str
    likely_label: str | None


@dataclass(frozen=True)
class Summary:
    """`suspects` is keyed by the clip's id."""

    summary: str
    neediest_class: str
    suspects: dict[str, Doubt]


def class_routes(project: Project, history: History) -> APIRouter:
    router = APIRouter()

    @router.post("/classes")
    def add_class(name: Text) -> Changed:
        key = history.change(lambda classifier: classes.add_class(classifier, name))
        return Changed(project_view(project), key)

    @router.post("/classes/rename")
    def rename_class(name: Text, new_name: Text) -> Changed:
        key = history.change(lambda classifier: classes.rename_class(classifier, name, new_name))
        return Changed(project_view(project), key)

    @router.post("/classes/remove")
    def remove_class(name: Text) -> Changed:
        key = history.change(lambda classifier: classes.remove_class(classifier, name))
        return Changed(project_view(project), key)

    @router.post("/undo")
    def undo(key: Text) -> Changed:
        history.undo(key)
        return Changed(project_view(project))

    return router


def clip_routes(project: Project, history: History) -> APIRouter:
    router = APIRouter()

    @router.post("/clips")
    def add_clips(files: list[UploadFile], label: str | None = None) -> Changed:
        if len(files) > limits.CLIPS_AT_ONCE:
            raise TooLargeError(f"send at most {limits.CLIPS_AT_ONCE} files at once")
        problems: list[str] = []
        key = history.change_clips(lambda classifier: problems.extend(_add_each(classifier, label, files)))
        return Changed(project_view(project), key if len(problems) < len(files) else None, problems)

    @router.post("/clips/move")
    def move_clips(ids: Ids, label: Label) -> Changed:
        key = history.change_clips(lambda classifier: classifier.relabel(ids, label))
        return Changed(project_view(project), key)

    @router.post("/clips/remove")
    def remove_clips(ids: Ids) -> Changed:
        key = history.change_clips(lambda classifier: classifier.remove_examples(ids))
        return Changed(project_view(project), key)

    @router.get("/clips/{clip}/audio.wav")
    def audio(clip: str) -> Response:
        wav = playable_wav(_example(project.current(), clip).sound())
        return Response(wav, headers=UNCHANGING, media_type="audio/wav")

    @router.get("/clips/{clip}/spectrogram.png")
    def picture(clip: str) -> Response:
        classifier = project.current()
        png = spectrogram_png(_example(classifier, clip).sound(), heard_hz(classifier))
        return Response(png, headers=UNCHANGING, media_type="image/png")

    return router


def check_routes(project: Project) -> APIRouter:
    router = APIRouter()

    @lru_cache(maxsize=1)
    def checked(classifier: Classifier) -> CheckResult:
        return classifier.check()

    @router.get("/check")
    def check() -> Summary:
        result = checked(taught(project))
        suspects = {s.example.id: Doubt(s.detail, s.likely_label) for s in reversed(result.suspects)}
        return Summary(result.summary, result.neediest_class, suspects)

    @router.get("/report")
    def report() -> HTMLResponse:
        classifier = taught(project)
        policy = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'"}
        return HTMLResponse(report_html(classifier, checked(classifier)), headers=policy)

    return router


def _add_each(classifier: Classifier, label: str | None, files: list[UploadFile]) -> list[str]:
    """One bad file does not hold back the others. Returns what was wrong with each."""
    problems = []
    for file in files:
        try:
            classifier.add(
                label, read(EncodedAudio(file.file.read(), file.filename or "audio"), limits.CLIP_S)
            )
        except AudioError as error:
            problems.append(str(error))
    return problems


def _example(classifier: Classifier, clip: str) -> Example:
    for example in classifier.examples:
        if example.id == clip:
            return example
    raise HTTPException(404, "the clip is no longer in the classifier")
