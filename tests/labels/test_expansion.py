"""Editors' label files are in a time-expanded file's own time and Hz. All else is real."""

import struct
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from scenes import hiss, place, sweep
from sounds import write_wav

from fewsound import Classifier
from fewsound.annotations import Event, read_marks, to_audacity, to_csv, to_raven
from fewsound.audio import Sound, to_wav
from fewsound.data.annotated import read_detections
from fewsound.data.sources import read_annotated
from fewsound.studio.app import create_app
from fewsound.studio.project import Project
from fewsound.studio.review import Search

RATE, TE, CALL_S = 192_000, 10, 0.02
MARKED, DIRECT = (0.2, 0.5, 0.8), (0.35, 0.7)
RAVEN = "Selection\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"
PRAAT = '"ooTextFile"\n"TextGrid"\n0 10 <exists> 1\n"IntervalTier" "calls" 0 10 1\n'


def calls(starts, seconds=1.0, seed=0):
    samples = hiss(seconds, 0.002, RATE, seed)
    for start in starts:
        place(samples, sweep(70e3, 35e3, CALL_S, RATE), start, RATE)
    return Sound(samples, RATE)


def write_expanded(path, sound):
    guano = f"GUANO|Version: 1.0\nTE: {TE}\n".encode()
    body = to_wav(replace(sound, rate=RATE // TE))[8:] + b"guan" + struct.pack("<I", len(guano)) + guano
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def boxes(marks):
    return [(mark.start, mark.end, mark.low_hz, mark.high_hz) for mark in marks]


def starts(events):
    return [event.start for event in events]


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    night = write_expanded(tmp_path_factory.mktemp("marked") / "night.wav", calls(MARKED))
    rows = (f"{n}\t{at * TE}\t{(at + CALL_S) * TE}\t3500\t7000\tbat\n" for n, at in enumerate(MARKED, 1))
    night.with_suffix(".txt").write_text(RAVEN + "".join(rows))
    return night


@pytest.fixture(scope="module")
def model(night, tmp_path_factory):
    Classifier.fit(night, "fast").save(path := tmp_path_factory.mktemp("model") / "bat.fewsound")
    return path


@pytest.mark.parametrize(
    ("text", "band"),
    [
        (f"{RAVEN}1\t2\t2.2\t3500\t7000\tbat\n", (35e3, 70e3)),
        ("2\t2.2\tbat\n\\\t3500\t-1\n", (35e3, None)),
        (f'{PRAAT}2 2.2 "bat"\n', (None, None)),
        ("start,end,label,low_hz,high_hz\n0.2,0.22,bat,35000,70000\n", (35e3, 70e3)),
        ('{"start": 0.2, "end": 0.22, "label": "bat", "low_hz": 35000}\n', (35e3, None)),
    ],
)
def test_every_format_gives_real_seconds_and_hz(night, tmp_path, text, band):
    (tmp_path / "night.txt").write_text(text)
    (recording,) = read_annotated(night, tmp_path / "night.txt")
    assert boxes(recording.marks) == [(0.2, 0.22, *band)]


def test_the_same_event_in_three_formats_is_one_detection(night, tmp_path):
    events = [Event(n / 16000, n / 16000 + 0.1, "bat", 0.9, 35e3, 70e3) for n in range(1, 20)]
    (tmp_path / "night.detections.csv").write_text(to_csv(events, str(night)))
    (tmp_path / "night.detections.txt").write_text(to_audacity(events, TE))
    (tmp_path / "night.detections.selections.txt").write_text(to_raven(events, str(night), expansion=TE))
    found = read_detections(tmp_path, read_annotated(night))[night]
    assert [box[2:] for box in boxes(found)] == [(35e3, 70e3)] * len(events)


def test_marks_on_an_expanded_file_find_the_calls_in_a_direct_one(model, tmp_path):
    direct = write_wav(tmp_path / "direct.wav", calls(DIRECT, seed=1))
    assert starts(Classifier.load(model).detect(direct)) == pytest.approx(DIRECT, abs=CALL_S / 2)


def test_expanded_clips_find_the_calls_in_a_direct_recording(tmp_path):
    clips = [write_expanded(tmp_path / f"{seed}.wav", calls([0.02], 0.06, seed)) for seed in (2, 3, 4)]
    events = Classifier.fit({"bat": clips}, "fast").detect(calls(DIRECT, seed=1))
    assert starts(events) == pytest.approx(DIRECT, abs=CALL_S / 2)


@pytest.mark.parametrize(("form", "factor"), [("raven", TE), ("audacity", TE), ("csv", 1), ("jsonl", 1)])
def test_detections_line_up_in_editors_and_read_back_real(run, night, model, tmp_path, form, factor):
    real = boxes(Classifier.load(model).detect(night))
    assert [box[0] for box in real] == pytest.approx(MARKED, abs=CALL_S / 2)
    (printed := tmp_path / "night.txt").write_text(run("detect", model, night, "--format", form)[1])
    run("detect", model, night, "--format", form, "-o", tmp_path / "out")
    for table in (printed, next((tmp_path / "out").glob("night*"))):
        assert starts(read_marks(table)) == pytest.approx([box[0] * factor for box in real], abs=1e-4)
        found = read_detections(table, read_annotated(night))[night]
        assert boxes(found) == [pytest.approx(box, rel=1e-4) for box in real]
        scores = run("evaluate", night, "--detections", table, "--format", "jsonl")[1]
        assert '"f1": 1.0' in scores


def test_a_raven_table_runs_on_in_each_files_own_time(run, night, model, tmp_path):
    direct = write_wav(tmp_path / "direct.wav", calls(DIRECT, seed=1))
    rows = run("detect", model, night, direct, "--format", "raven")[1].splitlines()[1:]
    shown = [at * TE for at in MARKED] + [TE + at for at in DIRECT]
    assert [float(row.split("\t")[3]) for row in rows] == pytest.approx(shown, abs=0.1)


def test_the_studio_writes_as_detect_does(night, model, tmp_path, monkeypatch):
    monkeypatch.setattr(Search, "start", Search.run)  # so that it has ended when the upload is answered
    monkeypatch.setattr(Search, "join", lambda _: None)
    with TestClient(create_app(Project(model)), "http://localhost:8000") as client:
        key = client.post("/studio/recordings", content=night.read_bytes()).json()["key"]
        for form, factor in (("raven", TE), ("audacity", TE), ("csv", 1)):
            (table := tmp_path / form).write_text(
                client.get(f"/studio/recordings/{key}/events?format={form}").text
            )
            assert [at / factor for at in starts(read_marks(table))] == pytest.approx(MARKED, abs=CALL_S / 2)
