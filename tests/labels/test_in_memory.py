"""Clips and labels as Python programs hold them."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sounds import write_classes

from fewsound import Classifier, FewsoundError, embed
from fewsound.audio import read
from fewsound.data.sources import read_with_background

LABELS = ["alarm", "alarm", "knock", "knock"]


class Columns:
    """The little of a DataFrame that is used, for where neither pandas nor polars is installed."""

    def __init__(self, columns):
        self.columns = columns

    def __getitem__(self, heading):
        return self.columns[heading]


@pytest.fixture(params=["stand-in", "pandas", "polars"])
def frame(request):
    return Columns if request.param == "stand-in" else pytest.importorskip(request.param).DataFrame


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return sorted(map(str, write_classes(Path("clips"), 2, ["alarm", "knock"]).rglob("*.wav")))


def stored(classifier):
    return [(example.label, example.wav) for example in classifier.examples]


def test_two_sequences_teach_what_the_folders_do(paths):
    expected = stored(Classifier.fit("clips", "fast"))
    pairs = ((sound.samples, sound.rate) for sound in map(read, paths))
    assert stored(Classifier.fit(paths, LABELS, "fast")) == expected
    assert stored(Classifier.fit(np.array(paths), np.array(LABELS), encoder="fast")) == expected
    assert stored(Classifier.fit(pairs, labels=iter(LABELS), encoder="fast")) == expected
    assert Classifier.fit(paths, np.array([0, 0, 1, 1]), "fast").labels == ["0", "1"]


def test_the_encoder_and_background_may_still_follow_the_data(paths):
    for classifier in (
        Classifier.fit("clips/alarm", "fast", paths[2]),
        Classifier.fit("clips/alarm", "fast", background=paths[2]),
        Classifier.fit(paths[:2], LABELS[:2], "fast", paths[2]),
    ):
        assert [example.label for example in classifier.examples] == ["alarm", "alarm", None]
        assert classifier.encoder.source == "fast"


@pytest.mark.parametrize(
    ("clips", "labels", "message"),
    [
        (["a.wav", "b.wav"], ["a"], "2 clips and 1 labels"),
        (["a.wav", "b.wav"], ["a", None], "label 1 is None"),
        (["a.wav", "b.wav"], np.array([1, np.nan]), "label 1 is nan"),
        (["a.wav", "b.wav"], np.eye(2), "one class"),
        (["a.wav", "b.wav"], {"a", "b"}, "the labels are a set"),
        ("ab", ["a", "b"], "the clips are a str"),
        (["a.wav", "b.wav"], None, "clips and then their labels"),
    ],
)
def test_sequences_that_do_not_pair_up_are_refused(clips, labels, message):
    with pytest.raises(FewsoundError, match=message):
        Classifier.fit(clips, labels, encoder="fast")


def test_a_frame_is_read_as_its_manifest_would_be(paths, frame):
    columns = {
        "File": paths,
        "Class": ["Alarm ", "Alarm", "knock", "knock"],
        "speaker": ["a", None, "b", "b"],
    }
    data = frame(columns | {"split": ["train", "train", "train", "test"], "site": [7, 7, 8, 8]})
    clips = read_with_background(data)
    assert [(str(clip.clip), clip.label, clip.group) for clip in clips] == [
        (paths[0], "Alarm", "a"),
        (paths[1], "Alarm", None),
        (paths[2], "knock", "b"),
    ]
    assert Classifier.fit(data, "fast", label_column="site").labels == ["7", "8"]


def test_a_frame_with_times_marks_recordings(paths, frame):
    columns = {"file_name": paths[1:3], "start": [0.25, 0.5], "end": [0.75, 0.625], "label": LABELS[1:3]}
    clips = read_with_background(frame(columns | {"low_hz": [300.0, None], "high_hz": [900.0, None]}))
    assert [(clip.label, clip.clip.seconds, clip.clip.low_hz) for clip in clips] == [
        ("alarm", 0.5, 300),
        ("knock", 0.125, None),
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"path": ["a.wav", "b.wav"], "label": ["a", None]},
            r"row 1 \(counted from 0\): a class needs a name",
        ),
        ({"path": ["a.wav", "b.wav"], "label": [1.0, np.nan]}, "row 1 .*needs a name"),
        ({"path": ["a.wav", None], "label": ["a", "b"]}, "row 1 .*file name is missing"),
        ({"path": ["a.wav"], "target": [1]}, "no column 'label' among path, target"),
        ({"path": ["a.wav"], "start": [0], "end": [1]}, "row 0 .*needs a name"),
        ({"audio": [{"path": "a.wav"}], "start": [0], "end": [1], "label": ["a"]}, "drop the times"),
    ],
)
def test_a_frames_fault_is_named(frame, columns, message):
    with pytest.raises(FewsoundError, match=message):
        Classifier.fit(frame(columns), "fast")


def test_every_form_of_hugging_face_audio_is_a_clip(paths):
    sound = read(paths[0])
    decoded = SimpleNamespace(data=sound.samples[None], sample_rate=sound.rate)
    values = [
        {"path": "elsewhere/a.wav", "array": sound.samples.astype(float), "sampling_rate": sound.rate},
        {"path": None, "array": sound.samples.tolist(), "sampling_rate": np.array(sound.rate)},
        {"path": "b.wav", "bytes": Path(paths[0]).read_bytes()},
        {"path": paths[0], "bytes": None},
        SimpleNamespace(get_all_samples=lambda: decoded),
    ]
    for value in values:
        np.testing.assert_array_equal(read(value).samples, sound.samples)
    classifier = Classifier.fit(
        Columns({"file": ["gone.wav"] * 5, "audio": values, "label": [1] * 5}), "fast"
    )
    assert [example.name for example in classifier.examples[:3]] == ["a.wav", "array", "b.wav"]
    assert classifier.predict(values[0]) == classifier.predict(paths[0])
    assert list(classifier.detect(values[0])) == list(classifier.detect(paths[0]))
    assert len(embed(values[:2], "fast")) == 2
    with pytest.raises(FewsoundError, match="this one has 'path', 'array'"):
        read({"path": paths[0], "array": sound.samples})


def test_a_hugging_face_dataset_gives_its_class_names(paths):
    data = Columns({"audio": [{"path": path, "bytes": None} for path in paths], "label": [1, 1, 0, 0]})
    data.column_names, data.features = (
        ["audio", "label"],
        {"label": SimpleNamespace(names=["knock", "alarm"])},
    )
    assert stored(Classifier.fit(data, "fast")) == stored(Classifier.fit("clips", "fast"))
    with pytest.raises(FewsoundError, match="one of these tables, not all: train"):
        Classifier.fit({"train": data}, "fast")


@pytest.mark.parametrize("options", [["--ways", 2], ["--enrol", "alarm"]])
def test_evaluate_names_each_encoders_rows(paths, run, options):
    def rows(*encoders):
        flags = [part for encoder in encoders for part in ("--encoder", encoder)]
        out = run("evaluate", *flags, "clips", *options, "--episodes", 10, "--format", "jsonl")[1]
        return [json.loads(line) for line in out.splitlines()]

    both = rows("fast", "default")
    assert both == rows("fast") + rows() and [both[0]["encoder"], both[-1]["encoder"]] == ["fast", "default"]
