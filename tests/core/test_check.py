import numpy as np
from sounds import examples

from fewsound import Classifier
from fewsound.audio import Sound
from fewsound.data import LabelledClip
from fewsound.demo import generate


def check(data):
    return Classifier.fit(data, "fast").check()


def test_clean_examples_have_no_suspects_and_cluster_on_the_map():
    result = check(examples(5))
    assert (result.accuracy, result.tested, result.suspects, result.confused_pairs) == (1, 20, [], [])
    assert 0.8 < result.interval[0] < 0.9
    distances = np.linalg.norm(result.positions[:, None] - result.positions, axis=2) + 9 * np.eye(20)
    assert (distances.argmin(axis=1) // 5 == np.arange(20) // 5).all()


def test_each_kind_of_suspect_is_found():
    data = examples(5)
    data["alarm"].append(generate("knock", 7))
    data["bird"].append(Sound(0.5 * data["bird"][1].at_rate(44100).samples, 44100, "copy"))
    data["doorbell"].append(Sound(np.clip(4 * generate("doorbell", 7).samples, -0.9, 0.9), 16000, "loud"))
    data["knock"].append(Sound(generate("knock", 8).samples / 1000, 16000, "faint"))
    assert [(each.example.name, each.problem, each.likely_label) for each in check(data).suspects] == [
        ("knock-7.wav", "mislabelled", "knock"),
        ("copy", "duplicate", None),
        ("loud", "clipped", None),
        ("faint", "nearly silent", None),
    ]


def test_too_few_clips_are_said_to_be_too_few():
    result = check(examples(1))
    assert (result.accuracy, result.interval) == (None, None)
    assert "Too few clips" in result.summary
    assert check({name: sounds * 4 for name, sounds in examples(1).items()}).accuracy is None
    assert "4 of 4 left-out clips are recognised" in check(examples(4, ["knock"])).summary


def test_the_smallest_class_needs_examples_most():
    result = check(examples(5) | examples(1, ["doorbell"]))
    assert result.neediest_class == "doorbell"
    assert "too few clips to test 1 of 16" in result.summary


def test_groups_are_left_out_whole():
    # Each group is a different sound, so only a clip of its own group can vouch for a clip.
    sources = {"alarm": "a", "knock": "a", "bird": "b", "doorbell": "b"}
    clips = [(generate(name, seed), label, name) for name, label in sources.items() for seed in range(3)]
    by_group = check([LabelledClip(*clip) for clip in clips])
    by_clip = check([LabelledClip(*clip[:2]) for clip in clips])
    assert (by_group.left_out, by_clip.left_out, by_clip.accuracy) == ("group", "clip", 1)
    assert by_group.accuracy < 0.8
