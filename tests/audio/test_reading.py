import csv
import socket

import numpy as np
import pytest
from sounds import encode, tone, write_wav

from fewsound.audio import EncodedAudio, Sound, find_audio, read, to_wav
from fewsound.errors import AudioError, TooLargeError


def strongest_hz(sound):
    return np.abs(np.fft.rfft(sound.samples)).argmax() / sound.seconds


@pytest.mark.parametrize(
    ("name", "codec", "rate", "channels"),
    [
        ("a.wav", "pcm_u8", 8000, 1),
        ("a.wav", "pcm_s16le", 44100, 2),
        ("a.wav", "pcm_s24le", 192000, 8),
        ("a.wav", "pcm_s16le", 48000, 16),
        ("a.wav", "pcm_s32le", 22050, 1),
        ("a.wav", "pcm_s64le", 16000, 2),
        ("a.wav", "pcm_f32le", 48000, 6),
        ("a.wav", "pcm_f64le", 16000, 1),
        ("a.wav", "pcm_mulaw", 8000, 1),
        ("a.wav", "adpcm_ima_wav", 16000, 1),
        ("a.aiff", "pcm_s16be", 44100, 1),
        ("a.flac", "flac", 96000, 2),
        ("a.mp3", "libmp3lame", 44100, 2),
        ("a.opus", "libopus", 48000, 1),
        ("a.webm", "libopus", 48000, 2),
        ("a.m4a", "aac", 44100, 2),
        ("a.m4a", "aac", 48000, 8),
    ],
)
def test_every_format_gives_the_tone(tmp_path, name, codec, rate, channels):
    sound = read(encode(tmp_path / name, np.tile(tone(rate=rate), (channels, 1)), rate, codec))
    assert (sound.rate, sound.samples.dtype) == (rate, np.float32)
    assert sound.seconds == pytest.approx(1, abs=0.08)
    assert strongest_hz(sound) == pytest.approx(440, abs=2)
    assert sound.samples.std() == pytest.approx(0.35, abs=0.06)


def test_real_files_read_to_their_length(shared_data, caplog):
    with (shared_data / "formats" / "expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        path = shared_data / "formats" / row["file_name"]
        if "empty" in path.name:
            with pytest.raises(AudioError, match=r"test1_empty\.wav: the file holds no audio"):
                read(path)
        else:
            assert read(path).seconds == pytest.approx(float(row["seconds"]), abs=0.002)
    assert not caplog.text


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.float64),
        lambda x: (x * 32768).astype(np.int16),
        lambda x: (x * 2**31).astype(np.int32),
        lambda x: (x * 32768).astype(int).tolist(),
        lambda x: (x * 128 + 128.5).astype(np.uint8),
        lambda x: np.stack([x, x]),
        lambda x: np.stack([x, x], axis=1),
        lambda x: np.stack([x, -x]),
    ],
)
def test_arrays_of_any_type_and_layout(convert):
    np.testing.assert_allclose(read((convert(tone()), 16000)).samples, tone(), atol=0.005)


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (tone(), "path or a .samples, rate. pair"),
        ((np.array([0.1, np.nan]), 16000), "NaN"),
        ((np.empty(0), 16000), "no samples"),
        ((tone(), 0), "sample rate of 0"),
        ((np.zeros((2, 2, 100)), 16000), "expected numbers"),
        (([[1, 2], [3]], 16000), "expected numbers"),
        (EncodedAudio(b"", "x.wav"), "x.wav: the file is empty"),
        (EncodedAudio(b"words, not sound", "x.wav"), "x.wav: not audio"),
        ("nowhere.wav", "nowhere.wav: No such file"),
    ],
)
def test_bad_clips_say_why(clip, message):
    with pytest.raises(AudioError, match=message):
        read(clip)


def test_a_file_cannot_open_another_file_or_a_url(tmp_path):
    secret = write_wav(tmp_path / "secret.wav", Sound(tone(), 16000))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        texts = {"a.m3u8": playlist.format(secret), "b.m3u8": playlist.format(url)}
        for name, text in (texts | {"c.wav": "ffconcat version 1.0\nfile secret.wav\n"}).items():
            (tmp_path / name).write_text(text)
        for clip in (*(tmp_path / name for name in (*texts, "c.wav")), url, f"concat:{secret}"):
            with pytest.raises(AudioError):
                read(clip)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.m4a", "aac")])
def test_tags_need_not_be_utf8(tmp_path, name, codec):
    data = encode(tmp_path / name, tone(), 16000, codec).read_bytes()
    assert b"Lavf" in data
    assert read(EncodedAudio(data.replace(b"Lavf", b"L\xe9\xff\xfe"))).seconds == pytest.approx(1, abs=0.08)


def test_a_clip_past_the_limit_is_refused():
    with pytest.raises(TooLargeError, match="limit of 2 s"):
        read(EncodedAudio(to_wav(Sound(tone(seconds=3), 16000))), max_seconds=2)


@pytest.mark.parametrize(
    ("samples", "width"), [(tone(), 4), (np.rint(tone() * 32768) / 32768, 2), (tone() * 9, 4)]
)
def test_wav_is_lossless_and_no_wider_than_needed(samples, width):
    data = to_wav(Sound(samples, 22050))
    assert len(data) == 44 + width * len(samples)
    np.testing.assert_array_equal(read(EncodedAudio(data)).samples, samples)


def test_finding_skips_strays_and_link_loops(tmp_path):
    for name in ("b.WAV", "deep/er/ç.mp3", "._b.wav", ".DS_Store", "notes.txt", "__MACOSX/x.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert find_audio(tmp_path) == [tmp_path / "b.WAV", tmp_path / "deep/er/ç.mp3"]
