"""Who may talk to the server."""

import ipaddress
import re
import secrets
from dataclasses import dataclass
from hashlib import sha256

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewsound.errors import FewsoundError

_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+))(?::\d+)?")
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{8,512}")
_PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_SAFE_HEADERS = {
    b"content-security-policy": _PAGE_POLICY.encode(),
    b"cross-origin-resource-policy": b"same-origin",  # other sites cannot embed a clip or its picture
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def token_for(host: str, given: str | None) -> str | None:
    """The token that a server listening on `host` asks for. Only loopback goes without."""
    if given and not _TOKEN.fullmatch(given):
        raise FewsoundError("a token is 8 to 512 letters, digits and any of . _ ~ + / = -")
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


@dataclass(frozen=True)
class AccessCheck:
    """ASGI middleware. Without a token, the Host must be loopback, which stops DNS rebinding."""

    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        connection = HTTPConnection(scope)
        answer = self._refusal(connection) or self._sign_in(connection)
        if scope["type"] == "http":
            await (answer or self.app)(scope, receive, _with_safe_headers(send))
        elif answer:
            await send({"type": "websocket.close", "code": 1008})
        else:
            await self.app(scope, receive, send)

    def _refusal(self, connection: HTTPConnection) -> Response | None:
        headers = connection.headers
        host = headers.get("host", "").lower()
        if self.token is None and not _names_loopback(host):
            return _refuse(
                403, "this server answers only to localhost; start it with a token to use another name"
            )
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return _refuse(403, "pages from other sites may not use this server")
        if self.token is not None and not self._has_token(connection, self.token):
            detail = "open the link that the server printed, or send Authorization: Bearer TOKEN"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _has_token(self, connection: HTTPConnection, token: str) -> bool:
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        offered = (
            bearer if scheme.lower() == "bearer" else "",
            connection.query_params.get("token", ""),
            connection.cookies.get(_cookie_name(connection), ""),
        )
        return any(secrets.compare_digest(offer.encode(), token.encode()) for offer in offered)

    def _sign_in(self, connection: HTTPConnection) -> Response | None:
        """Move the token from the printed link to a cookie, and so out of the address bar."""
        if self.token is None or connection.scope["path"] != "/" or "token" not in connection.query_params:
            return None
        response, is_secure = RedirectResponse("./", 303), connection.scope["scheme"] == "https"
        response.set_cookie(
            _cookie_name(connection), self.token, httponly=True, samesite="lax", secure=is_secure
        )
        return response


def _names_loopback(host: str) -> bool:
    match = _HOST_AND_PORT.fullmatch(host)
    return match is not None and is_loopback(match[1] or match[2])


def _cookie_name(connection: HTTPConnection) -> str:
    """Cookies ignore ports, so two servers on one machine need two names."""
    return f"fewsound-{sha256(connection.headers.get('host', '').encode()).hexdigest()[:8]}"


def _refuse(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)


def _with_safe_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            own = {name for name, _ in message["headers"]}
            message["headers"] = [*message["headers"], *(h for h in _SAFE_HEADERS.items() if h[0] not in own)]
        await send(message)

    return sending
