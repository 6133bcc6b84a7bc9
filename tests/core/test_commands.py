import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from sounds import write_classes, write_wav
from threadpoolctl import threadpool_info, threadpool_limits

from fewsound import embed
from fewsound.demo import HALLWAY, SOUNDS, generate
from fewsound.errors import FewsoundError, MissingExtraError, require_extra
from fewsound.parallel import _usable_cores, map_ordered, thread_count


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    write_classes(tmp_path / "clips")
    write_wav(tmp_path / "new" / "bird.wav", generate("bird", 9))
    write_wav(tmp_path / "new" / "hiss.wav", generate("hiss", 9))
    status, out, err = run("fit", "clips", "-o", "home.fewsound", "--encoder", "fast")
    assert (status, out) == (0, "")
    assert "100% of the clips would get their label" in err and "contains the recordings" in err
    return tmp_path / "home.fewsound"


def records(out):
    return [json.loads(line) for line in out.splitlines()]


def test_demo(run):
    status, out, _ = run("demo")
    predictions, events = (
        [row.split() for row in table.splitlines()[1:]] for table in out.split("path ")[1:]
    )
    assert status == 0 and [row[1] for row in predictions] == ["alarm", "bird", "doorbell", "(none", "knock"]
    assert [(row[3], round(float(row[1]))) for row in events] == list(HALLWAY)


def test_predict_in_each_format(run):
    rows = list(csv.reader(io.StringIO(run("predict", "home.fewsound", "new", "--format", "csv")[1])))
    assert rows[0] == ["path", "label", "closest", "confidence"]
    assert [row[:2] for row in rows[1:]] == [["new/bird.wav", "bird"], ["new/hiss.wav", ""]]
    bird, hiss = records(run("predict", "home.fewsound", "new", "--format", "jsonl")[1])
    assert (bird["label"], hiss["label"], list(bird["scores"])) == ("bird", None, list(SOUNDS))
    assert "(none of these)" in run("predict", "home.fewsound", "new")[1]


def test_predict_answers_the_good_and_names_the_bad(run, tmp_path):
    (tmp_path / "new" / "a.wav").write_text("no")
    (tmp_path / "empty").mkdir()
    status, out, err = run("predict", "home.fewsound", "gone.wav", "empty", "new", "--format", "jsonl")
    assert (status, len(records(out))) == (1, 2)
    assert "gone.wav" in err and "new/a.wav" in err and "empty: the folder holds no audio" in err


def test_fit_replaces_nothing_unasked_and_writes_nothing_on_error(run, home, tmp_path):
    before = home.read_bytes()
    assert "--force" in run("fit", "new", "-o", home)[2]
    (tmp_path / "new" / "bad.wav").touch()
    assert run("fit", "new", "-o", home, "--force")[0] == 1
    assert home.read_bytes() == before
    assert run("fit", "new", "-o", home, "--force", "--skip-bad", "--encoder", "fast")[0] == 0
    assert home.read_bytes() != before


def test_add_remove_and_info(run):
    assert run("add", "home.fewsound", "hiss", "new/hiss.wav")[0] == 0
    assert run("add", "home.fewsound", "--background", "new/bird.wav")[0] == 0
    first = records(run("info", "home.fewsound", "--clips", "--format", "jsonl")[1])[0]
    assert run("remove", "home.fewsound", "bird", "knock", "--clip", first["id"])[0] == 0
    counts = {
        each["label"]: each["clips"] for each in records(run("info", "home.fewsound", "--format", "jsonl")[1])
    }
    assert counts == {"alarm": 2, "doorbell": 3, "hiss": 1, None: 1}
    assert "contains the recordings" in run("info", "home.fewsound")[1]


def test_names_stay_text(run, tmp_path):
    write_wav(tmp_path / "\x1b[2J.wav", generate("hiss", 1))
    run("add", "home.fewsound", "=1+1", "new/hiss.wav")
    assert ",'=1+1,'=1+1," in run("predict", "home.fewsound", "new/hiss.wav", "--format", "csv")[1]
    assert "\\x1b[2J.wav" in run("predict", "home.fewsound", "\x1b[2J.wav")[1]


