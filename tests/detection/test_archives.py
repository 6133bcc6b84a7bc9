"""`fewsound detect` on folders: formats, bad files, resuming and clusters."""

import csv
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from accounts import ordinary_user
from dask_cluster import dask_cluster, wait_until
from scenes import PLAN, household, scene, timeline
from sounds import write_wav

from fewsound import Classifier
from fewsound.annotations import read_marks
from fewsound.survey.results import SurveyFolder

SHORT = PLAN[:2]


@pytest.fixture
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    household().save("m")
    write_wav(tmp_path / "survey/east/night.wav", scene(SHORT, 6))
    write_wav(tmp_path / "survey/west/night.wav", scene([("knock", 2)], 4))
    write_wav(tmp_path / "survey/west/quiet.wav", scene([], 2))
    return tmp_path / "survey"


def results(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*.detections.*")
        if not path.name.startswith(".")
    }


def test_csv_and_json_lines_name_each_recording(survey, run):
    rows = list(csv.DictReader(io.StringIO(run("detect", "m", "survey", "--format", "csv")[1])))
    lines = [json.loads(line) for line in run("detect", "m", "survey", "--format", "jsonl")[1].splitlines()]
    expected = [("east", "doorbell", 1), ("east", "bird", 4), ("west", "knock", 2)]
    for records in (rows, lines):
        assert list(records[0]) == [
            "path",
            "start",
            "end",
            "label",
            "confidence",
            "low_hz",
            "high_hz",
            "time",
        ]
        assert [(Path(r["path"]).parts[1], r["label"], round(float(r["start"]))) for r in records] == expected


@pytest.mark.parametrize("form", ["csv", "raven"])
def test_printed_results_can_be_learnt_from(survey, run, tmp_path, form):
    (tmp_path / "found.txt").write_text(run("detect", "m", "survey", "--format", form)[1])
    assert timeline(read_marks(tmp_path / "found.txt")) == [*SHORT, ("knock", 2)]
    assert Classifier.fit("found.txt", "fast").labels == ["bird", "doorbell", "knock"]


def test_raven_times_run_on_across_recordings(survey, run):
    rows = list(
        csv.DictReader(io.StringIO(run("detect", "m", "survey", "--format", "raven")[1]), delimiter="\t")
    )
    assert [(row["Selection"], round(float(row["Begin Time (s)"]))) for row in rows] == [
        ("1", 1),
        ("2", 4),
        ("3", 8),
    ]


def test_audacity_labels_are_for_one_recording(survey, run):
    status, out, _ = run("detect", "m", "survey/west/night.wav", "--format", "audacity")
    assert status == 0 and out.splitlines()[0].endswith("\tknock")
    assert out.splitlines()[1].startswith("\\\t")
    status, out, err = run("detect", "m", "survey", "--format", "audacity")
    assert (status, out) == (1, "") and "-o FOLDER" in err


