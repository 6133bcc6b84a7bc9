"""Live audio: a microphone, or a pipe."""

import io
import logging
from collections.abc import Iterator
from dataclasses import dataclass

from fewsound.arrays import Floats
from fewsound.audio.containers import holds_frames
from fewsound.audio.decode import AudioStream
from fewsound.audio.inputs import Pipe
from fewsound.audio.mixing import MAX_CHANNELS
from fewsound.audio.sound import checked_rate
from fewsound.audio.wav import wav_header
from fewsound.errors import AudioError, require_extra

_BLOCKS_PER_S = 50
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


def microphone(device: str | None, rate: int | None) -> Source:
    """`device` is a number or part of a name. Recording starts when the first block is asked for."""
    require_extra("listen", "sounddevice")
    try:
        import sounddevice
    except OSError as error:
        raise AudioError("the microphone needs the PortAudio library (on Debian: libportaudio2)") from error
    chosen = int(device) if device and device.isdecimal() else device
    advice = "`python -m sounddevice` lists the devices, and `fewsound listen MODEL -` reads a pipe"

    def blocks(rate: int) -> Iterator[Floats]:
        try:
            with sounddevice.InputStream(rate, device=chosen, channels=1, dtype="float32") as opened:
                while True:
                    block, overflowed = opened.read(rate // _BLOCKS_PER_S)
                    if overflowed:
                        log.warning(
                            "some audio was lost because the computer fell behind; try --encoder fast"
                        )
                    yield block[:, 0]
        except sounddevice.PortAudioError as error:
            raise AudioError(f"the microphone failed ({error}); {advice}") from error

    try:
        found = sounddevice.query_devices(chosen, "input")
    except (sounddevice.PortAudioError, ValueError) as error:
        raise AudioError(f"found no microphone ({error}); {advice}") from error
    rate = rate or round(found["default_samplerate"])
    return Source(found["name"], rate, blocks(rate))


def pipe(
    file: io.BufferedIOBase, rate: int | None, channels: int = 1, name: str = "standard input"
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
        source.prepend(wav_header(checked_rate(rate or _RAW_RATE_HZ, name), channels))
    stream = AudioStream(source, name)
    if rate not in (None, stream.rate) or channels not in (1, stream.channels):
        raise AudioError(f"{name}: its header disagrees with --rate or --channels, which are for raw samples")

    def blocks() -> Iterator[Floats]:
        with stream:
            yield from stream.blocks()

    return Source(name, stream.rate, blocks())
