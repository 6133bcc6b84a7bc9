"""Live audio from a URL.

Python fetches HTTP, since FFmpeg checks no certificate and follows any redirect. FFmpeg reads RTSP.
"""

import logging
import ssl
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse, responses
from itertools import chain
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlsplit

import av

from fewsound.arrays import Floats
from fewsound.audio.address import Address
from fewsound.audio.decode import AudioStream
from fewsound.audio.headers import is_placeholder
from fewsound.audio.inputs import Pipe
from fewsound.audio.live import PATIENCE_S, Source, UnreachableError, as_file, pipe, source_of
from fewsound.audio.mixing import Mixer, pick_channel
from fewsound.audio.sound import checked_rate
from fewsound.errors import AudioError

_CHUNK_BYTES = 1 << 16

_RTSP_OPTIONS = {
    "allowed_media_types": "audio",  # the picture is not even sent
    "rtsp_flags": "prefer_tcp",  # UDP loses packets while the reader is busy
    "protocol_whitelist": "tcp,udp,rtp",
    "analyzeduration": "100000",
}
_JITTER_S = 0.25  # of a camera's timestamps

log = logging.getLogger(__name__)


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
        media = response.headers.get("Content-Type", "").lower()
        raise breaks[0] if breaks and "text/" not in media and "mpegurl" not in media else error from None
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


def rtsp_stream(address: Address, channel: int | None = None) -> Source:
    """The blocks never run out: the stream's end is an error."""
    name, frames = str(address), _rtsp_frames(address)
    first = next(frames)
    rate = checked_rate(first.sample_rate, name)

    def blocks() -> Iterator[Floats]:
        mixer, due = Mixer(rate, name), None
        for frame in chain([first], frames):
            if frame.sample_rate != rate:
                raise UnreachableError(f"{name}: its sample rate changed")
            if due is not None and frame.time is not None and frame.time > due + _JITTER_S:
                log.warning("%s: lost %.2f s of audio on the way here", name, frame.time - due)
            due = None if frame.time is None else frame.time + frame.samples / rate
            pcm = frame.to_ndarray()
            pcm = pcm.T if frame.format.is_planar else pcm.reshape(frame.samples, -1)
            yield mixer.mix(pick_channel(pcm, channel, name))

    return Source(name, rate, blocks())


def _rtsp_frames(address: Address) -> Iterator[av.AudioFrame]:
    try:
        url = address.url_with_password
        with av.open(url, "r", "rtsp", container_options=_RTSP_OPTIONS, timeout=PATIENCE_S) as container:
            if not (tracks := [track for track in container.streams.audio if track.codec_context]):
                raise AudioError(f"{address}: the stream has no sound track that can be decoded")
            for packet in container.demux(tracks[0]):
                try:
                    yield from packet.decode()
                except av.InvalidDataError:
                    continue  # the timestamps show how much is lost
    except av.FFmpegError as error:  # its text quotes the URL
        reason = "no answer" if isinstance(error, av.ExitError) else error.strerror
        is_refusal = isinstance(error, av.HTTPClientError)
        raise (AudioError if is_refusal else UnreachableError)(f"{address}: {reason}") from None
    raise UnreachableError(f"{address}: the stream ended")
