import errno
import io
import json
import os
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import scene, timeline
from sounds import examples, write_classes, write_wav

from fewsound import Classifier
from fewsound.classifier.file import read_file
from fewsound.demo import generate
from fewsound.errors import ClassifierFileError

SAMPLE = Path(__file__).parent / "format-1.fewsound"


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "home.fewsound"
    Classifier.fit(write_classes(tmp_path / "secret-place", 2), "fast").save(path)
    return path


def rewritten(source, target, change=lambda index: None, vectors=lambda matrix: matrix):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        index = json.loads(old.read("classifier.json"))
        change(index)
        np.save(matrix := io.BytesIO(), vectors(np.load(io.BytesIO(old.read("vectors.npy")))))
        changed = {"classifier.json": json.dumps(index), "vectors.npy": matrix.getvalue()}
        for name in old.namelist():
            new.writestr(name, changed.get(name) or old.read(name))
    return target


def test_saving_keeps_the_clips_exactly_and_no_paths(saved, tmp_path):
    classifier = Classifier.load(saved)
    loud = np.random.default_rng(0).standard_normal(4410).astype(np.float32)
    classifier.add("ŝum", (loud, 44100))
    classifier.add(None, generate("hiss", 0))
    classifier.save(saved)
    loaded = Classifier.load(saved)
    assert loaded.examples == classifier.examples
    np.testing.assert_array_equal(loaded.examples[-2].sound().samples, loud)
    assert loaded.predict(generate("bird", 9)) == classifier.predict(generate("bird", 9))
    assert b"secret-place" not in saved.read_bytes()


def test_format_1_opens_whole_and_is_embedded_again():
    before = SAMPLE.read_bytes()
    classifier = Classifier.load(SAMPLE)
    assert read_file(SAMPLE).vectors.encoder_identity != classifier.encoder.identity
    assert [(each.label, each.name, each.group, each.sound().rate) for each in classifier.examples] == [
        ("kapı zili", "doorbell-0.wav", "hall", 16000),
        ("kapı zili", "doorbell-1.wav", None, 8000),
        ("knock", "knock-0.wav", "hall", 16000),
        (None, "hiss-0.wav", None, 16000),
    ]
    assert (classifier.notes, classifier._state.false_accept) == ({"room": "hall"}, 0.5)
    assert [
        each.label for each in classifier.predict([generate("doorbell", 9), generate("knock", 9)])
    ] == classifier.labels
    assert SAMPLE.read_bytes() == before


def test_format_1_detects_and_is_saved_whole_as_format_2(tmp_path):
    (classifier := Classifier.load(SAMPLE)).save(tmp_path / "again")
    assert Classifier.load(tmp_path / "again").examples == classifier.examples
    assert timeline(classifier.detect(scene([("knock", 1)], 3))) == [("knock", 1)]


def test_format_2_keeps_a_marks_band_and_surroundings(tmp_path):
    (classifier := Classifier.load(SAMPLE.with_name("format-2.fewsound"))).save(tmp_path / "again")
    wren, knock = Classifier.load(tmp_path / "again").examples
    assert (wren, knock) == classifier.examples and knock.surroundings is None
    mark = wren.excerpt()
    assert (len(mark.before), len(mark.samples), len(mark.after)) == (8000, 16000, 8000)
    assert (mark.low_hz, mark.high_hz) == (2500, 5500)


@pytest.mark.parametrize("change", [{"before": -1}, {"low_hz": float("nan")}, {"high_hz": "x"}])
def test_impossible_surroundings_are_damage(tmp_path, change):
    sample = SAMPLE.with_name("format-2.fewsound")
    path = rewritten(
        sample, tmp_path / "m", lambda index: index["examples"][0]["surroundings"].update(change)
    )
    with pytest.raises(ClassifierFileError, match="damaged"):
        Classifier.load(path)


def test_loading_can_pick_another_encoder(saved):
    classifier = Classifier.load(saved, encoder="default")
    fresh = Classifier.fit(examples(2), "default")
    assert classifier.predict(generate("bird", 9)) == fresh.predict(generate("bird", 9))


def test_a_newer_format_is_refused_in_one_line(saved, tmp_path):
    newer = rewritten(saved, tmp_path / "newer", lambda index: index.update(format_version=3))
    with pytest.raises(ClassifierFileError, match=r"^[^\n]*newer fewsound[^\n]*$"):
        Classifier.load(newer)


@given(st.data())
def test_damage_is_reported_or_harmless(tmp_path_factory, data):
    whole = bytearray(SAMPLE.read_bytes())
    place = data.draw(
        st.integers(0, 2000) | st.integers(0, len(whole) - 1) | st.integers(len(whole) - 400, len(whole) - 1)
    )
    whole[place] ^= data.draw(st.integers(1, 255))
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(whole[: data.draw(st.sampled_from([None, None, place]))])
    with suppress(ClassifierFileError):
        assert read_file(path).examples == read_file(SAMPLE).examples


