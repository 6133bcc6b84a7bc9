"""The ASGI application."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from fewsound.errors import AudioError, DataError, FewsoundError, TooLargeError
from fewsound.parallel import thread_count
from fewsound.report import THEME
from fewsound.studio import limits
from fewsound.studio.access import AccessCheck
from fewsound.studio.history import History
from fewsound.studio.metering import BodyLimit
from fewsound.studio.project import Project
from fewsound.studio.routes.inference import inference_routes
from fewsound.studio.routes.project_info import ProjectInfo, page_revision, project_info
from fewsound.studio.routes.results import result_routes
from fewsound.studio.routes.reviewing import Reviews, review_routes
from fewsound.studio.routes.teaching import bin_routes, class_routes, clip_routes

_STATIC = Path(__file__).parent / "static"
_DESCRIPTION = f"""Classify clips, and find events in recordings or live audio.

`/predict` takes up to {limits.CLIP_BYTES // limits.MEGABYTE} MB and {limits.CLIP_S:.0f} s, and `/detect`
up to {limits.RECORDING_BYTES // limits.MEGABYTE:,} MB and {limits.RECORDING_S / 3600:.0f} hours.
If the server has a token, send `Authorization: Bearer TOKEN`.

There is also a WebSocket, `/stream?rate=16000&format=s16le` (or `f32le`). Send it mono samples as binary
messages, and the text `end` to finish. Each message gets one JSON answer with `seconds`, `label`, `scores`
and `events`."""


def create_app(project: Project, token: str | None = None) -> FastAPI:
    """Without a `token`, the app answers only to loopback names."""
    workers, reviews = ThreadPoolExecutor(thread_count(), "fewsound-predict"), Reviews()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with workers:
            yield
        reviews.close()

    # FastAPI's own docs pages load their scripts from a CDN.
    app = FastAPI(
        title="fewsound",
        version=version("fewsound"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.include_router(inference_routes(project, workers))
    app.include_router(_page_routes(project), include_in_schema=False)
    if not project.read_only:
        history = History(project)
        for router in (
            class_routes(project, history),
            clip_routes(project, history),
            bin_routes(project, history),
            result_routes(project),
            review_routes(project, history, reviews),
        ):
            app.include_router(router, prefix="/studio", include_in_schema=False)
    app.mount("/static", _PageFiles(directory=_STATIC))
    for error_type in (FewsoundError, OSError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(error_type, _in_words)
    app.add_middleware(BodyLimit)
    app.add_middleware(AccessCheck, token=token)
    return app


class _PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Windows' registry may call it text/plain, which no browser runs as a module.
        if path.endswith(".js"):
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


def _page_routes(project: Project) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @router.get("/static/theme.css")
    def theme() -> FileResponse:
        return FileResponse(THEME)

    @router.get("/studio/project")
    def info(unless_revision: str | None = None) -> ProjectInfo | None:
        return None if unless_revision == page_revision(project) else project_info(project)

    return router


async def _in_words(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())}, 422)
    if isinstance(error, OSError):
        return JSONResponse({"detail": f"the server could not use its disk: {error.strerror}"}, 500)
    is_callers_fault = isinstance(error, AudioError | DataError | ClientDisconnect)
    status = 413 if isinstance(error, TooLargeError) else 400 if is_callers_fault else 500
    return JSONResponse({"detail": str(error)}, status)
