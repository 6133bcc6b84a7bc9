"""The main job's floors, on classes that nothing was fitted on."""

import numpy as np
import pytest

from fewsound import Classifier
from fewsound.audio import read
from fewsound.data import in_split, read_labelled
from fewsound.evaluation.labelled import EmbeddedSet
from fewsound.reference.material import free_clips


@pytest.mark.parametrize(("name", "floor"), [("esc50", 0.83), ("speech_commands", 0.92)])
def test_one_shot_accuracy(shared_data, name, floor):
    assert EmbeddedSet.of(shared_data / name, split="test").accuracy(episodes=2000).mean >= floor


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
