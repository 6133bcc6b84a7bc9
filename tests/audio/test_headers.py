import io
import struct

import numpy as np
import pytest
from sounds import encode, tone

from fewsound.audio import AudioStream, EncodedAudio, read
from fewsound.audio.live import pipe
from fewsound.audio.recording import Recording
from fewsound.errors import AudioError

RATE = 16000
PCM = np.rint((tone(seconds=3) + 0.01 * np.random.default_rng(0).standard_normal(3 * RATE)) * 32768).astype(
    int
)
SAMPLES = PCM / 32768
TAGS = b"INFOICMT" + struct.pack("<I", 900) + b"loud words" * 90


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)


def wav(data=None, size=None, before=b"", after=b"", tag=1, width=2, bits=None, rate=RATE):
    form = chunk(b"fmt ", struct.pack("<HHIIHH", tag, 1, rate, rate * width, width, bits or 8 * width))
    data = PCM.astype("<i2").tobytes() if data is None else data
    body = b"WAVE" + form + before + chunk(b"data", data, size) + after
    return chunk(b"RIFF", body, None if size is None else min(size + 36, 0xFFFFFFFF))


def from_file(data):
    return read(EncodedAudio(data)).samples


def from_pipe(data):
    return np.concatenate(list(pipe(io.BytesIO(data), None).blocks))


