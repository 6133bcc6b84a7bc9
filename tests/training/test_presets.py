"""Training that starts from a preset."""

import numpy as np
import onnxruntime
import pytest
from sounds import write_wav
from tone_classes import tone_classes

from fewsound import Classifier, embed
from fewsound.audio import Sound
from fewsound.data import LabelledClip, read_labelled
from fewsound.demo import SOUNDS, generate
from fewsound.encoders.loading import load_encoder
from fewsound.encoders.whisper.whiten import prior_of
from fewsound.errors import EncoderError
from fewsound.training import Settings, train
from fewsound.training.clips import ClipSet
from fewsound.training.reproduction.grid import Run
from fewsound.training.run import settings_for
from fewsound.training.validation import Validation

RATE = 16_000


def masked_tones(numbers, clips, seed):
    """A class is a faint tone. A loud low one, at any pitch, says nothing, which training must find."""
    random, time = np.random.default_rng(seed), np.arange(RATE // 4) / RATE

    def clip(number):
        tones = np.sin(2 * np.pi * np.outer([2000 + 150 * number, random.uniform(200, 1200)], time))
        return np.array([0.02, 0.4]) @ tones + random.normal(0, 0.003, len(time)), RATE

    return {f"tone{number}": [clip(number) for _ in range(clips)] for number in numbers}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(masked_tones(range(0, 30, 2), clips=8, seed=0), tmp_path_factory.mktemp("encoder"))


def test_with_no_options_it_beats_the_preset_on_new_classes(trained):
    assert trained.validation_accuracy > trained.preset_accuracy == trained.untrained_accuracy
    new = Validation(ClipSet.load(read_labelled(masked_tones(range(1, 30, 6), clips=6, seed=1)), RATE))
    encoder, preset = load_encoder(trained.folder), load_encoder("default")
    assert new.accuracy_of(encoder) > new.accuracy_of(preset) + 0.05
    assert encoder.views[: len(preset.views)] == preset.views


def test_its_classifier_refuses_other_sounds_and_exports(trained, tmp_path, run):
    classifier = Classifier.fit(masked_tones([5, 15, 25], clips=5, seed=2), trained.folder)
    (known,) = masked_tones([15], clips=1, seed=3)["tone15"]
    predictions = classifier.predict([known, generate(next(iter(SOUNDS)), 0)])
    assert [each.label for each in predictions] == ["tone15", None]
    classifier.save(tmp_path / "tones.fewsound")
    assert run("export", tmp_path / "tones.fewsound", "-o", tmp_path / "tones.onnx")[0] == 0
    session = onnxruntime.InferenceSession(tmp_path / "tones.onnx")
    (confidence,) = session.run(["confidence"], {"waveform": known[0].astype(np.float32)})
    assert confidence == pytest.approx(predictions[0].confidence, abs=0.02)


def test_it_detects_what_the_preset_detects(trained):
    examples = {name: [generate(name, seed) for seed in range(2)] for name in list(SOUNDS)[:2]}
    heard = [generate(name, 9) for name in examples]
    recording = np.concatenate([np.pad(sound.samples, sound.rate) for sound in heard]), heard[0].rate
    own, presets = (
        list(Classifier.fit(examples, each).detect(recording)) for each in (trained.folder, "default")
    )
    assert own == presets
    assert {event.label for event in own} == set(examples)


def test_a_fit_that_validates_worse_gives_way_to_the_preset(tmp_path, monkeypatch, caplog):
    scores = iter([0.6, 0.7, 0.7])  # trained, untrained and the preset
    monkeypatch.setattr(Validation, "accuracy_of", lambda *_: next(scores))
    data = tone_classes(classes=4, clips=3)
    assert train(data, tmp_path, backbone="fast").validation_accuracy == 0.7
    assert "validated at only 0.600" in caplog.text
    np.testing.assert_allclose(embed(data["tone0"], tmp_path), embed(data["tone0"], "fast"), atol=0.02)


def test_the_command_trains_on_marks_and_prints_the_presets_score(tmp_path, run):
    rows = ["file_name,start,end,label", "0.wav,0.00001,0.00002,tone0"]
    (tmp_path / "audio").mkdir()
    for take in range(2):
        tones = {label: own[0][0] for label, own in masked_tones(range(5), clips=1, seed=take).items()}
        write_wav(tmp_path / "audio" / f"{take}.wav", Sound(np.concatenate(list(tones.values())), 44_100))
        rows += [
            f"{take}.wav,{0.09 * at:.2f},{0.09 * at + 0.08:.2f},{label}" for at, label in enumerate(tones)
        ]
    (marks := tmp_path / "marks.csv").write_text("\n".join(rows))
    status, printed, messages = run(
        "train", tmp_path / "audio", "--annotations", marks, "--backbone", "fast", "-o", tmp_path / "out"
    )
    assert status == 0, messages
    assert "validation accuracy" in printed and "(fast " in printed
    groups = ClipSet.load(read_labelled(tmp_path / "audio", annotations=marks), RATE).groups
    assert set(groups) == {str(tmp_path / "audio" / f"{take}.wav") for take in range(2)}


@pytest.mark.parametrize(("groups", "accuracy"), [("aabb", 0), ("aaaa", 1 / 3)])
def test_validation_keeps_groups_apart_where_it_can(groups, accuracy):
    """A clip's vector matches its own class in its half of the clips, and the other class in the other."""
    noise = np.random.default_rng(0).normal(0, 0.1, (8, 800))
    clips = [LabelledClip((row, RATE), "xy"[at // 4], groups[at % 4]) for at, row in enumerate(noise)]
    vectors = np.eye(2, dtype=np.float32)[[0, 0, 1, 1, 1, 1, 0, 0]] + noise[:, :2].astype(np.float32) / 100
    found = Validation(ClipSet.load(clips, RATE)).accuracy(vectors, ())
    assert found == pytest.approx(accuracy, abs=0.2 * bool(accuracy))


def test_only_long_clips_give_excerpts_and_they_hold_the_sound():
    late = np.pad(np.ones(RATE), (7 * RATE, 0))
    clips = ClipSet.load(
        [LabelledClip((late[-2 * RATE :], RATE), "short"), LabelledClip((late, RATE), "long")], RATE
    )
    more = clips.with_excerpts()
    assert more.labels == ["short", "long", "long", "long"]
    assert all(len(samples) <= 3 * RATE and samples.any() for samples in more.waveforms[2:])


def test_a_prior_is_the_mean_cosine_within_and_between_classes():
    prior = prior_of("view", np.array([[1, 0], [0.6, 0.8], [0, 1]]), ["a", "a", "b"])
    assert (prior.width, prior.same, prior.other) == pytest.approx((2, 0.6, 0.4))


@pytest.mark.parametrize(
    ("backbone", "given", "method"),
    [
        (None, {}, "whiten"),
        (None, {"seed": 1, "samples_per_class": 5}, "whiten"),
        ("best", {}, "whiten"),
        (None, {"epochs": 2}, "sshlo"),
        ("whisper-base", {}, "sshlo"),
        (None, {"method": "sslo"}, "sslo"),
    ],
)
def test_the_method_follows_the_backbone_and_the_options(backbone, given, method):
    assert settings_for(backbone, **given).method == method


def test_a_preset_is_not_trained_by_descent(tmp_path):
    with pytest.raises(EncoderError, match="sslo can take openai/whisper-base"):
        train(tone_classes(classes=4, clips=2), tmp_path, backbone="default", method="sslo")


def test_only_the_reproduction_shifts_pitch_as_far_as_the_thesis():
    assert Settings().semitones == 1
    assert Run("esc50", 5, 10, "fixed", "sshlo").settings(Settings()).semitones == 15
