"""When a recording began."""

import av
import pytest
from recorders import write_recording
from sounds import tone

from fewsound.audio import AudioStream
from fewsound.audio.clock import start_in_name

MOTH = (
    "Recorded at 23:59:58 04/05/2026 ({}) by AudioMoth 24E144085F256163 at medium gain while battery was 4V."
)


def start(path):
    with AudioStream(path) as stream:
        return stream.start and stream.start.isoformat()


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("20260514_235958.WAV", ""),
        ("24E144085F256163_20260514_235958.WAV", ""),
        ("S4A01234_20260514_235958.wav", ""),
        ("SM3_0+1_20260514$235958.wav", ""),
        ("20250101_000000/POND-2_20260514_235958_000.flac", ""),
        ("2026-05-14 23-59-58 pond.wav", ""),
        ("20260514235958.wav", ""),
        ("20260514_235958.250.wav", ".250000"),
        ("20260514T235958Z.wav", "+00:00"),
        ("20260514T235958+0930_REC.flac", "+09:30"),
        ("Swift_20260514_235958(-0500).wav", "-05:00"),
    ],
)
def test_a_name_gives_the_start_and_a_zone_only_if_it_has_one(name, ending):
    assert start_in_name(name).isoformat() == f"2026-05-14T23:59:58{ending}"


@pytest.mark.parametrize(
    "name",
    [
        *("night.wav", "20260514.wav", "20260514_2359.wav", "5E90A4D4.WAV", "20260514_235958/night.wav"),
        *("05062026_235958.wav", "05-06-2026 23-59-58.wav", "260514_235958.wav", "120260514_235958.wav"),
        *("20261314_235958.wav", "20260230_120000.wav", "20260514_246000.wav", "19700101_000312.WAV"),
        *("20260514_235958_20260515_000058.wav", "20260514_235958_003.wav", "20260514_235958-part2.wav"),
        *("20260514_235958-0001.wav", "20260514_235958_12.500s.wav", "20260514_235958_0.500s.wav"),
    ],
)
def test_a_name_that_could_mean_something_else_gives_no_start(name):
    assert start_in_name(name) is None


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({"guano": "Timestamp: 2026-05-04T23:59:58+02:00"}, "2026-05-04T23:59:58+02:00"),
        ({"guano": "Timestamp:2026-05-04 23:59:58-7:00\r"}, "2026-05-04T23:59:58-07:00"),
        ({"guano": "Timestamp: 2026-05-04T23:59:58.125Z"}, "2026-05-04T23:59:58.125000+00:00"),
        ({"guano": "Timestamp: 2026-05-04T23:59:58"}, "2026-05-04T23:59:58"),
        ({"comment": MOTH.format("UTC")}, "2026-05-04T23:59:58+00:00"),
        ({"comment": MOTH.format("UTC+10")}, "2026-05-04T23:59:58+10:00"),
        ({"comment": MOTH.format("UTC-3:30")}, "2026-05-04T23:59:58-03:30"),
        ({"guano": "Timestamp: 2026-05-04"}, "2026-01-02T03:04:05"),
        ({"guano": "Timestamp: 04/05/2026 23:59:58"}, "2026-01-02T03:04:05"),
        ({"guano": "Timestamp: 9999-12-31T23:59:59"}, "2026-01-02T03:04:05"),
    ],
)
def test_metadata_comes_before_the_name_if_it_is_a_whole_time(tmp_path, metadata, expected):
    assert start(write_recording(tmp_path / "20260102_030405.WAV", tone(), **metadata)) == expected


def test_a_triggered_audiomoth_file_has_no_times(tmp_path):
    path = write_recording(tmp_path / "20260504_235958T.WAV", tone(), comment=MOTH.format("UTC"))
    assert start(path) is None


def test_an_audiomoths_comment_outlasts_a_power_cut_and_conversion_to_flac(tmp_path):
    path = write_recording(tmp_path / "a.wav", tone(), comment=MOTH.format("UTC"))
    with av.open(str(path)) as source, av.open(str(tmp_path / "a.flac"), "w") as flac:
        flac.metadata.update(source.metadata)
        track = flac.add_stream("flac", rate=16000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            flac.mux(track.encode(frame))
    path.write_bytes(path.read_bytes()[:9000])
    assert start(path) == start(tmp_path / "a.flac") == "2026-05-04T23:59:58+00:00"