def test_embed(run):
    expected = embed("new", "fast")
    printed = [each["vector"] for each in records(run("embed", "new", "--encoder", "fast")[1])]
    np.testing.assert_allclose(printed, expected, atol=1e-6)
    assert run("embed", "new", "--encoder", "fast", "-o", "v.npy")[1].split() == [
        "new/bird.wav",
        "new/hiss.wav",
    ]
    np.testing.assert_array_equal(np.load("v.npy"), expected)


def test_evaluate(run):
    common = ("evaluate", "clips", "--encoder", "fast", "--format", "jsonl", "--episodes", 50)
    assert records(run(*common, "--ways", 4)[1])[0]["accuracy"] > 0.95
    metrics = {each["metric"]: each["value"] for each in records(run(*common, "--enrol", "bird,knock")[1])}
    assert metrics["auroc"] > 0.95


def test_check(run):
    run("add", "home.fewsound", "knock", "new/bird.wav")
    assert "bird.wav  sounds more like 'bird' than 'knock'" in run("check", "home.fewsound")[1]
    (result,) = records(run("check", "home.fewsound", "--format", "jsonl")[1])
    assert result["confused_pairs"] == [{"label": "knock", "taken_for": "bird", "count": 1}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict gone.fewsound new", "gone.fewsound: No such file"),
        ("predict new/bird.wav new", "not a classifier file"),
        ("predict clips new", "clips: Is a directory"),
        ("fit gone -o x", "gone: No such file"),
        ("fit new/bird.wav -o x", "expected a folder"),
        ("fit clips -o new", "is a folder"),
        ("fit clips -o home.fewsound/x --encoder fast", "home.fewsound/x"),
        ("add gone/x.fewsound a new", "No such file"),
        ("add home.fewsound bird", "say what to add"),
        ("remove home.fewsound kettle", "no class 'kettle'"),
        ("remove home.fewsound alarm bird doorbell knock", "only class"),
        ("evaluate clips --encoder fast", "need 5 classes"),
        ("evaluate clips --split test", "no splits"),
        ("check home.fewsound -o home.fewsound", "must end in .html"),
    ],
)
def test_mistakes_get_one_line(run, home, line, message):
    before = home.read_bytes()
    status, out, err = run(*line.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert home.read_bytes() == before


def test_help_imports_nothing_heavy():
    program = """
import sys
from fewsound.cli.main import build_parser
assert "examples:" in build_parser().format_help()
assert not {"numpy", "onnxruntime", "av"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_missing_extra_gives_its_install_command():
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[train\]"'):
        require_extra("train", "no_such_module")


def test_threads_can_be_set_and_follow_a_container_quota(monkeypatch, tmp_path):
    monkeypatch.setenv("FEWSOUND_THREADS", "3")
    assert thread_count() == 3
    assert list(map_ordered(abs, range(0, -50, -1))) == list(range(50))
    monkeypatch.setenv("FEWSOUND_THREADS", "many")
    with pytest.raises(FewsoundError, match="FEWSOUND_THREADS"):
        thread_count()
    monkeypatch.delenv("FEWSOUND_THREADS")
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    monkeypatch.setattr("fewsound.parallel._CGROUP", tmp_path)
    assert _usable_cores.__wrapped__() == 1


def test_blas_has_one_thread_inside_our_pool_and_its_own_again_after(monkeypatch):
    def blas_threads(_=None):
        return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}

    monkeypatch.setenv("FEWSOUND_THREADS", "2")
    with threadpool_limits(2, "blas"):
        assert next(map_ordered(blas_threads, range(20))) == {1}
        assert blas_threads() == {2}


def test_check_spells_out_that_a_clip_would_get_no_label(run):
    run("add", "home.fewsound", "knock", "new/hiss.wav")
    assert "hiss.wav  (none of these)" in run("check", "home.fewsound")[1]