@pytest.mark.parametrize("reader", [from_file, from_pipe])
@pytest.mark.parametrize("size", [0, 1, 20000, 20001, 95000, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_wav_is_read_whole_whatever_its_header_says(reader, size, caplog):
    np.testing.assert_array_equal(reader(wav(size=size)), SAMPLES)
    assert not caplog.text


@pytest.mark.parametrize("size", [0, 20000, 0xFFFFFFFF])
def test_chunks_after_a_wrong_size_are_not_heard(size):
    after = chunk(b"LIST", TAGS) + chunk(b"wamd", b"odd") + chunk(b"iXML", b"<x/>" * 99)
    np.testing.assert_array_equal(from_file(wav(size=size, after=after)), SAMPLES)


@pytest.mark.parametrize("reader", [from_file, from_pipe])
@pytest.mark.parametrize(
    "after", [chunk(b"LIST", TAGS), chunk(b"mine", b"odd"), chunk(b"LIST", TAGS)[:99], b"TAG" + b"x" * 125]
)
def test_what_follows_a_true_size_is_not_heard(reader, after):
    np.testing.assert_array_equal(reader(wav(after=after)), SAMPLES)


@pytest.mark.parametrize("reader", [from_file, from_pipe])
def test_joined_wavs_are_heard_in_turn(reader):
    np.testing.assert_array_equal(reader(wav(after=chunk(b"LIST", TAGS)) * 3), np.tile(SAMPLES, 3))
    with pytest.raises(AudioError, match="different formats"):
        reader(wav() + wav(rate=8000))


@pytest.mark.parametrize("claimed", [0, 20000, None])
@pytest.mark.parametrize(
    ("form", "codec", "options", "mark", "skip", "size", "tags"),
    [
        ("wav", "pcm_s24le", {"rf64": "always"}, b"ds64", 16, "<Q", chunk(b"LIST", TAGS)),
        ("w64", "pcm_s16le", {}, b"data", 16, "<Q", b"list" + bytes(12) + struct.pack("<Q", 936) + TAGS),
        ("aiff", "pcm_s16be", {}, b"SSND", 4, ">I", b"ANNO" + struct.pack(">I", 912) + TAGS),
        ("caf", "pcm_f32le", {}, b"data", 4, ">Q", b"free" + struct.pack(">Q", 912) + TAGS),
        ("au", "pcm_s16be", {}, b".snd", 8, ">I", b""),
    ],
    ids=["rf64", "w64", "aiff", "caf", "au"],
)
def test_other_headers_are_not_believed_either(
    tmp_path, form, codec, options, mark, skip, size, tags, claimed
):
    data = bytearray(encode(tmp_path / "a", SAMPLES, RATE, codec, form, **options).read_bytes() + tags)
    if claimed is not None:
        struct.pack_into(size, data, data.index(mark) + skip, claimed)
    np.testing.assert_array_equal(from_file(bytes(data)), SAMPLES)


def test_a_compressed_wav_is_read_whole_too(tmp_path):
    data = bytearray(encode(tmp_path / "a.wav", SAMPLES, RATE, "adpcm_ima_wav").read_bytes())
    whole = from_file(bytes(data))
    struct.pack_into("<I", data, data.index(b"data") + 4, 4096)
    np.testing.assert_array_equal(from_file(bytes(data)), whole)


def test_a_size_that_wrapped_at_4_gib(tmp_path):
    with (tmp_path / "a.wav").open("wb") as file:  # sparse
        file.write(wav(b"", size=2 * RATE))
        file.seek(2**32 + 2 * RATE, io.SEEK_CUR)
        file.write(chunk(b"guan", b"TE: 1\n"))
    with AudioStream(tmp_path / "a.wav") as stream:
        assert (stream.seconds, stream.guano) == (2**31 / RATE + 1, {"TE": "1"})


@pytest.mark.parametrize("reader", [from_file, from_pipe])
@pytest.mark.parametrize(
    ("pcm", "width", "bits"),
    [
        (PCM << 8, 4, 24),
        (PCM << 8 & 0xFFFFFF, 4, 24),
        (PCM << 16, 4, 24),
        (PCM << 16, 4, 32),
        (PCM, 4, 32),
        (PCM, 8, 64),
        (PCM << 48, 8, 64),
    ],
)
def test_wide_integers_are_heard_at_their_depth(reader, pcm, width, bits):
    np.testing.assert_array_equal(
        reader(wav(pcm.astype(f"<i{width}").tobytes(), width=width, bits=bits)), SAMPLES
    )


@pytest.mark.parametrize("reader", [from_file, from_pipe])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e20])
def test_a_float_that_cannot_be_sound_is_silenced(reader, value, caplog):
    floats, is_bad = SAMPLES.astype("<f4"), np.arange(len(PCM)) == 999
    heard = reader(wav(np.where(is_bad, value, floats).astype("<f4").tobytes(), tag=3, width=4))
    np.testing.assert_array_equal(heard, np.where(is_bad, 0, floats))
    assert "some samples are damaged" in caplog.text
    with pytest.raises(AudioError, match="most samples are NaN"):
        reader(wav(np.full(RATE, value, "<f4").tobytes(), tag=3, width=4))


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(
    ("factor", "rate"),
    [("10", 160000), ("10.0\r", 160000), ("1", RATE), ("0", RATE), ("x", RATE), ("99", RATE)],
)
def test_guano_time_expansion_gives_the_true_rate(place, factor, rate):
    guano = chunk(b"guan", f"GUANO|Version: 1.0\nNote: TE: 5\n TE :  {factor}\n\0".encode())
    recording = Recording(clip := EncodedAudio(wav(**{place: guano})))
    np.testing.assert_array_equal(np.concatenate(list(recording.blocks())), SAMPLES)
    assert (recording.rate, read(clip).rate, recording.seconds) == (rate, rate, len(PCM) / rate)


@pytest.mark.parametrize("reader", [from_file, from_pipe])
def test_a_mangled_header_gives_samples_or_an_error_that_names_the_file(reader):
    refused = 0
    for place in range(4, 44):
        for value in (0, 0xFF):
            data = bytearray(wav(bytes(range(200))))
            data[place] = value
            try:
                assert np.isfinite(reader(bytes(data))).all()
            except AudioError as error:
                assert str(error).startswith(("audio: ", "standard input: "))
                refused += 1
    assert 0 < refused < 80
