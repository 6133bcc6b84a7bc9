"""Audio that arrives as a request's body, and pictures and sound that never change at their address."""

import asyncio
import re
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Query, Request, Response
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

_UNCHANGING = {"Cache-Control": "private, max-age=86400"}
_ONE_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")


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


def png_response(png: bytes) -> Response:
    return Response(png, headers=_UNCHANGING, media_type="image/png")


def wav_response(request: Request, wav: bytes) -> Response:
    """Safari asks for audio in ranges. Starlette answers those only for files."""
    headers, size = _UNCHANGING | {"Accept-Ranges": "bytes"}, len(wav)
    asked = _ONE_RANGE.fullmatch(request.headers.get("range", ""))
    if not asked or not any(asked.groups()):
        return Response(wav, headers=headers, media_type="audio/wav")
    first = int(asked[1]) if asked[1] else max(size - int(asked[2]), 0)
    last = min(int(asked[2]), size - 1) if all(asked.groups()) else size - 1
    if first > last:
        return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
    headers["Content-Range"] = f"bytes {first}-{last}/{size}"
    return Response(wav[first : last + 1], 206, headers, "audio/wav")
