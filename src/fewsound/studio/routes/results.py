"""How good the classifier is, and the files that can be taken away."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter
from fastapi.responses import FileResponse, HTMLResponse
from starlette.background import BackgroundTask

from fewsound.classifier import Classifier
from fewsound.classifier.check import CheckResult
from fewsound.export import export_onnx
from fewsound.report import POLICY, report_html
from fewsound.studio.project import Project
from fewsound.studio.routes.inference import taught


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


def result_routes(project: Project) -> APIRouter:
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
        policy = {"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'"}
        classifier = project.current()
        result = checked(classifier) if classifier.labels else None
        return HTMLResponse(report_html(classifier, result), headers=policy)

    @router.get("/classifier.fewsound")
    def classifier_file() -> FileResponse:
        return _download(taught(project).save)

    @router.get("/classifier.onnx")
    def onnx_file() -> FileResponse:
        return _download(lambda path: export_onnx(taught(project), path))

    return router


def _download(write: Callable[[Path], object]) -> FileResponse:
    """If the response is never sent, the folder goes when its object is collected."""
    folder = TemporaryDirectory(prefix="fewsound-")
    write(path := Path(folder.name, "download"))
    return FileResponse(path, background=BackgroundTask(folder.cleanup))
