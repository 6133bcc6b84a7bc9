"""The sound of a camera's RTSP stream."""

import logging
from collections.abc import Iterator
from itertools import chain

import av

from fewsound.arrays import Floats
from fewsound.audio.address import Address
from fewsound.audio.live import PATIENCE_S, Source, UnreachableError
from fewsound.audio.mixing import Mixer, pick_channel
from fewsound.audio.sound import checked_rate
from fewsound.errors import AudioError

_OPTIONS = {
    "allowed_media_types": "audio",  # the picture is not even sent
    "rtsp_flags": "prefer_tcp",  # UDP loses packets while the reader is busy
    "protocol_whitelist": "tcp,udp,rtp",
    "analyzeduration": "100000",
}
_JITTER_S = 0.25  # of a camera's timestamps

log = logging.getLogger(__name__)


def rtsp_stream(address: Address, channel: int | None = None) -> Source:
    """The blocks never run out: the stream's end is an error."""
    name, frames = str(address), _frames(address)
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


def _frames(address: Address) -> Iterator[av.AudioFrame]:
    try:
        url = address.url_with_password
        with av.open(url, "r", "rtsp", container_options=_OPTIONS, timeout=PATIENCE_S) as container:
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
