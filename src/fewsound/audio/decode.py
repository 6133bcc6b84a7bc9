"""The one decoder: a file, its bytes or a pipe in, mono blocks out."""

import io
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

import av
import numpy as np
import soxr
from av.container import InputContainer

from fewsound.arrays import Floats
from fewsound.audio.clock import start_of
from fewsound.audio.containers import Gap, Timeline, is_cut_short, open_container
from fewsound.audio.headers import Header
from fewsound.audio.inputs import ENDLESS, File, Input, Pipe
from fewsound.audio.mixing import Mixer, Pcm, bits_used, pick_channel
from fewsound.audio.sound import MAX_RATE_HZ, checked_rate
from fewsound.errors import AudioError
from fewsound.storage import PathLike

_BLOCK_SAMPLES = 1 << 18
_LIVE_BLOCKS_PER_S = 50
_SHORT_FILE_BYTES = 1 << 18
_LIVE_PROBE_MICROSECONDS = "100000"  # FFmpeg would wait for 5 s of audio
_DTYPE_LETTERS = {"u": "u", "s": "i", "f": "f", "d": "f"}  # by the first letter of FFmpeg's name

log = logging.getLogger(__name__)


def _opened(source: PathLike | bytes) -> BinaryIO:
    """A short file is read at once: FFmpeg's reads and seeks would each give up the GIL."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    path = source if isinstance(source, Path) else Path(source)
    return io.BytesIO(path.read_bytes()) if 0 < path.stat().st_size < _SHORT_FILE_BYTES else path.open("rb")


class AudioStream:
    """An open recording. Use it in a `with` block, and read `blocks` once.

    The channels are mixed, unless one `channel` is chosen, counted from 1.
    `rate` is the true one: `expansion` times the file's own, if its `guano` says that it was slowed down.
    `seconds` is the length that the file claims, if any. `damaged` is known once the blocks have run out:
    the file was cut short or had undecodable parts, and gave what it holds.
    """

    def __init__(
        self, source: PathLike | bytes | Pipe, name: str | None = None, channel: int | None = None
    ) -> None:
        self.channel = channel
        self.name = name or ("audio" if isinstance(source, bytes) else str(source))
        self._pipe = source if isinstance(source, Pipe) else None
        with self._explained(), ExitStack() as stack:
            if isinstance(source, Pipe):
                self._input: Input = source
            elif (file := stack.enter_context(_opened(source))).seekable():
                self._input = File(file)
            else:
                self._input = self._pipe = Pipe(cast(io.BufferedIOBase, file))
            self._container = stack.enter_context(self._open())
            if (track := _sound_track(self._container)) is None:
                raise AudioError(f"{self.name}: the file has no sound track that can be decoded")
            self._track, self._codec = track, track.codec_context
            self.channels: int = self._codec.channels
            self.expansion = _expansion(self.guano, self._codec.sample_rate)
            self.rate = checked_rate(self._codec.sample_rate * self.expansion, self.name)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def seconds(self) -> float | None:
        if self._pipe:
            return None
        if self._header and _is_pcm(self._track):
            return (self._header.stop - self._header.start) / self._frame_bytes / self.rate
        return max(self._container.duration or 0, 0) / av.time_base / self.expansion or None

    @property
    def start(self) -> datetime | None:
        """When the recording began, if its metadata or its name says."""
        tags = {**self._container.metadata, **self._track.metadata}
        return start_of(self.name, self.guano, " ".join(tags.values()))

    def blocks(self) -> Iterator[Floats]:
        """Mono float32 blocks of any length, at `rate`."""
        rate, seconds, lost_s = self.rate, 0.0, 0.0
        # Recordings that were joined end to end can change rate.
        for file_rate, pieces in groupby(self._pieces(), key=lambda piece: piece[0]):
            own_rate = checked_rate(file_rate * self.expansion, self.name)
            mixer = Mixer(own_rate, self.name)
            resampler = None if own_rate == rate else soxr.ResampleStream(own_rate, rate, 1)
            for block in self._mixed((pcm for _, pcm in pieces), mixer):
                seconds += len(block) / own_rate
                yield resampler.resample_chunk(block) if resampler else block
            if resampler:
                yield resampler.resample_chunk(np.empty(0, np.float32), last=True)
            lost_s += mixer.silenced / own_rate
        if not seconds:
            raise AudioError(f"{self.name}: the file holds no audio")
        if lost_s > seconds / 2:
            raise AudioError(f"{self.name}: most samples are NaN, infinite or wildly large")
        if self.damaged:
            log.warning("%s: the file is truncated or damaged; using the %.2f s it holds", self.name, seconds)
        self.damaged |= bool(lost_s)

    def _open(self) -> InputContainer:
        source = self._input
        if not (start := source.at(0, 12)):
            raise AudioError(f"{self.name}: the file is empty")
        self._header = header = Header.read(source)
        self.guano = header.guano if header else {}
        self.damaged = header.is_truncated if header else isinstance(source, File) and is_cut_short(source)
        # This saves probing, which also refuses an AU whose size is 0.
        form = "wav" if start.endswith(b"WAVE") else "au" if start.startswith(b".snd") else None
        if header and (not header.is_honest or header.is_24_in_32):
            with suppress(av.FFmpegError):  # an AIFF may name its codec after the samples
                stub = open_container(io.BytesIO(header.stub()), form)
                if (track := _sound_track(stub)) and _is_pcm(track):
                    return stub
                stub.close()
        options = {"ignore_length": "1"} if form == "wav" and header and not header.is_honest else {}
        if isinstance(source, Pipe):
            return open_container(source, form, analyzeduration=_LIVE_PROBE_MICROSECONDS, **options)
        source.file.seek(0)
        return open_container(source.file, form, **options)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Name the file in every failure, and raise a Ctrl-C that came while FFmpeg was reading."""
        try:
            yield
        except (av.FFmpegError, OSError, ValueError) as error:
            from_system = isinstance(error, OSError) and not isinstance(error, av.FFmpegError)
            reason = getattr(error, "strerror", None) if from_system else "not audio that can be decoded"
            raise AudioError(f"{self.name}: {reason}") from error
        finally:
            if self._pipe and self._pipe.interrupt:
                raise self._pipe.interrupt

    @property
    def _frame_bytes(self) -> int:
        bits = "".join(filter(str.isdecimal, self._codec.name))  # as in pcm_s24le; pcm_alaw has 8
        return int(bits or 8) // 8 * max(self._codec.channels, 1)

    def _mixed(self, pieces: Iterable[Pcm], mixer: Mixer) -> Iterator[Floats]:
        is_padded = self._header is not None and self._header.is_24_in_32
        # Programs write 16-bit values into wide WAVs. All other codecs fill their samples from the top.
        is_wide = self._codec.name.startswith(("pcm_s32", "pcm_s64"))
        for pcm in pieces:
            pcm = pick_channel(pcm, self.channel, self.name)
            if is_padded and not (pcm >> 24).any():  # the spare byte is 0, not the sign
                pcm = pcm << 8 >> 8
            depths = (16, 24, 32) if is_padded else (16, 32, 64) if is_wide else (32,)
            mixer.bits = mixer.bits or bits_used(pcm, depths)
            yield mixer.mix(pcm)
        if len(rest := mixer.flush()):
            yield rest

    def _pieces(self) -> Iterator[tuple[int, Pcm]]:
        """Each is a rate and [samples, channels]."""
        source, track = self._input, self._track
        with self._explained():
            if self._header and _is_pcm(track):
                for data in self._sample_bytes(self._header):
                    yield from (
                        (self._codec.sample_rate, _samples(frame))
                        for frame in self._codec.decode(av.Packet(data))
                    )
                return
            file = source.file if isinstance(source, File) else None
            timeline = Timeline(self._container, track, file)
            silence = np.zeros((1, self.channel or 1), np.float32)
            yield from _joined(timeline, self._codec.sample_rate, _BLOCK_SAMPLES if file else 1, silence)
            self.damaged |= timeline.damaged

    def _sample_bytes(self, first: Header) -> Iterator[bytes]:
        """FFmpeg would believe the header's size, and wait for a tenth of a second of a pipe."""
        source, width = self._input, self._frame_bytes
        count = width * (
            self._codec.sample_rate // _LIVE_BLOCKS_PER_S if isinstance(source, Pipe) else _BLOCK_SAMPLES
        )
        header: Header | None = first
        while header:
            if header.format != first.format:
                raise AudioError(f"{self.name}: it joins recordings of different formats; keep them apart")
            for offset in range(header.start, ENDLESS, count):
                if isinstance(source, Pipe):
                    source.drop_before(offset)
                    if offset + count > header.stop and not header.ends_at(header.stop):
                        header.stop = ENDLESS
                data = source.at(offset, min(count, header.stop - offset))
                if len(data) >= width:
                    yield data[: len(data) // width * width]
                if len(data) < count:
                    break
            header = header.next_header() if offset + len(data) == header.stop else None


def _sound_track(container: InputContainer) -> av.AudioStream | None:
    return next((track for track in container.streams.audio if track.codec_context is not None), None)


def _is_pcm(track: av.AudioStream) -> bool:
    return track.codec_context.name.startswith("pcm_")


def _expansion(guano: dict[str, str], rate: int) -> float:
    """A factor that gives an impossible rate was written beside a rate that is already the true one."""
    with suppress(KeyError, ValueError):
        if 1 < (factor := float(guano["TE"])) <= MAX_RATE_HZ / max(rate, 1):
            return factor
    return 1


def _joined(
    frames: Iterable[av.AudioFrame | Gap], rate: int, samples: int, silence: Pcm
) -> Iterator[tuple[int, Pcm]]:
    """Codecs' frames are a few milliseconds long; joining them in C saves most of the Python time."""
    queue = av.AudioFifo()

    def queued() -> Iterator[tuple[int, Pcm]]:
        if joined := queue.read():
            yield joined.sample_rate, _samples(joined)

    for frame in frames:
        if isinstance(frame, Gap):
            yield from queued()
            for left in range(round(frame * rate), 0, -_BLOCK_SAMPLES):
                yield rate, silence.repeat(min(left, _BLOCK_SAMPLES), axis=0)
            continue
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # the rate, the type or the channels have changed
            yield from queued()
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= samples:
            yield from queued()
    yield from queued()


def _samples(frame: av.AudioFrame) -> Pcm:
    """PyAV's `to_ndarray` copies, and lacks 64-bit integers."""
    dtype, channels = f"{_DTYPE_LETTERS[frame.format.name[0]]}{frame.format.bytes}", frame.layout.nb_channels
    planes: Any = frame.planes
    if frame.format.is_planar and channels > 1:
        return np.stack([np.frombuffer(plane, dtype, frame.samples) for plane in planes]).T
    return np.frombuffer(planes[0], dtype, frame.samples * channels).reshape(-1, channels)
