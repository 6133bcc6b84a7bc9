import numpy as np
import pytest
from scenes import scene
from sounds import examples

from fewsound import Classifier
from fewsound.demo import generate
from fewsound.errors import DataError

CLIPS = [generate("alarm", 9), generate("knock", 9)]
RECORDING = scene([("alarm", 1), ("knock", 5)], 8)


def confidences(classifier):
    """Of the alarm and of the knock: as clips, and as events."""
    events = {each.label: each.confidence for each in classifier.detect(RECORDING, min_confidence=0)}
    return np.array(
        [[each.confidence for each in classifier.predict(CLIPS)], [events["alarm"], events["knock"]]]
    )


def test_strictness_moves_one_class_for_clips_and_events_and_is_stored(tmp_path, run):
    Classifier.fit(examples(4), "fast").save(model := tmp_path / "model.fewsound")
    before = Classifier.load(model)
    assert run("tune", model, "Alarm", "--strictness", "0.4")[0] == 0
    after = Classifier.load(model)
    assert after.strictness == {"alarm": 0.4, "bird": 0, "doorbell": 0, "knock": 0}
    assert "Strictness of alarm: 0.4" in run("info", model)[1]
    old, new = confidences(before), confidences(after)
    assert (new[:, 0] < old[:, 0] - 0.01).all()
    np.testing.assert_allclose(new[:, 1], old[:, 1], atol=1e-6)
    assert after.fingerprint != before.fingerprint
    assert run("tune", model, "alarm", "--strictness", "-0.4")[0] == 0
    assert (confidences(Classifier.load(model))[:, 0] > old[:, 0]).all()


def test_strictness_follows_a_rename_and_goes_with_its_class():
    classifier = Classifier.fit(examples(2), "fast")
    classifier.set_strictness("alarm", 0.5)
    classifier.relabel([each.id for each in classifier.examples if each.label == "alarm"], "siren")
    assert classifier.strictness["siren"] == 0.5
    classifier.remove("siren")
    classifier.add("siren", CLIPS[0])
    assert classifier.strictness["siren"] == 0


@pytest.mark.parametrize(("label", "value"), [("alarm", 1.5), ("alarm", float("nan")), ("kettle", 0)])
def test_a_strictness_that_means_nothing_is_refused(label, value):
    with pytest.raises(DataError, match=r"from -1|no class 'kettle'"):
        Classifier.fit(examples(1), "fast").set_strictness(label, value)


def test_the_loosest_class_is_still_not_heard_in_silence():
    classifier = Classifier.fit(examples(3, ["alarm"]), "fast")
    classifier.set_strictness("alarm", -1)
    assert list(classifier.detect((np.zeros(48000), 16000), min_confidence=0)) == []
