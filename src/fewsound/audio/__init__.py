"""Decode, stream, find and write sound."""

from fewsound.audio.decode import AudioStream
from fewsound.audio.finding import find_audio
from fewsound.audio.reading import Clip, EncodedAudio, as_clips, clip_name, on_channel, read
from fewsound.audio.sound import Sound, to_wav

__all__ = [
    "AudioStream",
    "Clip",
    "EncodedAudio",
    "Sound",
    "as_clips",
    "clip_name",
    "find_audio",
    "on_channel",
    "read",
    "to_wav",
]
