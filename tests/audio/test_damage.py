from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from sounds import encode, tone

from fewsound.audio import EncodedAudio, read

RATE, SECONDS, BEEP_S = 48000, 12, 10
COMPRESSED = {
    "flac": ("flac", {}),
    "mp3": ("libmp3lame", {}),
    "bare.mp3": ("libmp3lame", {"write_xing": "0"}),
    "opus": ("libopus", {}),
    "oga": ("flac", {}),
    "webm": ("libopus", {}),
    "m4a": ("aac", {"movflags": "faststart"}),
    "aac": ("aac", {}),
    "ac3": ("ac3", {}),
}
PLAIN = {
    "wav": ("pcm_s16le", {}),
    "rf64.wav": ("pcm_s24le", {"rf64": "always"}),
    "adpcm.wav": ("adpcm_ima_wav", {}),
    "w64": ("pcm_s16le", {}),
    "aiff": ("pcm_s16be", {}),
    "caf": ("pcm_s16le", {}),
    "au": ("pcm_s16be", {}),
    "avi": ("pcm_s16le", {}),
    "wv": ("wavpack", {}),
}


@cache
def recording(suffix):
    samples = 0.02 * np.random.default_rng(0).standard_normal(SECONDS * RATE)
    samples[BEEP_S * RATE :][: RATE // 2] += tone(1000, 0.5, RATE)
    codec, options = (COMPRESSED | PLAIN)[suffix]
    with TemporaryDirectory() as folder:
        return encode(Path(folder) / f"a.{suffix}", samples, RATE, codec, **options).read_bytes()


def beep_time(data):
    samples = read(EncodedAudio(data, "a")).samples
    mixed = np.cumsum(samples * np.exp(2j * np.pi * 1000 * np.arange(len(samples)) / RATE))
    return np.abs(mixed[RATE // 2 :] - mixed[: -RATE // 2]).argmax() / RATE


@pytest.mark.parametrize("suffix", COMPRESSED | PLAIN)
def test_a_truncated_file_gives_what_it_holds_and_a_warning(suffix, caplog):
    whole = recording(suffix)
    assert read(EncodedAudio(whole)).seconds == pytest.approx(SECONDS, abs=0.06)
    assert not caplog.text
    assert 5 < read(EncodedAudio(whole[: len(whole) // 2 + 51], "a")).seconds < 6.5
    assert caplog.text.count("a: the file is truncated") == 1


@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("suffix", COMPRESSED)
def test_times_after_damage_stay_true(suffix, filler, caplog):
    data = bytearray(recording(suffix))
    for start, count in ((len(data) // 5, len(data) // 5), (len(data) * 3 // 5, 700)):
        data[start : start + count] = filler(count)
    assert beep_time(bytes(data)) == pytest.approx(beep_time(recording(suffix)), abs=0.06)
    assert "a: the file is truncated or damaged" in caplog.text


@pytest.mark.parametrize("suffix", ["flac", "mp3", "opus", "webm"])
def test_times_after_missing_bytes_stay_true(suffix):
    whole = recording(suffix)
    assert beep_time(whole[: len(whole) // 5] + whole[len(whole) // 2 :]) == pytest.approx(BEEP_S, abs=0.06)


def test_the_ogg_page_just_after_damage_keeps_its_time():
    whole = recording("opus")
    page = whole.rindex(b"OggS", 0, len(whole) * 87 // 100)
    assert beep_time(whole[: len(whole) // 2] + whole[page:]) == pytest.approx(BEEP_S, abs=0.01)


@pytest.mark.parametrize("suffix", ["mp3", "opus", "aac"])
def test_recordings_joined_end_to_end_are_not_damaged(suffix, caplog):
    assert read(EncodedAudio(recording(suffix) * 2)).seconds == pytest.approx(2 * SECONDS, abs=0.15)
    assert not caplog.text


@pytest.mark.parametrize("tag", [b"TAG" + b"x" * 125, b"APETAGEX" + b"x" * 9000], ids=["id3", "ape"])
@pytest.mark.parametrize("suffix", ["mp3", "bare.mp3"])
def test_a_tag_at_the_end_is_not_damage(suffix, tag, caplog):
    assert read(EncodedAudio(recording(suffix) + tag)).seconds == pytest.approx(SECONDS, abs=0.06)
    assert not caplog.text


def test_joined_recordings_may_differ_in_rate_and_channels(tmp_path):
    other = encode(tmp_path / "a.mp3", [tone(seconds=3)] * 2, 16000, "libmp3lame").read_bytes()
    sound = read(EncodedAudio(recording("mp3") + other))
    assert (sound.rate, sound.seconds) == (RATE, pytest.approx(SECONDS + 3, abs=0.2))
