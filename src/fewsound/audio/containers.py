"""FFmpeg's readers, opened one way, and what they leave unsaid about a file that is cut short."""

import io
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer

from fewsound.audio.headers import is_placeholder
from fewsound.audio.inputs import File

_OPTIONS = {
    # Playlists and their kin name other files and URLs. Neither those formats nor any protocol is allowed.
    "format_whitelist": (
        "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,au,caf,amr,asf,avi,wv,ape,ac3,eac3,flv,mpeg,mpegts,nistsphere"
    ),
    "protocol_whitelist": "none",
    "max_probe_packets": "1",  # otherwise FFmpeg searches much of each WAV for a hidden codec
}
# PyAV 18 raises for tags that are not UTF-8 unless told not to. PyAV 19 never does, and has no such argument.
_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_ESTIMATED_LENGTHS = {"aac", "ac3", "eac3", "amr", "asf", "mpeg", "mpegts", "wav", "w64", "aiff"}
_OGG_PAGE_BYTES, _OGG_HEAD_BYTES, _OGG_LAST_PAGE = 65307, 27, 4
_TRANSPORT_PACKET_BYTES = 188


def open_container(file: Any, form: str | None = None, **options: str) -> InputContainer:
    container: InputContainer = av.open(file, "r", form, container_options=_OPTIONS | options, **_TAGS)
    return container


def declared_seconds(container: InputContainer, track: av.AudioStream) -> float | None:
    """The track's length, if the file states it: not FFmpeg's estimate, nor the length of a video."""
    # An MP3 has a start time only if it has the encoder's header, which also counts the frames.
    if container.format.name in _ESTIMATED_LENGTHS or (
        container.format.name == "mp3" and not track.start_time
    ):
        return None
    if track.duration and track.time_base:
        return float(track.duration * track.time_base)
    if container.duration and len(container.streams) == 1:
        return container.duration / av.time_base
    with suppress(KeyError, ValueError):
        hours, minutes, seconds = map(float, track.metadata["DURATION"].split(":"))  # Matroska's
        return 3600 * hours + 60 * minutes + seconds
    return None


def is_cut_short(source: File) -> bool:
    """For the formats whose length FFmpeg takes from what is there."""
    head = source.at(0, 12)
    if head.startswith(b"OggS"):
        tail = source.at(max(source.size - _OGG_PAGE_BYTES, 0), _OGG_PAGE_BYTES)
        page = tail[tail.rfind(b"OggS\0") :]
        if len(page) < _OGG_HEAD_BYTES or not page[5] & _OGG_LAST_PAGE:
            return True
        segments = page[_OGG_HEAD_BYTES - 1]
        return len(page) < _OGG_HEAD_BYTES + segments + sum(page[_OGG_HEAD_BYTES:][:segments])
    if head.startswith(b".snd"):
        size = int.from_bytes(head[8:])
        return source.size < int.from_bytes(head[4:8]) + size and not is_placeholder(size)
    if head.startswith(b"G@"):
        return source.size % _TRANSPORT_PACKET_BYTES > 0
    size = int.from_bytes(head[4:8], "little")
    return head.endswith(b"AVI ") and source.size < size and not is_placeholder(size)


def holds_frames(start: bytes) -> bool:
    """Whether these bytes are mostly MP3 frames or their kin, which have no mark to be known by."""
    decoded = []
    with suppress(av.FFmpegError, ValueError), open_container(io.BytesIO(start)) as container:
        for packet in container.demux(audio=0) if container.streams.audio else ():
            with suppress(av.FFmpegError):
                if packet.size and packet.decode():
                    decoded.append(packet.size)
    return len(decoded) > 1 and sum(decoded) - max(decoded) > len(start) / 4
