"""Audio that arrives as a request's whole body."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool

from fewsound.audio import Sound
from fewsound.studio.recording import decode_recording, scratch_path

AUDIO_BODY: Mapping[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "The bytes of an audio file: WAV, FLAC, MP3, Ogg, M4A, WebM and others.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def refuse_forms(request: Request) -> None:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(415, "send the audio itself as the body, not a form: curl --data-binary @FILE")


async def receive_recording(request: Request, name: str) -> tuple[str, Sound, float]:
    """A key for the content, the sound, and its time expansion."""
    refuse_forms(request)
    digest = sha256()
    with scratch_path() as path:
        with path.open("wb") as file:
            async for chunk in request.stream():
                digest.update(chunk)
                file.write(chunk)
        return digest.hexdigest()[:24], *await run_in_threadpool(decode_recording, path, name)
