"""Damage in MP3 and its kin, whose frames carry no times: the bytes between good frames say what was lost."""

import io
import mmap
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO

import av

from fewsound.audio.containers import declared_seconds, open_container

_AC3 = b"\x0b\x77"
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")


class LastFrame:
    """An MP3 or AC-3 frame that is cut short still decodes, but is shorter than others with its header."""

    def __init__(self) -> None:
        self._sizes: dict[bytes, int] = {}
        self.is_cut = False

    def note(self, packet: "av.Packet[Any]") -> None:
        frame = bytes(packet)[:6].ljust(6)
        header = frame[4:] if frame.startswith(_AC3) else frame[:3]
        if frame[1] & 6:  # AAC's frames have no layer, and any size
            self.is_cut = packet.size < self._sizes.setdefault(header, packet.size)


def find_losses(file: BinaryIO) -> dict[int, float]:
    """The seconds lost before each packet that follows damage, by its number. This decodes the whole file."""
    with ExitStack() as stack:
        data: bytes | mmap.mmap
        if isinstance(file, io.BytesIO):
            data = file.getvalue()
        else:
            data = stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        container = stack.enter_context(open_container(io.BytesIO(data) if isinstance(data, bytes) else data))
        track, last = container.streams.audio[0], LastFrame()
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
        if skipped and not last.is_cut and (declared_s := declared_seconds(container, track) or 0) > good_s:
            seconds_a_byte = (declared_s - good_s) / (sum(skipped.values()))
        note_skipped(-1, len(data))
        return {index: count * seconds_a_byte for index, count in skipped.items()}
