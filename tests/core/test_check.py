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
    assert "1 of 16 are copies, or alone in their class" in result.summary


def test_groups_are_left_out_whole():
    # Each group is a different sound, so only a clip of its own group can vouch for a clip.
    sources = {"alarm": "a", "knock": "a", "bird": "b", "doorbell": "b"}
    clips = [(generate(name, seed), label, name) for name, label in sources.items() for seed in range(3)]
    by_group = check([LabelledClip(*clip) for clip in clips])
    by_clip = check([LabelledClip(*clip[:2]) for clip in clips])
    assert (by_group.left_out, by_clip.left_out, by_clip.accuracy) == ("group", "clip", 1)
    assert by_group.accuracy < 0.8


def test_the_headline_is_what_predict_would_give_with_this_background():
    data = examples(4, ["alarm", "knock"])
    background = [generate("knock", seed) for seed in range(10, 40)]
    classifier = Classifier.fit(data, "fast", background, false_accept=0.04)
    result = classifier.check()
    new = classifier.predict([generate("knock", seed) for seed in range(50, 58)])
    assert sum(each.label is None for each in new) >= 6
    assert [(miss.example.label, miss.got) for miss in result.missed].count(("knock", None)) >= 3
    assert result.accuracy == 1 - len(result.missed) / 8 < check(data).accuracy


def test_copies_do_not_narrow_the_interval():
    once = check(examples(3))
    thrice = check({name: sounds * 3 for name, sounds in examples(3).items()})
    assert (thrice.tested, thrice.interval) == (12, once.interval)


def test_a_dismissed_flag_stays_dismissed_until_the_clip_moves(tmp_path, run):
    data = examples(4)
    data["alarm"].append(generate("knock", 7))
    Classifier.fit(data, "fast").save(model := tmp_path / "model.fewsound")
    (suspect,) = Classifier.load(model).check().suspects
    status, out, _ = run("check", model, "--dismiss", suspect.example.id)
    assert status == 0 and "Worth a listen" not in out
    assert "Would not get their label" in out and suspect.example.id in out
    classifier = Classifier.load(model)
    classifier.add("bird", generate("bird", 8))
    classifier.relabel([each.id for each in classifier.examples if each.label == "alarm"], "siren")
    assert classifier.check().suspects == []
    classifier.relabel([suspect.example.id], "bird")
    assert [each.likely_label for each in classifier.check().suspects] == ["knock"]
