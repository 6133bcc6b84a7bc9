"""Pictures and sound, which never change at their address."""

import re

from fastapi import Request, Response

_UNCHANGING = {"Cache-Control": "private, max-age=86400"}
_ONE_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")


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
