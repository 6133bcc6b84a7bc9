"""Choosing one microphone."""

import numpy as np
import pytest
from recorders import write_recording
from sounds import encode, tone

from fewsound import FewsoundError
from fewsound.audio import EncodedAudio, Sound, on_channel, read

LOW, HIGH = tone(300, 4), tone(2000, 4)


def pitch(clip):
    sound = read(clip)
    return round(np.abs(np.fft.rfft(sound.samples)).argmax() / sound.seconds, -1)


def test_every_kind_of_clip_gives_the_chosen_channel(tmp_path):
    path, both = write_recording(tmp_path / "a.wav", LOW, HIGH), np.stack([LOW, HIGH])
    files = [
        encode(tmp_path / f"a.{end}", both, 16000, codec) for end, codec in (("flac",) * 2, ("m4a", "aac"))
    ]
    for clip in (path, *files, EncodedAudio(path.read_bytes()), (both, 16000), (both.T, 16000)):
        assert [pitch(on_channel(clip, number)) for number in (1, 2)] == [300, 2000]
        with pytest.raises(FewsoundError, match="has 2 channels, so there is no channel 3"):
            read(on_channel(clip, 3))


def test_lost_audio_is_silence_in_the_chosen_channel_too(tmp_path):
    data = bytearray(encode(tmp_path / "a.flac", [LOW, HIGH], 16000, "flac").read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    clip = on_channel(EncodedAudio(bytes(data)), 2)
    assert (pitch(clip), read(clip).seconds) == (2000, 4)


def test_mono_has_no_second_channel_unless_that_is_allowed(tmp_path):
    for clip in (write_recording(tmp_path / "a.wav", LOW), (LOW, 16000), Sound(LOW, 16000)):
        assert pitch(on_channel(clip, 1)) == pitch(on_channel(clip, 2, may_be_mono=True)) == 300
        with pytest.raises(FewsoundError, match="has one channel"):
            read(on_channel(clip, 2))


@pytest.mark.parametrize("number", [0, -1, "left", 1.5])
def test_channels_count_from_one(number):
    with pytest.raises(FewsoundError, match="counted from 1"):
        on_channel("a.wav", number)
