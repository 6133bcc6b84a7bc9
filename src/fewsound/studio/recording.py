"""A long upload, decoded to a nameless file so that any moment can be reached in constant memory."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from fewsound.annotations import Event
from fewsound.audio import AudioStream, Sound
from fewsound.audio.clock import time_at
from fewsound.errors import DataError, TooLargeError
from fewsound.studio import limits


@dataclass(frozen=True)
class Box:
    """A stretch of a recording in seconds, and its band if it has one."""

    start: float
    end: float
    low_hz: float | None = None
    high_hz: float | None = None

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def shared_s(self, other: "Box") -> float:
        return min(self.end, other.end) - max(self.start, other.start)


@dataclass(frozen=True)
class Decoded:
    """`sound` has its true rate, whatever the file's time `expansion`. `start` is by the recorder's clock."""

    sound: Sound
    expansion: float = 1
    start: datetime | None = None

    def timed(self, event: Event) -> Event:
        return replace(event, time=time_at(self.start, event.start))


@contextmanager
def scratch_path() -> Iterator[Path]:
    """On Linux the file has no name, so no kill leaves it. Elsewhere, only a name gives a path to it."""
    with tempfile.TemporaryFile(prefix="fewsound-") as file:
        if (handle := Path(f"/proc/self/fd/{file.fileno()}")).exists():
            yield handle
            return
    with tempfile.TemporaryDirectory(prefix="fewsound-") as folder:
        yield Path(folder) / "upload"


def decode_recording(path: Path, name: str, go_on: Callable[[], None]) -> Decoded:
    """`go_on` raises to stop the work."""
    with AudioStream(path, name) as stream, tempfile.TemporaryFile(prefix="fewsound-") as decoded:
        if not stream.damaged:
            _check_length(stream.seconds or 0, stream)
        length = 0
        for block in stream.blocks():
            go_on()
            length += len(block)
            _check_length(length / stream.rate, stream)  # a header can lie
            decoded.write(np.ascontiguousarray(block, np.float32).data)
        decoded.flush()
        sound = Sound(np.asarray(np.memmap(decoded, np.float32, "r")), stream.rate, name)
        return Decoded(sound, stream.expansion, stream.start)


def within(recording: Sound, box: Box) -> Box:
    """The part of `box` that the recording holds."""
    top_hz = recording.rate / 2
    box = Box(
        box.start, min(box.end, recording.seconds), box.low_hz, box.high_hz and min(box.high_hz, top_hz)
    )
    if round(box.end * recording.rate) <= round(box.start * recording.rate):
        raise DataError(f"{recording.name} has no audio in that stretch from {box.start:g} s")
    if box.high_hz is not None and (box.low_hz or 0) >= box.high_hz:
        raise DataError(f"{recording.name} has no sound in that band; it reaches {top_hz:g} Hz")
    return box


def _check_length(seconds: float, stream: AudioStream) -> None:
    if seconds > (limit_s := min(limits.RECORDING_S, limits.RECORDING_SAMPLES / stream.rate)):
        raise TooLargeError(
            f"{stream.name}: longer than the server's limit of {limit_s / 3600:.3g} hours; "
            "`fewsound detect` takes any length"
        )
