"""No command's output replaces one of its inputs."""

import shutil
from pathlib import Path

import pytest
from scenes import PLAN, scene
from sounds import write_classes, write_wav

from fewsound import Classifier

FIT = "fit --encoder fast --force"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Classifier.fit(write_classes(tmp_path / "clips", 1), "fast").save("model")
    next(Path("clips/bird").iterdir()).rename("clips/bird/a.wav")
    Path("list.csv").write_text("path,label\nclips/bird/a.wav,bird\n")
    write_wav(tmp_path / "yard/night.wav", scene(PLAN[:2], 6))
    Path("yard/night.txt").write_text("1\t2\tdoorbell\n4\t5\tbird\n")


@pytest.mark.parametrize(
    ("command", "victim", "suffix"),
    [
        (f"{FIT} clips", "clips/bird/a.wav", ""),
        (f"{FIT} list.csv", "list.csv", ""),
        (f"{FIT} list.csv", "clips/bird/a.wav", ""),
        (f"{FIT} yard/night.wav", "yard/night.txt", ""),
        (f"{FIT} clips --background yard/night.wav", "yard/night.wav", ""),
        ("embed --encoder fast clips", "clips/bird/a.wav", ".npy"),
        ("check model", "model", ".html"),
        ("export model", "model", ".onnx"),
    ],
)
def test_an_input_is_refused_under_any_name(run, command, victim, suffix):
    before = Path(victim).read_bytes()
    Path(f"soft{suffix}").symlink_to(victim)
    Path(f"hard{suffix}").hardlink_to(victim)
    for output in [f"soft{suffix}", f"hard{suffix}", *([] if suffix else [victim])]:
        status, _, err = run(*command.split(), "-o", output)
        assert status == 1 and output in err and "own inputs" in err
        assert Path(output).read_bytes() == before


@pytest.mark.parametrize(
    ("data", "victim"),
    [
        ("clips", "clips/bird/test/b.wav"),
        ("splits.csv", "yard/night.wav"),
        ("marks.csv --split train", "clips/bird/a.wav"),
        ("yard", "yard/unmarked.wav"),
        ("yard --annotations yard/night.txt", "yard/unmarked.wav"),
    ],
)
def test_a_clip_that_is_left_out_is_an_input_too(run, data, victim):
    for name in ("clips/bird/train/b.wav", "clips/bird/test/b.wav", "yard/unmarked.wav"):
        write_wav(Path(name), scene(PLAN[:1], 2))
    Path("splits.csv").write_text("path,label,split\nclips/bird/a.wav,bird,train\nyard/night.wav,bird,test\n")
    Path("marks.csv").write_text(
        "path,start,end,label,split\nyard/night.wav,4,5,bird,train\nclips/bird/a.wav,0,0.5,bird,test\n"
    )
    before = Path(victim).read_bytes()
    status, _, err = run(*FIT.split(), *data.split(), "-o", victim)
    assert (status, Path(victim).read_bytes()) == (1, before) and "own inputs" in err


def test_a_file_that_was_not_read_is_replaced_even_among_the_inputs(run):
    for folder in ("clips", "yard"):
        shutil.copy("list.csv", output := f"{folder}/old.fewsound")
        assert run(*FIT.split(), folder, "-o", output)[0] == 0
        assert "bird" in Classifier.load(output).labels


def test_a_read_only_classifier_is_not_changed(run):
    before = Path("model").read_bytes()
    Path("model").chmod(0o444)
    for command in ("add model hoot yard/night.wav", "remove model bird", f"{FIT} clips -o model"):
        status, _, err = run(*command.split())
        assert (status, Path("model").read_bytes()) == (1, before) and "read-only" in err
    assert run("predict", "model", "clips")[0] == 0
