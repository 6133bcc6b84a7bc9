"""Audio that arrives as a request's whole body, and work on it that stops when the client leaves."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from fewsound.studio.recording import scratch_path

T = TypeVar("T")
FileName = Annotated[str, Query(max_length=500, description="For errors, and for a time that it may hold.")]

AUDIO_BODY: Mapping[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "The bytes of an audio file: WAV, FLAC, MP3, Ogg, M4A, WebM and others.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def audio_chunks(request: Request) -> AsyncIterator[bytes]:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(415, "send the audio itself as the body, not a form: curl --data-binary @FILE")
    return request.stream()


@asynccontextmanager
async def received_file(request: Request) -> AsyncIterator[tuple[Path, str]]:
    """The body on disk, and a key for its content."""
    digest = sha256()
    with scratch_path() as path:
        with path.open("wb") as file:
            async for chunk in audio_chunks(request):
                digest.update(chunk)
                file.write(chunk)
        yield path, digest.hexdigest()[:24]


async def while_awaited(
    request: Request, turns: asyncio.Semaphore, work: Callable[[Callable[[], None]], T]
) -> T:
    """Run `work(go_on)` in a thread, in its turn. `go_on` raises once the client has left.

    The body must have been read, so that the only message left to come is the client's leaving.
    """
    has_left = threading.Event()

    def go_on() -> None:
        if has_left.is_set():
            raise ClientDisconnect

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    watcher = asyncio.create_task(watch())
    watcher.add_done_callback(lambda _: has_left.set())
    try:
        async with turns:
            return await run_in_threadpool(work, go_on)
    finally:
        watcher.cancel()
