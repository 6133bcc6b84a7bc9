"""A long upload, decoded to a nameless file so that any moment can be reached in constant memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import AudioStream, Sound
from fewsound.errors import DataError, TooLargeError
from fewsound.studio import limits

_SURROUNDINGS_S = 0.6
_FRAME_S = 0.02
_QUIET_SHARE = 0.7  # of the excerpt's own power


@contextmanager
def scratch_path() -> Iterator[Path]:
    """On Linux the file has no name, so no kill leaves it. Elsewhere, only a name gives a path to it."""
    with tempfile.TemporaryFile(prefix="fewsound-") as file:
        if (handle := Path(f"/proc/self/fd/{file.fileno()}")).exists():
            yield handle
            return
    with tempfile.TemporaryDirectory(prefix="fewsound-") as folder:
        yield Path(folder) / "upload"


def decode_recording(path: Path, name: str) -> tuple[Sound, float]:
    """The sound at its true rate, and the file's time expansion."""
    with AudioStream(path, name) as stream, tempfile.TemporaryFile(prefix="fewsound-") as decoded:
        if not stream.damaged:
            _check_length(stream.seconds or 0, stream)
        length = 0
        for block in stream.blocks():
            length += len(block)
            _check_length(length / stream.rate, stream)  # a header can lie
            decoded.write(np.ascontiguousarray(block, np.float32).data)
        decoded.flush()
        return Sound(np.asarray(np.memmap(decoded, np.float32, "r")), stream.rate, name), stream.expansion


def excerpt(recording: Sound, start: float, end: float) -> Sound:
    """A view of the samples, named for its place."""
    samples = recording.samples[round(start * recording.rate) : round(end * recording.rate)]
    if not len(samples):
        raise DataError(f"{recording.name} has no audio from {start:.2f} s to {end:.2f} s")
    return Sound(samples, recording.rate, f"{recording.name} at {start:.1f} s")


def short_excerpt(recording: Sound, start: float, end: float) -> Sound:
    sound = excerpt(recording, start, end)
    if sound.seconds > limits.EXCERPT_S:
        raise TooLargeError(f"the stretch is longer than the limit of {limits.EXCERPT_S:.0f} s")
    return sound


def with_surroundings(recording: Sound, start: float, end: float) -> Sound:
    """A short excerpt and the quiet on each side, up to the next sound.

    Cut tight, a clip gives no sign of which part of it is the recording's noise, and teaches that too.
    """
    sound = short_excerpt(recording, start, end)
    first, frame = round(start * recording.rate), max(1, round(_FRAME_S * recording.rate))
    last, reach = first + len(sound.samples), min(len(sound.samples), round(_SURROUNDINGS_S * recording.rate))

    def quiet_length(outwards: Floats) -> int:
        frames = outwards[: min(len(outwards), reach) // frame * frame].reshape(-1, frame)
        is_quiet = frames.var(axis=1) <= _QUIET_SHARE * sound.samples.var()
        return frame * int(np.logical_and.accumulate(is_quiet).sum())

    samples = recording.samples
    before, after = quiet_length(samples[:first][::-1]), quiet_length(samples[last:])
    return replace(sound, samples=samples[first - before : last + after])


def _check_length(seconds: float, stream: AudioStream) -> None:
    if seconds > (limit_s := min(limits.RECORDING_S, limits.RECORDING_SAMPLES / stream.rate)):
        raise TooLargeError(
            f"{stream.name}: longer than the server's limit of {limit_s / 3600:.3g} hours; "
            "`fewsound detect` takes any length"
        )
