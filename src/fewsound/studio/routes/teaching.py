"""The Teach tab: classes, their clips, and the bin."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Request, Response, UploadFile

from fewsound.audio import EncodedAudio, read
from fewsound.classifier import Classifier, Example
from fewsound.errors import AudioError, DataError, TooLargeError
from fewsound.report.media import example_png, example_wav
from fewsound.studio import limits
from fewsound.studio.history import History
from fewsound.studio.project import Project
from fewsound.studio.routes.project_info import Changed, project_info
from fewsound.studio.routes.transfers import png_response, wav_response
from fewsound.studio.snapshot import Snapshot

Text = Annotated[str, Body(embed=True)]
ClassId = Annotated[str | None, Body(embed=True)]
Ids = Annotated[list[str], Body(embed=True)]


@dataclass(frozen=True, kw_only=True)
class Added(Changed):
    """`problems` names each file that could not be used, and `class_id` says where the others went."""

    class_id: str | None
    problems: list[str]


@dataclass(frozen=True)
class DeletionInfo:
    key: str
    time: float
    count: int
    names: list[str]
    labels: list[str | None]


def class_routes(project: Project, history: History) -> APIRouter:
    router = APIRouter()

    @router.post("/classes")
    def add_class(name: Text) -> Changed:
        key = history.change(lambda draft: draft.add_class(name))
        return Changed(project_info(project), key)

    @router.post("/classes/rename")
    def rename_class(class_id: Text, name: Text) -> Changed:
        key = history.change(lambda draft: draft.rename_class(class_id, name))
        return Changed(project_info(project), key)

    @router.post("/classes/remove")
    def remove_class(class_id: Text) -> Changed:
        key = history.change(lambda draft: draft.remove_class(class_id))
        return Changed(project_info(project), key)

    @router.post("/undo")
    def undo(key: Text) -> Changed:
        history.undo(key)
        return Changed(project_info(project))

    @router.post("/save")
    def save_if_missing() -> Changed:
        with project.editing():
            pass
        return Changed(project_info(project))

    return router


def clip_routes(project: Project, history: History) -> APIRouter:
    router = APIRouter(prefix="/clips")

    @router.post("")
    def add_clips(
        files: list[UploadFile],
        class_id: str | None = None,
        label: str | None = None,
        step: str | None = None,
    ) -> Added:
        if len(files) > limits.CLIPS_AT_ONCE:
            raise TooLargeError(f"send at most {limits.CLIPS_AT_ONCE} files at once")
        problems: list[str] = []

        def add(draft: Snapshot) -> None:
            nonlocal class_id
            name = draft.label_for(class_id, label)
            problems.extend(_add_each(draft.classifier, name, files))
            class_id = name and draft.ids().get(name)

        key = history.change_clips(add, step)
        undo = key if len(problems) < len(files) else None
        return Added(project_info(project), undo, class_id=class_id, problems=problems)

    @router.post("/move")
    def move_clips(ids: Ids, class_id: ClassId = None) -> Changed:
        key = history.change_clips(lambda draft: draft.classifier.relabel(ids, draft.label_for(class_id)))
        return Changed(project_info(project), key)

    @router.post("/dismiss")
    def dismiss_flags(ids: Ids) -> Changed:
        with project.editing() as draft:
            draft.classifier.dismiss(ids)
        return Changed(project_info(project))

    @router.post("/remove")
    def remove_clips(ids: Ids) -> Changed:
        key = history.change_clips(lambda draft: draft.classifier.remove_examples(ids))
        return Changed(project_info(project), key)

    @router.get("/{clip}/audio.wav")
    def audio(request: Request, clip: str) -> Response:
        return wav_response(request, example_wav(_example(project.current(), clip)))

    @router.get("/{clip}/spectrogram.png")
    def picture(clip: str) -> Response:
        classifier = project.current()
        return png_response(example_png(_example(classifier, clip), classifier.sample_rate / 2))

    return router


def bin_routes(project: Project, history: History) -> APIRouter:
    router = APIRouter(prefix="/bin")

    @router.get("")
    def deletions() -> list[DeletionInfo]:
        held = history.bin.deletions(project.snapshot())
        return [DeletionInfo(each.key, each.time, len(each.clips), each.names, each.labels) for each in held]

    @router.post("/restore")
    def restore(key: Text) -> Changed:
        held = history.bin.deletions(project.snapshot())
        if not (clips := next((each.clips for each in held if each.key == key), None)):
            raise DataError("those clips are no longer in the bin")
        undo = history.change_clips(lambda draft: history.bin.restore(draft, clips))
        return Changed(project_info(project), undo)

    @router.post("/empty")
    def empty() -> None:
        history.empty_bin()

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
