"""How much clients may send, and how slowly."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewsound.studio import limits


@dataclass(frozen=True)
class BodyLimit:
    """ASGI middleware. A body is counted as it comes, since a chunked one claims no length."""

    app: ASGIApp
    held: Counter[limits.Bodies] = field(default_factory=Counter)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit, received, is_whole = limits.BODIES.get(scope["path"], limits.OTHER_BODIES), 0, False
        too_large = f"the upload is over the limit of {limit.each // limits.MEGABYTE:,} MB"
        claim = Headers(scope=scope).get("content-length", "")
        if claim.isdecimal() and int(claim) > limit.each:
            return await JSONResponse({"detail": too_large}, 413)(scope, receive, send)

        async def counting() -> Message:
            nonlocal received, is_whole
            message = await (receive() if is_whole else _unless_stalled(receive))
            size, is_whole = len(message.get("body", b"")), not message.get("more_body")
            received += size
            self.held[limit] += size
            if received > limit.each:
                raise HTTPException(413, too_large)
            if size and self.held[limit] > limit.together:
                raise HTTPException(
                    503, "the server is full of other uploads; try again", {"Retry-After": "5"}
                )
            return message

        try:
            await self.app(scope, counting, send)
        finally:
            self.held[limit] -= received


async def _unless_stalled(receive: Receive) -> Message:
    try:
        async with asyncio.timeout(limits.STALLED_S):
            return await receive()
    except TimeoutError:
        detail = f"nothing of the upload came for {limits.STALLED_S:g} s"
        raise HTTPException(408, detail, {"Connection": "close"}) from None
