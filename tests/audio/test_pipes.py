import io

import numpy as np
import pytest
from sounds import encode, tone

from fewsound.audio import read
from fewsound.audio.live import pipe, split_at_wav_headers
from fewsound.errors import AudioError

RATE = 48000
SAMPLES = tone(seconds=4, rate=RATE) + 0.05 * np.random.default_rng(0).standard_normal(4 * RATE)


class Trickle(io.BytesIO):
    """Like a pipe, it gives a little at a time. Ctrl-C comes after `patience` bytes."""

    patience = 10**9

    def read1(self, count):
        return self.read(min(count, 500))

    def read(self, count):
        if self.tell() > self.patience:
            raise KeyboardInterrupt
        return super().read(count)


@pytest.mark.parametrize(
    ("name", "codec", "options", "delay_s"),
    [
        ("a.wav", "pcm_s16le", {}, 0.021),
        ("a.wav", "pcm_s24le", {"rf64": "always"}, 0.021),
        ("a.wav", "pcm_mulaw", {}, 0.021),
        ("a.wav", "adpcm_ms", {}, 0.3),
        ("a.aiff", "pcm_s16be", {}, 0.021),
        ("a.au", "pcm_s16be", {}, 0.3),
        ("a.mp3", "libmp3lame", {}, 0.3),
        ("a.mp3", "libmp3lame", {"write_xing": "0", "id3v2_version": "0"}, 0.3),
        ("a.aac", "aac", {}, 0.3),
        ("a.flac", "flac", {}, 1.5),
        ("a.opus", "libopus", {}, 1.2),
        ("a.webm", "libopus", {}, 0.3),
    ],
)
def test_a_pipe_gives_the_file_s_samples_as_they_come(tmp_path, name, codec, options, delay_s, caplog):
    path = encode(tmp_path / name, [SAMPLES, -SAMPLES], RATE, codec, **options)
    file, size, blocks, delays = Trickle(path.read_bytes()), path.stat().st_size, [], []
    source = pipe(file, None)
    for block in source.blocks:
        blocks.append(block)
        delays.append(4 * file.tell() / size - sum(map(len, blocks)) / RATE)
    whole, heard = read(path).samples, np.concatenate(blocks)
    assert source.rate == RATE and 0 <= len(heard) - len(whole) < 1200  # an MP3's padding is not cut off
    np.testing.assert_array_equal(heard[: len(whole)], whole)
    assert max(delays[len(delays) // 2 :]) < delay_s and not caplog.text


@pytest.mark.parametrize("level", [0, 1, 3, 3000])
def test_raw_samples_are_not_taken_for_a_format(level):
    pcm = (level * np.random.default_rng(level).standard_normal(8000) - 1).astype("<i2")
    source = pipe(Trickle(np.c_[pcm, pcm].tobytes() + b"\0"), 8000, 2)
    assert source.rate == 8000
    np.testing.assert_array_equal(np.concatenate(list(source.blocks)), pcm / 32768)


@pytest.mark.parametrize("patience", [100, 30000])
@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame")])
def test_ctrl_c_stops_a_pipe(tmp_path, name, codec, patience):
    file = Trickle(encode(tmp_path / name, SAMPLES, RATE, codec).read_bytes())
    file.patience = patience
    with pytest.raises(KeyboardInterrupt):
        list(pipe(file, None).blocks)


@pytest.mark.parametrize("data", [b"", b"fLaC" + bytes(99), b"RIFF" + bytes(11), b"\0\0\0\x20ftypM4A "])
def test_what_a_pipe_cannot_carry_is_refused(data):
    with pytest.raises(AudioError, match="standard input"):
        list(pipe(io.BytesIO(data), None).blocks)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("level", [3, 300])
def test_raw_samples_are_found_again_after_half_a_sample(level, channels, caplog):
    pcm = (level * np.random.default_rng(0).standard_normal(16000)).astype("<i2")
    data = pcm.repeat(channels).tobytes()
    heard = np.concatenate(list(pipe(Trickle(data[:10_001] + data), 16000, channels).blocks))
    np.testing.assert_array_equal(heard[-15000:], pcm[-15000:] / 32768)
    assert np.abs(heard).max() <= np.abs(pcm).max() / 32768 and caplog.text.count("middle of a sample") == 1


@pytest.mark.parametrize(
    "pcm",
    [
        np.rint(SAMPLES * 127) * 256,
        np.where(tone(3100) > 0, 32767, -32768),
        np.clip(tone(3100) * 10**6, -32768, 32767),
        np.random.default_rng(0).integers(-32768, 32768, 16000),
    ],
    ids=["8 bits", "square", "clipped", "loud noise"],
)
def test_harsh_raw_samples_are_left_as_they_are(pcm):
    heard = np.concatenate(list(pipe(io.BytesIO(pcm.astype("<i2").tobytes()), 16000).blocks))
    np.testing.assert_array_equal(heard, pcm.astype("<i2") / 32768)


@pytest.mark.parametrize("size", [1, 5, 13, 999])
def test_a_pipe_is_split_at_each_wav_header_however_the_bytes_come(size):
    parts = [b"raw RIF", b"RIFF\n\0\0\0WAVE RIFF 1 RIFFRIFF", b"RIFF1234WAVE", b"RIFFRIFFWAVE RIFF1234WA"]
    data = b"".join(parts)
    assert [
        take.read() for take in split_at_wav_headers(data[at : at + size] for at in range(0, len(data), size))
    ] == parts
