"""The main job's floors, on classes that nothing was fitted on."""

import csv

import numpy as np
import pytest
from sounds import write_wav

from fewsound import Classifier
from fewsound.annotations import read_marks
from fewsound.audio import Sound, read
from fewsound.data import in_split, read_labelled
from fewsound.evaluation.events import EventScore, score_events
from fewsound.evaluation.labelled import EmbeddedSet
from fewsound.training.reference.material import free_clips


@pytest.mark.parametrize(("name", "floor"), [("esc50", 0.83), ("speech_commands", 0.92)])
def test_one_shot_accuracy(shared_data, name, floor):
    assert EmbeddedSet.of(shared_data / name, split="test").accuracy(episodes=2000).mean >= floor


def test_the_best_preset_knows_words_from_one_clip(shared_data):
    words = {}
    for clip in in_split(read_labelled(shared_data / "speech_commands"), "test"):
        words.setdefault(clip.label, []).append(clip.clip)
    words = dict(sorted(words.items())[:5])
    classifier = Classifier.fit({word: paths[0] for word, paths in words.items()}, "best")
    right = [each.closest == word for word, paths in words.items() for each in classifier.predict(paths[1:7])]
    assert len(right) == 30 and sum(right) >= 27


def test_words_survive_quietness_and_a_long_wait(shared_data):
    words = {}
    for clip in in_split(read_labelled(shared_data / "speech_commands"), "validation"):
        words.setdefault(clip.label, []).append(clip.clip)
    classifier = Classifier.fit({word: paths[:5] for word, paths in words.items()})
    hiss, agreements = 3e-4 * np.random.default_rng(0).standard_normal(50 * 16000), []
    for path in (path for paths in words.values() for path in paths[5:15]):
        clean, late = read(path).samples, hiss.copy()
        late[640_000 : 640_000 + len(clean)] += clean
        original, *copies = classifier.predict([(clean, 16000), (clean / 100, 16000), (late, 16000)])
        agreements.append([original.label is not None, *(copy.label == original.label for copy in copies)])
    # A few of the set's clips hold only the edge of their word, and sit at the threshold.
    assert (np.mean(agreements, axis=0) >= [0.85, 1, 0.95]).all()


def test_the_reference_uses_only_free_train_clips(shared_data):
    clips = free_clips(shared_data / "esc50", "train")
    assert (len(clips), {clip.split for clip in clips}) == (1243, {"train"})


@pytest.mark.parametrize(
    ("name", "label", "floor"), [("finch", "syllable-c", 0.95), ("meerkats", "call", 0.66)]
)
def test_five_marks_find_real_calls(shared_data, tmp_path, name, label, floor):
    def rows(file):
        with (shared_data / "field" / name / file).open() as opened:
            return [row for row in csv.DictReader(opened) if row["label"] == label]

    def cut(number, task):
        sound, start, end = (
            read(shared_data / "field" / name / task["file_name"]),
            float(task["start"]),
            float(task["end"]),
        )
        part = Sound(sound.samples[round(start * sound.rate) : round(end * sound.rate)], sound.rate)
        path = write_wav(tmp_path / task["role"] / f"{number}.wav", part)
        marks = [
            (float(m["start"]), float(m["end"]))
            for m in rows("annotations.csv")
            if m["file_name"] == task["file_name"]
        ]
        lines = [f"{a - start:.5f}\t{b - start:.5f}\t{label}\n" for a, b in marks if start <= a < end]
        path.with_suffix(".txt").write_text("".join(lines))
        return path

    paths = [cut(*each) for each in enumerate(rows("tasks.csv"))]
    classifier = Classifier.fit(tmp_path / "teach", "fast", fully_annotated=True)
    scores = [
        score_events(list(classifier.detect(path)), read_marks(path.with_suffix(".txt")), 0, 0.3)
        for path in paths
        if path.parent.name == "find"
    ]
    assert sum(scores, EventScore()).f1 >= floor
