"""FFmpeg's readers, and what they leave unsaid: that a file is cut short, and how much was lost within it."""

import io
import mmap
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from math import inf
from typing import Any, BinaryIO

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
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_ESTIMATED_LENGTHS = {"aac", "ac3", "eac3", "amr", "asf", "mpeg", "mpegts", "wav", "w64", "aiff"}
_OGG_PAGE_BYTES, _OGG_HEAD_BYTES, _OGG_LAST_PAGE = 65307, 27, 4
_TRANSPORT_PACKET_BYTES = 188

Gap = float  # seconds

_JITTER_S = 0.05  # of timestamps, where nothing is known to be wrong
_ROUNDING_S = 0.002
_PADDING_SAMPLES, _PADDING_S = 3200, 0.1  # that an encoder may count in a length
_MAX_GAP_S = 3600.0
_MAX_FAILED_READS = 1000
_CHECKSUMMED = {"flac", "ac3", "eac3"}
_FRAME_FORMATS = {"mp3", "aac", "ac3", "eac3"}  # bare frames, with no container and no times
_AC3 = b"\x0b\x77"
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")


def open_container(file: Any, form: str | None = None, **options: str) -> InputContainer:
    container: InputContainer = av.open(
        file, "r", form, container_options=_OPTIONS | options, **_LENIENT_TAGS
    )
    return container


def _declared_seconds(container: InputContainer, track: av.AudioStream) -> float | None:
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


class Timeline:
    """A compressed track's frames, with the length of each gap between them, so that times stay true.

    `file` is what the `container` reads, to look for lost frames in. A pipe has none.
    """

    def __init__(self, container: InputContainer, track: av.AudioStream, file: BinaryIO | None) -> None:
        self._container, self._track, self._file = container, track, file
        self._declared_s = _declared_seconds(container, track) if file else None
        self._now: float | None = None  # on the file's clock
        self.damaged = False
        if track.codec_context.name in _CHECKSUMMED:
            track.codec_context.options = {"err_detect": "crccheck+explode"}

    def __iter__(self) -> Iterator[av.AudioFrame | Gap]:
        form = self._container.format.name
        if form in _FRAME_FORMATS:
            return self._by_bytes()
        return self._by_pages() if form == "ogg" and self._file else self._by_timestamps()

    def _by_timestamps(self) -> Iterator[av.AudioFrame | Gap]:
        for _, gap, frame in self._timed_frames():
            if gap:
                yield gap
            yield frame
        self._missing_at_end()

    def _by_pages(self) -> Iterator[av.AudioFrame | Gap]:
        """FFmpeg times an Ogg page by the one before it, so a gap shows one page late."""
        page: list[av.AudioFrame] = []
        place = None
        for packet, gap, frame in self._timed_frames():
            if gap:
                yield gap
            if packet.pos != place:
                yield from page
                page, place = [], packet.pos
            page.append(frame)
        if missing := self._missing_at_end():
            yield min(missing, _MAX_GAP_S)
        yield from page

    def _by_bytes(self) -> Iterator[av.AudioFrame | Gap]:
        losses, last, self._now = None, _LastFrame(), 0.0
        for index, (packet, frames) in enumerate(self._decoded()):
            if frames is None and losses is None:
                losses = _find_losses(self._file) if self._file else {}
                self.damaged |= bool(losses)
            if losses and index in losses:
                self._now += losses[index]
                yield min(losses[index], _MAX_GAP_S)
            for frame in frames or ():
                last.note(packet)
                self._now += frame.samples / frame.sample_rate
                yield frame
        self.damaged |= last.is_cut
        # FFmpeg swaps the stated length of a file with long tags for an estimate, so go by bytes as well.
        if (self._declared_s or 0) * (self._track.codec_context.bit_rate or 0) / 8 > (
            self._container.size or 0
        ):
            self._missing_at_end()

    def _timed_frames(self) -> "Iterator[tuple[av.Packet[Any], Gap, av.AudioFrame]]":
        """Each frame, with its packet and the gap before it."""
        steady = _ROUNDING_S if self._container.format.name == "flac" else _JITTER_S
        tolerance, end = steady, (self._container.start_time or 0) / av.time_base + (self._declared_s or inf)
        for packet, frames in self._decoded():
            if frames is None:
                self.damaged, tolerance = True, _ROUNDING_S
                if self._now is None and packet.pts is not None:
                    self._now = max(float(packet.pts * packet.time_base), 0)
            for frame in frames or ():
                if (time := frame.time) is None:
                    time = self._now or 0.0
                late = 0.0 if self._now is None else time - self._now
                gap = late if tolerance < late < _MAX_GAP_S and time <= end else 0.0
                # Any other leap is the clock starting again, as in recordings that were joined.
                start = time if self._now is None or gap or abs(late) > _JITTER_S else self._now
                self._now, tolerance = start + frame.samples / frame.sample_rate, steady
                self.damaged |= bool(gap)
                yield packet, gap, frame

    def _missing_at_end(self) -> Gap:
        missing = (self._declared_s or 0) - (self._now or 0)
        if missing <= max(_PADDING_S, _PADDING_SAMPLES / self._track.codec_context.sample_rate):
            return 0.0
        self.damaged = True
        return missing

    def _decoded(self) -> "Iterator[tuple[av.Packet[Any], list[av.AudioFrame] | None]]":
        """None stands for the frames of a packet that cannot be decoded."""
        decode = self._track.codec_context.decode
        for _ in range(_MAX_FAILED_READS):  # many readers find their feet again if they are asked again
            with suppress(av.FFmpegError):
                for packet in self._container.demux(self._track):
                    try:
                        frames = decode(packet)
                    except av.FFmpegError:
                        frames = None
                    yield packet, frames
                return
            self.damaged = True


