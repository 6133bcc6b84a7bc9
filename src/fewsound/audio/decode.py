"""The one decoder: a file or its bytes in, mono blocks out."""

import io
import logging
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Self

import av
import numpy as np
import soxr

from fewsound.arrays import Floats
from fewsound.audio.mixing import Mixer
from fewsound.audio.sound import checked_rate
from fewsound.errors import AudioError
from fewsound.storage import PathLike

_BLOCK_SAMPLES = 1 << 18
_PACKETS_JOINED = 32
_SHORT_FILE_BYTES = 1 << 18
_OPTIONS = {
    # Playlists and their kin name other files and URLs. Neither those formats nor any protocol is allowed.
    "format_whitelist": (
        "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,au,caf,amr,asf,avi,wv,ape,ac3,eac3,flv,mpeg,mpegts,nistsphere"
    ),
    "protocol_whitelist": "none",
    "max_probe_packets": "1",  # otherwise FFmpeg searches much of each WAV for a hidden codec
}

log = logging.getLogger(__name__)


def _opened(source: PathLike | bytes) -> BinaryIO:
    """A short file is read at once: FFmpeg's reads and seeks would each give up the GIL."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    path = source if isinstance(source, Path) else Path(source)
    return io.BytesIO(path.read_bytes()) if 0 < path.stat().st_size < _SHORT_FILE_BYTES else path.open("rb")


class AudioStream:
    """An open recording. Use it in a `with` block, and read `blocks` once.

    `seconds` is the length that the header claims, if any. `damaged` is known once the blocks have run out:
    the file was cut short or had undecodable parts, and gave what it holds.
    """

    def __init__(self, source: PathLike | bytes, name: str | None = None) -> None:
        self.name = name or ("audio" if isinstance(source, bytes) else str(source))
        self.damaged = False
        with ExitStack() as stack:
            try:
                file = stack.enter_context(_opened(source))
                form = "wav" if self._read_header(file).startswith(b"WAVE", 8) else None  # saves probing
                self._container = stack.enter_context(
                    av.open(file, "r", form, container_options=_OPTIONS, metadata_errors="ignore")
                )
            except (av.FFmpegError, OSError, ValueError) as error:
                from_system = isinstance(error, OSError) and not isinstance(error, av.FFmpegError)
                reason = getattr(error, "strerror", None) if from_system else "not audio that can be decoded"
                raise AudioError(f"{self.name}: {reason}") from error
            tracks = [track for track in self._container.streams.audio if track.codec_context is not None]
            if not tracks:
                raise AudioError(f"{self.name}: the file has no sound track that can be decoded")
            self._track = tracks[0]
            self.rate = checked_rate(self._track.rate, self.name)
            duration = self._container.duration
            self.seconds = duration / av.time_base if duration and duration > 0 else None
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def blocks(self, rate: int | None = None) -> Iterator[Floats]:
        """Mono float32 blocks of any length, at `rate` or the file's own."""
        rate = rate or self.rate
        resampler, source_rate, seconds = None, rate, 0.0
        nothing = np.empty(0, np.float32)
        mixer = Mixer(self.rate, self.name, 32)
        for frame in self._joined_frames():
            if frame.sample_rate != source_rate:  # recordings joined end to end can change rate
                if resampler:
                    yield resampler.resample_chunk(nothing, last=True)
                source_rate = checked_rate(frame.sample_rate, self.name)
                resampler = None if source_rate == rate else soxr.ResampleStream(source_rate, rate, 1)
            pcm = frame.to_ndarray()
            block = mixer.mix(
                pcm.T if frame.format.is_planar else pcm.reshape(frame.samples, -1),
                last=frame.samples < _BLOCK_SAMPLES,
            )
            seconds += frame.samples / source_rate
            yield resampler.resample_chunk(block) if resampler else block
        if resampler:
            yield resampler.resample_chunk(mixer.flush(), last=True)
        elif len(rest := mixer.flush()):
            yield rest
        if not seconds:
            raise AudioError(f"{self.name}: the file holds no audio")
        # Other formats' lengths are estimates, or the length of the video.
        if self._container.format.name == "flac" and seconds < (self.seconds or 0) - 0.01:
            self.damaged = True
        if self.damaged:
            log.warning("%s: the file is truncated or damaged; using the %.2f s it holds", self.name, seconds)

    def _read_header(self, file: BinaryIO) -> bytes:
        """The first bytes, checked against the file's size."""
        if not file.seekable():
            return b""
        header = file.read(12)
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        if not size:
            raise AudioError(f"{self.name}: the file is empty")
        # FFmpeg hides a short WAV by trusting the file's size. Piped WAVs claim about 2 or 4 GB.
        claimed = int.from_bytes(header[4:8], "little")
        self.damaged = header.startswith(b"RIFF") and size < claimed < 0x7FFF0000
        return header

    def _packets(self) -> "Iterator[av.Packet[Any]]":
        """A WAV's packets are tiny, and plain PCM decodes just as well when they are joined."""
        packets = self._container.demux(self._track)
        if self._container.format.name != "wav" or not self._track.codec_context.name.startswith("pcm_"):
            yield from packets
            return
        while joined := b"".join(islice(packets, _PACKETS_JOINED)):
            yield av.Packet(joined)

    def _frames(self) -> Iterator[av.AudioFrame]:
        try:
            for packet in self._packets():
                try:
                    yield from self._track.decode(packet)
                except av.FFmpegError:
                    self.damaged = True
        except av.FFmpegError:
            self.damaged = True

    def _joined_frames(self) -> Iterator[av.AudioFrame]:
        """Codecs' frames are a few milliseconds long; joining them in C saves most of the Python time."""
        queue, form = av.AudioFifo(), None
        for frame in self._frames():
            frame.pts = None
            next_form = (frame.sample_rate, frame.format.name, frame.layout.nb_channels)
            if next_form != form or queue.samples >= _BLOCK_SAMPLES:
                if joined := queue.read():
                    yield joined
                queue, form = av.AudioFifo(), next_form
            queue.write(frame)
        if joined := queue.read():
            yield joined