def test_a_bad_file_is_named_and_a_truncated_one_gives_what_it_holds(survey, run):
    (survey / "east/bad.wav").write_text("no audio")
    whole = (survey / "east/night.wav").read_bytes()
    (survey / "east/night.wav").write_bytes(whole[: len(whole) // 2 + 1])
    status, out, err = run("detect", "m", "survey", "missing.wav")
    assert status == 1 and [line.split()[3] for line in out.splitlines()[1:]] == ["doorbell", "knock"]
    assert "bad.wav: not audio" in err and "missing.wav" in err and "night.wav: the file is truncated" in err


def test_a_second_run_does_only_what_is_new_or_changed(survey, run, tmp_path):
    assert run("detect", "m", "survey", "-o", "out", "--format", "raven")[0] == 0
    assert len(results(tmp_path / "out")) == 3
    reviewed = tmp_path / "out/east/night.wav.detections.selections.txt"
    reviewed.write_text("edited in Raven")
    time.sleep(0.02)
    write_wav(survey / "west/quiet.wav", scene([("alarm", 1)], 3))
    _, _, err = run("detect", "m", "survey", "-o", "out", "--format", "raven")
    assert "Already done: 2" in err and "1 event in 1 recording" in err
    assert reviewed.read_text() == "edited in Raven"
    assert "Already done: 2" in run("detect", "m", "survey/west", "-o", "out", "--format", "raven")[2]


def detect(run):
    """The exit status and the messages of a run that fills `out`."""
    return run("detect", "m", "survey", "-o", "out")[::2]


def test_a_touched_or_copied_recording_is_still_done(survey, run):
    detect(run)
    (table := Path("out/east/night.wav.detections.csv")).write_text("corrected")
    (survey / "east/night.wav").touch()
    survey.rename("away")
    shutil.copytree("away", survey, copy_function=shutil.copyfile)
    status, err = detect(run)
    assert (status, table.read_text()) == (0, "corrected") and "Already done: 3" in err


def test_a_recording_that_changes_under_an_old_date_is_done_again(survey, run):
    whole = (path := survey / "east/night.wav").read_bytes()
    for content, labels in ((whole[:99_000].ljust(len(whole), b"\0"), 1), (whole, 2)):
        path.write_bytes(content)
        os.utime(path, (1e9, 1e9))
        assert detect(run)[0] == 0
        assert len(read_marks(Path("out/east/night.wav.detections.csv"))) == labels


def test_an_edit_outlasts_a_change_of_its_recording(survey, run):
    detect(run)
    written = (table := Path("out/east/night.wav.detections.csv")).stat()
    table.write_text(edited := table.read_text().replace("bird", "wren"))
    os.utime(table, ns=(written.st_atime_ns, written.st_mtime_ns))
    for name in ("east/night.wav", "west/quiet.wav"):
        write_wav(survey / name, scene([("alarm", 1)], 3))
    status, err = detect(run)
    assert (status, table.read_text()) == (1, edited)
    assert f"{table}: its recording has changed" in err and "1 event in 1 recording" in err
    table.unlink()
    assert detect(run)[0] == 0 and "alarm" in table.read_text()


def test_a_recording_that_grows_during_its_scan_is_done_again(survey, run, monkeypatch):
    write = SurveyFolder._write

    def grow_and_write(folder, recording, *rest):
        write_wav(recording, scene([("alarm", 1)], 3))
        write(folder, recording, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(SurveyFolder, "_write", grow_and_write)
        detect(run)
    assert "3 events in 3 recordings" in detect(run)[1]


def test_results_without_receipts_are_kept_and_completed(survey, run):
    detect(run)
    for path in [*Path("out").glob("*/.*"), Path("out/west/night.wav.detections.csv")]:
        path.unlink()
    (table := Path("out/east/night.wav.detections.csv")).write_text("corrected")
    os.utime(table, (1e9, 1e9))
    status, err = detect(run)
    assert (status, table.read_text()) == (0, "corrected") and "1 event in 1 recording" in err
    assert f"{table} may be out of date" in err and "quiet" not in err


def test_one_bad_entry_does_not_stop_an_archive(survey, run):
    os.mkfifo(survey / "a-pipe.wav")
    (survey / "a-device.wav").symlink_to("/dev/zero")
    (survey / "a-loop.wav").symlink_to("a-loop.wav")
    (survey / "a-disk").symlink_to("unplugged")
    (survey / "east/up").symlink_to("..")
    shutil.copy(survey / "east/night.wav", survey / f"a-{'long' * 62}.wav")
    bad = ["a-pipe.wav", "a-device.wav", "a-loop.wav", "a-disk"]
    status, _, err = run("detect", "m", "survey", f"survey/{'x' * 300}.wav", "-o", "out")
    assert status == 1 and all(name in err for name in [*bad, "a-long", "xxx"])
    assert len(results(Path("out"))) == 3
    for command in (["predict", "m"], ["embed"], ["search", "survey/west/night.wav"]):
        status, out, err = run(*command, "survey", "--encoder", "fast")
        assert status == 1 and all(name in err for name in bad) and "west/night.wav" in out


def test_closed_folders_and_another_users_run_do_not_stop_an_archive(survey, run):
    detect(run)
    for name in ("closed/night.wav", "listed/2024.05/night.wav", "east/new.wav", "new.wav"):
        write_wav(survey / name, scene(SHORT, 6))
    modes = {"survey/closed": 0, "survey/listed": 0o444, "out/east": 0o555, "out": 0o777}
    for name, mode in modes.items():
        Path(name).chmod(mode)
    with ordinary_user(survey.parent):
        status, err = detect(run)
    for name in modes:
        Path(name).chmod(0o755)
    assert status == 1 and "2 events in 1 recording" in err
    for name in ("survey/closed", "2024.05", "out/east/new.wav.detections.csv"):
        assert f"{name}: Permission denied" in err


def test_results_of_other_settings_or_recordings_are_not_mixed(survey, run):
    run("detect", "m", "survey/east", "-o", "out")
    assert "holds the results for" in run("detect", "m", "survey/west", "-o", "out")[2]
    assert (
        "another --min-confidence"
        in run("detect", "m", "survey/east", "-o", "out", "--min-confidence", 0.9)[2]
    )
    run("remove", "m", "knock")
    assert "another classifier" in run("detect", "m", "survey/east", "-o", "out")[2]


def start_detect(survey, run, *options):
    """Run on a larger survey locally, then start the same in a process, and wait for its first result."""
    for number in range(24):
        shutil.copy(survey / "east/night.wav", survey / f"{number}.wav")
    (survey / "bad.wav").write_text("no audio")
    run("detect", "m", "survey", "-o", "local")
    process = subprocess.Popen(
        [sys.executable, "-m", "fewsound", "detect", "m", "survey", "-o", "out", *options],
        stderr=subprocess.PIPE,
        text=True,
    )
    wait_until(lambda: results(survey.parent / "out") or process.poll() is not None)
    return process


def test_a_killed_run_resumes_without_loss_or_repeats(survey, run, tmp_path):
    with start_detect(survey, run) as process:
        process.kill()
    assert 0 < len(results(tmp_path / "out")) < 27
    run("detect", "m", "survey", "-o", "out")
    assert results(tmp_path / "out") == results(tmp_path / "local")


def test_a_cluster_that_loses_a_worker_gives_the_local_results(survey, run, tmp_path):
    pytest.importorskip("distributed")
    with (
        dask_cluster(tmp_path) as (address, workers),
        start_detect(survey, run, "--cluster", address) as process,
    ):
        workers[0].kill()
        assert len(results(tmp_path / "out")) < 27
        _, err = process.communicate(timeout=120)
    assert process.returncode == 1 and "bad.wav: not audio" in err and "Traceback" not in err
    assert results(tmp_path / "out") == results(tmp_path / "local")


def test_a_missing_scheduler_is_one_clear_line(survey, run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("fewsound.survey.cluster._CONNECT_S", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        status, _, err = run(
            "detect", "m", "survey", "--cluster", f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        )
    assert status == 1 and "no Dask scheduler answers" in err


def test_a_folder_of_results_is_csv_by_default_and_never_a_table(survey, run, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("detect", "m", "survey/east", "--format", "table", "-o", "out")
    assert "--format table" in capsys.readouterr().err and not Path("out").exists()
    assert run("detect", "m", "survey/east", "-o", "out")[0] == 0
    assert list(results(Path("out"))) == ["night.wav.detections.csv"]