class _LastFrame:
    """An MP3 or AC-3 frame that is cut short still decodes, but is shorter than others with its header."""

    def __init__(self) -> None:
        self._sizes: dict[bytes, int] = {}
        self.is_cut = False

    def note(self, packet: "av.Packet[Any]") -> None:
        frame = bytes(packet)[:6].ljust(6)
        header = frame[4:] if frame.startswith(_AC3) else frame[:3]
        if frame[1] & 6:  # AAC's frames have no layer, and any size
            self.is_cut = packet.size < self._sizes.setdefault(header, packet.size)


def _find_losses(file: BinaryIO) -> dict[int, float]:
    """The seconds lost before each packet that follows damage, by its number. This decodes the whole file.

    Bare frames carry no times, so the bytes between the good ones say what was lost.
    """
    with ExitStack() as stack:
        data: bytes | mmap.mmap
        if isinstance(file, io.BytesIO):
            data = file.getvalue()
        else:
            data = stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        container = stack.enter_context(open_container(io.BytesIO(data) if isinstance(data, bytes) else data))
        track, last = container.streams.audio[0], _LastFrame()
        skipped: dict[int, int] = {}
        end, good_bytes, good_s = 0, 0, 0.0

        def note_skipped(index: int, start: int) -> None:
            if end and start > end and not data[end : end + 16].startswith(_TAGS):
                skipped[index] = start - end

        with suppress(av.FFmpegError):
            for index, packet in enumerate(container.demux(track)):
                with suppress(av.FFmpegError):
                    if (frames := track.codec_context.decode(packet)) and (
                        start := data.find(bytes(packet), end)
                    ) >= 0:
                        note_skipped(index, start)
                        last.note(packet)
                        end, good_bytes = start + packet.size, good_bytes + packet.size
                        good_s += sum(frame.samples / frame.sample_rate for frame in frames)
        seconds_a_byte = good_s / max(good_bytes, 1)
        # The bit rate can vary, and bytes can be missing altogether, so a stated length knows better.
        if skipped and not last.is_cut and (declared_s := _declared_seconds(container, track) or 0) > good_s:
            seconds_a_byte = (declared_s - good_s) / (sum(skipped.values()))
        note_skipped(-1, len(data))
        return {index: count * seconds_a_byte for index, count in skipped.items()}