@given(
    st.sampled_from(["format_version", "encoder", "settings", "notes", "examples"]),
    st.sampled_from([None, "x", [{}], [[]], 1.5]),
)
def test_an_index_of_the_wrong_shape_is_damage(tmp_path_factory, key, value):
    path = rewritten(SAMPLE, tmp_path_factory.getbasetemp() / "odd", lambda index: index.update({key: value}))
    with pytest.raises(ClassifierFileError, match="damaged"):
        read_file(path)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -1, -1.0, 1e300, 10**30])
@pytest.mark.parametrize(
    "key", ["false_accept", "slowdown", "piece_s", "seconds", "high_reach_hz", "vectors"]
)
def test_an_impossible_number_is_damage(tmp_path, key, value):
    def change(index):
        (index["settings"] if key in index["settings"] else index["examples"][-1])[key] = value

    with pytest.raises(ClassifierFileError, match="odd: damaged"):
        read_file(rewritten(SAMPLE, tmp_path / "odd", change))


def test_impossible_vectors_are_damage(saved, tmp_path):
    for change in (
        lambda matrix: np.where(matrix == matrix.max(), np.nan, matrix),
        lambda matrix: matrix * np.inf,
        lambda matrix: matrix * 1e30,
        lambda matrix: matrix * 0,
        lambda matrix: matrix[:, :-1],
        lambda matrix: matrix[:, :0],
        lambda matrix: np.pad(matrix, [(0, 0), (0, 1)]),
        lambda matrix: matrix.astype(complex),
    ):
        with pytest.raises(ClassifierFileError, match="odd: damaged"):
            Classifier.load(rewritten(saved, tmp_path / "odd", vectors=change))


def test_a_pipe_is_no_classifier_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ClassifierFileError, match="not a classifier file"):
        read_file(tmp_path / "pipe")


def test_silent_background_is_no_damage(saved):
    with Classifier.editing(saved) as classifier:
        classifier.add(None, [(np.zeros(length), 16000) for length in (1, 48000)])
    assert Classifier.load(saved).examples == classifier.examples


def test_removing_clips_cannot_empty_the_file(saved, run):
    before = saved.read_bytes()
    status, _, err = run("remove", saved, "--clip", *(each.id for each in read_file(saved).examples))
    assert (status, saved.read_bytes()) == (1, before) and "would leave no class" in err


def test_a_false_accept_rate_blocks_no_later_change(tmp_path, caplog):
    room = (np.concatenate([generate("bird", seed).samples for seed in range(20)]), 16000)
    path = tmp_path / "strict"
    Classifier.fit(examples(1, ["alarm"]), "fast", background=room, false_accept=0.05).save(path)
    with Classifier.editing(path) as classifier:
        classifier.add("knock", [(np.tile(generate("knock", seed).samples, 4), 16000) for seed in range(3)])
    assert caplog.text.count("now 5 clip-length pieces") == 1
    with Classifier.editing(path) as classifier:
        answers = classifier.predict([generate("alarm", 0), generate("bird", 30)])
        assert [each.label for each in answers] == ["alarm", None]
        classifier.remove_examples([each.id for each in classifier.examples if each.label is None])
    assert Classifier.load(path)._state.false_accept == 0.05


def test_a_full_disk_leaves_the_old_file_and_no_litter(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before, names = saved.read_bytes(), sorted(saved.parent.iterdir())
    classifier = Classifier.load(saved)
    classifier.remove("bird")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ClassifierFileError, match=r"No space left.*nothing was changed"):
        classifier.save(saved)
    assert (saved.read_bytes(), sorted(saved.parent.iterdir())) == (before, names)


def test_a_kill_during_a_save_leaves_the_old_file_and_frees_the_lock(saved):
    before = saved.read_bytes()
    program = (
        "import os, sys, zipfile; from fewsound.cli.main import main;"
        "zipfile.ZipFile.close = lambda self: self.mode == 'w' and os._exit(9);"
        "main(['remove', sys.argv[1], 'bird'])"
    )
    assert subprocess.run([sys.executable, "-c", program, saved]).returncode == 9
    assert saved.read_bytes() == before
    with Classifier.editing(saved) as classifier:
        classifier.remove("knock")
    assert Classifier.load(saved).labels == ["alarm", "bird", "doorbell"]
    assert not list(saved.parent.glob(".*"))


def test_a_private_file_stays_private(saved):
    saved.chmod(0o600)
    Classifier.load(saved).save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600


def test_commands_on_one_file_at_once_all_take_effect(saved, tmp_path):
    clip = write_wav(tmp_path / "hiss.wav", generate("hiss", 0))
    commands = [
        subprocess.Popen([sys.executable, "-m", "fewsound", "add", saved, name, clip]) for name in "xyz"
    ]
    assert [command.wait() for command in commands] == [0, 0, 0]
    assert Classifier.load(saved).labels[-3:] == ["x", "y", "z"]
