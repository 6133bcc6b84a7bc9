"""Live audio: what a source is, and the source that a pipe makes."""

import io
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from fewsound.arrays import Floats
from fewsound.audio.containers import holds_frames
from fewsound.audio.decode import AudioStream
from fewsound.audio.inputs import Pipe
from fewsound.audio.mixing import MAX_CHANNELS
from fewsound.audio.restarts import as_file, realigned
from fewsound.audio.sound import checked_rate
from fewsound.audio.wav import wav_header
from fewsound.errors import AudioError

STALL_S = 3.0  # recorders that write to a pipe can pause for 2 s between blocks
PATIENCE_S = 10.0  # a server that sends nothing for so long is opened again

_RAW_RATE_HZ = 16000
_SNIFFED_BYTES = 4096
_MARKS = (
    *(
        b"RIFF",
        b"RIFX",
        b"RF64",
        b"BW64",
        b"riff",
        b"FORM",
        b"caff",
        b".snd",
        b"NIST",
        b"fLaC",
        b"wvpk",
        b"MAC ",
    ),
    *(b"OggS", b"ID3\2", b"ID3\3", b"ID3\4", b"#!AM", b"FLV\1", b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75"),
    *(b"G@\x11\x10", b"G@\0\x10", b"\0\0\1\xba"),  # MPEG's transport and program streams
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """`blocks` are mono."""

    name: str
    rate: int
    blocks: Iterator[Floats]


class UnreachableError(AudioError):
    """A source is away, and may come back."""


def pipe(
    file: io.BufferedIOBase,
    rate: int | None,
    channels: int = 1,
    name: str = "standard input",
    channel: int | None = None,
) -> Source:
    """Any format that can be read in order, or else raw little-endian 16-bit samples at `rate`."""
    source = Pipe(file)
    if not (start := source.at(0, 8)):
        raise AudioError(f"{name}: it holds no audio")
    if not (
        start.startswith(_MARKS) or start.endswith(b"ftyp") or holds_frames(source.at(0, _SNIFFED_BYTES))
    ):
        if channels > MAX_CHANNELS:
            raise AudioError(f"{name}: {channels} channels are more than the limit of {MAX_CHANNELS}")
        if rate is None:
            log.info("reading raw 16-bit samples at %d Hz; --rate says otherwise", _RAW_RATE_HZ)
        source = Pipe(as_file(realigned(iter(partial(source.read, _SNIFFED_BYTES), b""), channels, name)))
        source.prepend(wav_header(checked_rate(rate or _RAW_RATE_HZ, name), channels))
    stream = AudioStream(source, name, channel)
    if rate not in (None, stream.rate) or channels not in (1, stream.channels):
        raise AudioError(f"{name}: its header disagrees with --rate or --channels, which are for raw samples")
    return source_of(stream)


def source_of(stream: AudioStream) -> Source:
    def blocks() -> Iterator[Floats]:
        with stream:
            yield from stream.blocks()

    return Source(stream.name, stream.rate, blocks())
