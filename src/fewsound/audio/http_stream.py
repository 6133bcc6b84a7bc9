"""Audio over HTTP. Python fetches it, since FFmpeg checks no certificate and follows any redirect."""

import ssl
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse, responses
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlsplit

from fewsound.arrays import Floats
from fewsound.audio.address import Address
from fewsound.audio.decode import AudioStream
from fewsound.audio.headers import is_placeholder
from fewsound.audio.inputs import Pipe
from fewsound.audio.live import PATIENCE_S, Source, UnreachableError, pipe, source_of
from fewsound.audio.restarts import as_file
from fewsound.errors import AudioError

_CHUNK_BYTES = 1 << 16


def http_stream(address: Address, rate: int | None, channels: int = 1, channel: int | None = None) -> Source:
    """The blocks run out only if the URL is a whole file. Without a `rate`, nothing counts as raw samples."""
    name, response = str(address), _get(address)
    is_file = response.length is not None and not is_placeholder(response.length)
    breaks: list[UnreachableError] = []  # the decoder sees only an end, so that it gives all that it holds

    def chunks() -> Iterator[bytes]:
        try:
            yield from iter(lambda: response.read1(_CHUNK_BYTES), b"")
            if response.length or not is_file:
                breaks.append(UnreachableError(f"{name}: the stream ended"))
        except (OSError, HTTPException) as error:
            breaks.append(_unreachable(name, error))

    def blocks() -> Iterator[Floats]:
        with response:
            yield from source.blocks
        if breaks:
            raise breaks[0]

    try:
        file = as_file(chunks())
        source = (
            pipe(file, rate, channels, name, channel)
            if rate
            else source_of(AudioStream(Pipe(file), name, channel))
        )
    except AudioError as error:
        response.close()
        kind = response.headers.get("Content-Type", "").lower()
        raise breaks[0] if breaks and "text/" not in kind and "mpegurl" not in kind else error from None
    return Source(name, source.rate, blocks())


class _SameHost(request.HTTPRedirectHandler):
    """Only the host that the user named is asked, and never with less protection than the user chose."""

    def redirect_request(self, *arguments: Any) -> request.Request | None:
        old, new = urlsplit(arguments[0].full_url), urlsplit(arguments[-1])
        is_allowed = new.hostname == old.hostname and new.scheme in (old.scheme, "https")
        return super().redirect_request(*arguments) if is_allowed else None


def _get(address: Address) -> HTTPResponse:
    """Errors are told in our own words, since Python's and the server's may quote the URL."""
    passwords = request.HTTPPasswordMgrWithDefaultRealm()
    if address.user:
        passwords.add_password(None, str(address), address.user, address.password)
    logins = request.HTTPDigestAuthHandler(passwords), request.HTTPBasicAuthHandler(passwords)
    opener = request.build_opener(request.ProxyHandler({}), _SameHost(), *logins)
    try:
        response: HTTPResponse = opener.open(f"{address}{address.path}", timeout=PATIENCE_S)
    except HTTPError as error:
        error.close()
        answer = f"{address}: the server answered {error.code} {responses.get(error.code, '')}".rstrip()
        advice = "; a redirect is followed only on the same host" if error.code < 400 else ""
        raise (UnreachableError if error.code >= 500 else AudioError)(answer + advice) from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise AudioError(f"{address}: its certificate is not trusted ({cause.verify_message})") from None
        raise _unreachable(str(address), cause) from None
    except ValueError:  # as for a login that is neither Basic nor Digest
        raise AudioError(f"{address}: cannot log in; check the user and the password") from None
    return response


def _unreachable(name: str, error: object) -> UnreachableError:
    reason = "no answer" if isinstance(error, TimeoutError) else getattr(error, "strerror", None)
    return UnreachableError(f"{name}: {reason or 'the connection broke, or this is not HTTP'}")
