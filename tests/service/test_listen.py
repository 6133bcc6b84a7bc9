"""`listen` on standard input."""

import io
import shutil
import signal
import sys
from datetime import UTC, datetime, timedelta

import pytest
from rigs import Command, pcm, until
from scenes import PLAN, RATE, household, scene
from sounds import encode

from fewsound import Classifier
from fewsound.audio.sound import wav_header
from fewsound.service import sources

SHORT = PLAN[:2]


def heard(records, state="started"):
    return [(each["label"], int(each["start"] + 0.1)) for each in records if each["state"] == state]


@pytest.mark.parametrize("codec", ["pcm_u8", "pcm_s24le", "pcm_f32le", "raw"])
def test_listen_reads_standard_input(codec, model, tmp_path, run, monkeypatch):
    sound = scene(SHORT, 6).at_rate(22050)
    if codec == "raw":
        data, options = pcm(sound), ["--rate", 22050]
    else:
        data, options = encode(tmp_path / "a.wav", [sound.samples] * 2, 22050, codec).read_bytes(), []
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    status, out, err = run("listen", model, "-", "--format", "csv", *options)
    header, *rows = (line.split(",") for line in out.splitlines())
    assert status == 0 and [(row[2], round(float(row[0]))) for row in rows] == list(SHORT)
    assert header[:4] == ["start", "end", "label", "confidence"] and "time" in header and "has ended" in err


def test_a_long_sound_is_told_once_at_its_onset_and_ends_as_detect_says(listen):
    sound, before = scene([("alarm", at) for at in (1, 2, 3, 4, 5)], 9), datetime.now(UTC)
    _, (started, ended), _ = listen("--ends", "-", data=pcm(sound))
    (event,) = household().detect(sound)
    assert (started["state"], ended["state"]) == ("started", "ended") and started["end"] < 3
    assert (ended["start"], ended["end"]) == pytest.approx((event.start, event.end), abs=0.05)
    assert started["time"] == ended["time"]
    assert before - timedelta(seconds=3) < datetime.fromisoformat(started["time"]) < datetime.now(UTC)
    assert [each | {"time": 0} for each in listen("-", data=pcm(sound))[1]] == [started | {"time": 0}]


def test_a_channel_is_chosen(listen, tmp_path):
    sides = [scene([(name, 1)], 3).samples for name in ("doorbell", "bird")]
    data = encode(tmp_path / "a.wav", sides, RATE, "pcm_s16le").read_bytes()
    assert heard(listen("-", "--channel", 2, data=data)[1]) == [("bird", 1)]
    status, _, err = listen("-", "--channel", 3, data=data)
    assert status == 1 and "no channel 3" in err


@pytest.mark.parametrize("header", [b"", wav_header(RATE, 1)], ids=["raw", "wav"])
def test_a_recorder_that_starts_again_in_mid_sample_is_still_heard(listen, header):
    first, second = (header + pcm(scene([(name, 1)], 3)) for name in ("doorbell", "bird"))
    _, records, err = listen("-", data=first[:-1] + second)
    assert heard(records) == [("doorbell", 1), ("bird", 4)] and "started again" in err


def test_a_recorder_may_come_back_at_another_rate_or_fail_in_between(listen):
    first, second = (scene([(name, 1)], 3) for name in ("doorbell", "bird"))
    data = wav_header(RATE, 1) + pcm(first) + wav_header(RATE, 1)[:30]
    status, records, _ = listen("-", data=data + wav_header(44100, 1) + pcm(second.at_rate(44100)))
    assert status == 0 and heard(records) == [("doorbell", 1), ("bird", 4)]


def test_an_empty_pipe_is_an_error(listen):
    status, _, err = listen("-")
    assert status == 1 and "standard input: it holds no audio" in err


def test_the_end_of_arecord_s_wav_is_explained(listen, monkeypatch):
    data = wav_header(RATE, 1) + pcm(scene([], 3))
    assert "arecord" not in listen("-", data=data)[2]
    monkeypatch.setattr(sources, "_ARECORD_WAV_BYTES", len(data) - 44)
    assert "with -t raw it runs on" in listen("-", data=data)[2]


def test_a_table_keeps_its_columns_under_their_names(model, run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pcm(scene(SHORT[:1], 3)))))
    header, started, ended = run("listen", model, "-", "--ends")[1].splitlines()
    assert header.index("state") == started.index("started") == ended.index("ended")
    assert datetime.fromisoformat(started[header.index("time") :]).tzinfo


def test_a_stall_a_new_classifier_and_a_signal(model, tmp_path):
    path = shutil.copy(model, tmp_path)
    with Command("listen", path, "-", "--ends", "--format", "jsonl") as listener:
        listener.process.stdin.write(pcm(scene([("alarm", 1)], 2.2)))
        with Classifier.editing(path) as classifier:
            classifier.remove("bird")
        until(lambda: heard(listener.records, "ended") == [("alarm", 1)])
        assert listener.said("standard input: no audio for 3 s") == 1
        until(lambda: listener.said("now listening for alarm, doorbell, knock"))

        listener.process.stdin.write(pcm(scene([("bird", 1), ("alarm", 4)], 5.5)))
        until(lambda: len(heard(listener.records)) > 1)
        listener.process.send_signal(signal.SIGTERM)
        assert listener.wait() == 0 and listener.said("Listening to standard input again")
        assert heard(listener.records) == heard(listener.records, "ended") == [("alarm", 1), ("alarm", 6)]


@pytest.mark.parametrize(
    "line",
    [
        "- --clips-mb 5",
        "- --name porch",
        "rtsp://127.0.0.1:1 --rate 8000",
        "http://127.0.0.1:1 --channels 2",
        "http://127.0.0.1:1 --device 1",
    ],
)
def test_an_option_that_would_do_nothing_is_refused(listen, line, capsys):
    with pytest.raises(SystemExit, match="2"):
        listen(*line.split())
    assert f"{line.split()[1]} has no effect" in capsys.readouterr().err
