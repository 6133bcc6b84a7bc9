"""Every form in which a user can hand over a clip, read into a `Sound`."""

import os
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from fewsound.audio.decode import AudioStream
from fewsound.audio.finding import find_audio
from fewsound.audio.mixing import MAX_CHANNELS, Mixer, as_pcm, bits_used
from fewsound.audio.sound import Sound, checked_rate
from fewsound.errors import AudioError, TooLargeError
from fewsound.storage import PathLike

MAX_CLIP_S = 3600.0
MAX_CLIP_SAMPLES = 200_000_000


@dataclass(frozen=True)
class EncodedAudio:
    """The bytes of an audio file, such as an upload."""

    data: bytes = field(repr=False)
    name: str = "audio"


Clip = PathLike | tuple[ArrayLike, int] | Sound | EncodedAudio


def clip_name(clip: Clip) -> str:
    """What to call a clip in a message: its path or name."""
    if isinstance(clip, Sound | EncodedAudio):
        return clip.name
    return os.fspath(clip) if isinstance(clip, str | os.PathLike) else "array"


def as_clips(clips: Clip | Iterable[Clip]) -> Iterable[Clip]:
    """One clip or many, with each folder replaced by the audio files under it. A generator stays lazy."""
    single = (
        isinstance(clips, str | bytes | np.ndarray)
        or not isinstance(clips, Iterable)
        or is_samples_and_rate(clips)
    )
    given = cast(Iterable[Clip], [clips] if single else clips)
    found = (
        each
        for clip in given
        for each in (find_audio(clip) if isinstance(clip, str | os.PathLike) else [clip])
    )
    return list(found) if isinstance(given, Sized) else found


def read(clip: Clip, max_seconds: float = MAX_CLIP_S) -> Sound:
    """Decode a whole clip to mono at its own rate."""
    if isinstance(clip, Sound):
        sound = clip
    elif isinstance(clip, EncodedAudio):
        sound = _from_file(clip.data, clip.name, max_seconds)
    elif isinstance(clip, str | os.PathLike):
        sound = _from_file(clip, clip_name(clip), max_seconds)
    elif is_samples_and_rate(clip):
        sound = from_array(*clip)
    else:
        raise AudioError(f"a clip is a path or a (samples, rate) pair, not {type(clip).__name__}")
    _check_length(len(sound.samples), sound.rate, sound.name, max_seconds)
    return sound


def is_samples_and_rate(clip: Any) -> bool:
    return isinstance(clip, tuple | list) and len(clip) == 2 and isinstance(clip[1], Real)


def _check_length(samples: float, rate: int, name: str, max_seconds: float) -> None:
    limit_s = min(max_seconds, MAX_CLIP_SAMPLES / rate)
    if samples / rate > limit_s:
        raise TooLargeError(
            f"{name}: longer than the limit of {limit_s:.0f} s for one clip; use detect for long recordings"
        )


def _from_file(source: PathLike | bytes, name: str, max_seconds: float) -> Sound:
    with AudioStream(source, name) as stream:
        if not stream.damaged:
            _check_length((stream.seconds or 0) * stream.rate, stream.rate, name, max_seconds)
        blocks, length = [], 0
        for block in stream.blocks():
            length += len(block)
            _check_length(length, stream.rate, name, max_seconds)  # a header can lie
            blocks.append(block)
    return Sound(blocks[0] if len(blocks) == 1 else np.concatenate(blocks), stream.rate, name)


def from_array(samples: ArrayLike, rate: int) -> Sound:
    pcm, rate = as_pcm(samples, "array"), checked_rate(rate, "array")
    if not pcm.size:
        raise AudioError("array: it holds no samples")
    if min(pcm.shape) > MAX_CHANNELS:
        raise AudioError(f"array: expected numbers as [samples] or [samples, channels], not {pcm.shape}")
    mixer = Mixer(rate, "array", bits_used(pcm))
    return Sound(mixer.mix(pcm if pcm.shape[0] > pcm.shape[1] else pcm.T, last=True), rate, "array")
