"""Every form in which a user can hand over a clip, read into a `Sound`."""

import os
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from fewsound.audio.decode import AudioStream
from fewsound.audio.finding import find_audio
from fewsound.audio.mixing import MAX_CHANNELS, Mixer, Pcm, as_pcm, bits_used, pick_channel
from fewsound.audio.sound import Sound, checked_rate
from fewsound.errors import AudioError, DataError, TooLargeError
from fewsound.storage import PathLike

MAX_CLIP_S = 3600.0
MAX_CLIP_SAMPLES = 200_000_000


@dataclass(frozen=True)
class EncodedAudio:
    """The bytes of an audio file, such as an upload."""

    data: bytes = field(repr=False)
    name: str = "audio"


@dataclass(frozen=True, eq=False)
class _OneChannel:
    clip: "Clip"
    number: int
    may_be_mono: bool


Clip = PathLike | tuple[ArrayLike, int] | Sound | EncodedAudio | Mapping[str, Any] | _OneChannel
"""A mapping is a value of Hugging Face's `Audio` feature."""


def on_channel(clip: Clip, channel: int | None, may_be_mono: bool = False) -> Clip:
    """The clip as one microphone heard it, counted from 1. None leaves them mixed.

    Reading a clip that lacks the channel fails, unless it `may_be_mono` and is.
    """
    if channel is None:
        return clip
    if not isinstance(channel, Integral) or channel < 1:
        raise DataError(f"channels are counted from 1, so there is no channel {channel!r}")
    return _OneChannel(clip, channel, may_be_mono)


def clip_name(clip: Clip) -> str:
    """What to call a clip in a message: its path or name."""
    if isinstance(clip, _OneChannel):
        return clip_name(clip.clip)
    if isinstance(clip, Sound | EncodedAudio):
        return clip.name
    if isinstance(clip, Mapping):
        return str(clip.get("path") or "array")
    return os.fspath(clip) if isinstance(clip, str | os.PathLike) else "array"


def as_clips(clips: Clip | Iterable[Clip]) -> Iterable[Clip]:
    """One clip or many, with each folder replaced by the audio files under it. A generator stays lazy."""
    single = (
        isinstance(clips, str | bytes | Mapping)
        or (isinstance(clips, np.ndarray) and clips.dtype.kind not in "OU")  # those hold paths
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
    source = opened(clip)
    sound = source if isinstance(source, Sound) else _whole(source, max_seconds)
    _check_length(len(sound.samples), sound.rate, sound.name, max_seconds)
    return sound


def opened(clip: Clip) -> Sound | AudioStream:
    """A clip's samples if they are in memory, and otherwise a stream that the caller closes."""
    name, chosen = clip_name(clip), clip if isinstance(clip, _OneChannel) else None

    def channel_among(channels: int) -> int | None:
        return None if not chosen or (chosen.may_be_mono and channels == 1) else chosen.number

    plain = _without_hugging_face(chosen.clip if chosen else clip, name)
    if isinstance(plain, str | os.PathLike | EncodedAudio):
        stream = AudioStream(plain.data if isinstance(plain, EncodedAudio) else plain, name)
        stream.channel = channel_among(stream.channels)
        return stream
    if isinstance(plain, Sound):
        pick_channel(plain.samples[:0, None], channel_among(1), name)
        return plain
    if not is_samples_and_rate(plain):
        raise AudioError(f"a clip is a path or a (samples, rate) pair, not {type(plain).__name__}")
    pcm, rate = _in_columns(plain[0], name), checked_rate(plain[1], name)
    pcm = pick_channel(pcm, channel_among(pcm.shape[1]), name)
    return Sound(Mixer(rate, name, bits_used(pcm)).mix(pcm, last=True), rate, name)


def is_samples_and_rate(clip: Any) -> bool:
    return isinstance(clip, tuple | list) and len(clip) == 2 and isinstance(clip[1], Real)


def _check_length(samples: float, rate: int, name: str, max_seconds: float) -> None:
    limit_s = min(max_seconds, MAX_CLIP_SAMPLES / rate)
    if samples / rate > limit_s:
        raise TooLargeError(
            f"{name}: longer than the limit of {limit_s:.0f} s for one clip; use detect for long recordings"
        )


def _whole(stream: AudioStream, max_seconds: float) -> Sound:
    name = stream.name
    with stream:
        if not stream.damaged:
            _check_length((stream.seconds or 0) * stream.rate, stream.rate, name, max_seconds)
        blocks, length = [], 0
        for block in stream.blocks():
            length += len(block)
            _check_length(length, stream.rate, name, max_seconds)  # a header can lie
            blocks.append(block)
    return Sound(blocks[0] if len(blocks) == 1 else np.concatenate(blocks), stream.rate, name)


def _without_hugging_face(clip: Any, name: str) -> Any:
    """`datasets` gives a decoder from version 4, and before it a dict, as it still does when not decoding."""
    if hasattr(clip, "get_all_samples"):
        decoded = clip.get_all_samples()
        return decoded.data, decoded.sample_rate
    if not isinstance(clip, Mapping):
        return clip
    if clip.get("array") is not None:  # it may have been resampled or cut, so the file is not the same
        if clip.get("sampling_rate") is not None:
            return clip["array"], np.asarray(clip["sampling_rate"]).item()  # a tensor, in some formats
    elif clip.get("bytes") is not None:
        return EncodedAudio(clip["bytes"], name)
    elif clip.get("path"):
        return clip["path"]
    raise AudioError(
        "a dict is a clip if it has 'array' and 'sampling_rate', 'bytes' or 'path'; "
        f"this one has {', '.join(map(repr, clip)) or 'nothing'}"
    )


def _in_columns(samples: ArrayLike, name: str) -> Pcm:
    """[samples, channels], whichever way they came."""
    if not (pcm := as_pcm(samples, name)).size:
        raise AudioError(f"{name}: it holds no samples")
    if min(pcm.shape) > MAX_CHANNELS:
        raise AudioError(f"{name}: expected numbers as [samples] or [samples, channels], not {pcm.shape}")
    return pcm if pcm.shape[0] > pcm.shape[1] else pcm.T
