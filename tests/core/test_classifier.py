import numpy as np
import pytest
from sounds import encode, examples, write_classes, write_wav

from fewsound import Classifier
from fewsound.audio import Sound
from fewsound.demo import SOUNDS, generate
from fewsound.encoders.generated import noise
from fewsound.errors import AudioError, DataError

RANDOM = np.random.default_rng(5)
QUERIES = [generate(name, 9) for name in SOUNDS]


@pytest.fixture(scope="module")
def home():
    return Classifier.fit(examples(), "fast")


def labels(classifier, clips):
    return [prediction.label for prediction in classifier.predict(clips)]


def assert_same_answers(first, second):
    for ours, theirs in zip(first.predict(QUERIES), second.predict(QUERIES), strict=True):
        assert ours.label == theirs.label
        assert ours.scores == pytest.approx(theirs.scores, abs=1e-4)


def test_new_clips_get_their_class(home):
    for name, prediction in zip(SOUNDS, home.predict(QUERIES), strict=True):
        assert prediction.label == prediction.closest == name
        assert prediction.confidence == max(prediction.scores.values()) > 0.8
        assert sum(prediction.scores.values()) <= 1 + 1e-6


def test_an_answer_does_not_depend_on_the_other_clips(home):
    assert home.predict(QUERIES)[2] == home.predict(QUERIES[2])[0]


@pytest.mark.parametrize("name", SOUNDS)
def test_copies_as_people_make_them(home, tmp_path, name):
    clean = generate(name, 9).samples
    late = 1e-3 * RANDOM.standard_normal(50 * 16000)
    late[40 * 16000 : 41 * 16000] += clean
    copies = [
        (clean * 0.003, 16000),
        (clean + 0.2, 16000),
        (np.stack([0 * clean, clean], axis=1), 16000),
        (late, 16000),
        encode(tmp_path / "a.mp3", Sound(clean, 16000).at_rate(44100).samples, 44100, "libmp3lame"),
    ]
    assert labels(home, copies) == [name] * len(copies)


def test_silence_and_plain_noise_are_none_of_these(home):
    clips = [(np.zeros(16000), 16000), (np.full(8000, 0.3), 8000), (RANDOM.integers(-1, 2, 16000), 16000)]
    clips += [
        (0.1 * noise(RANDOM, samples, slope), 16000) for slope in (0, 0.5, 1, 2) for samples in (8000, 160000)
    ]
    for prediction in home.predict(clips):
        assert prediction.label is None
        assert prediction.closest in SOUNDS
        assert prediction.confidence < 0.3


def test_noise_can_be_taught_but_silence_still_has_no_class():
    classifier = Classifier.fit(examples(names=["hiss", "knock"]), "fast")
    assert labels(classifier, [generate("hiss", 9), (np.zeros(16000), 16000)]) == ["hiss", None]


@pytest.mark.parametrize("count", [1, 4])
def test_a_single_class(count):
    classifier = Classifier.fit(examples(count, ["knock"]), "fast")
    assert labels(classifier, [generate("knock", 9), generate("bird", 9)]) == ["knock", None]


def test_uneven_classes():
    classifier = Classifier.fit(examples(1) | examples(30, ["doorbell"]), "fast")
    assert labels(classifier, QUERIES) == list(SOUNDS)


def test_add_and_remove_give_what_a_fresh_fit_gives(home):
    classifier = Classifier.fit(examples(2, ["knock", "hiss", "alarm"]), "fast")
    for name, sounds in examples().items():
        classifier.add(name, sounds[2:] if name in classifier.labels else sounds)
    classifier.remove("hiss")
    assert_same_answers(classifier, home)


def test_single_clips_can_be_moved_removed_and_restored(home):
    classifier = Classifier.fit(examples(), "fast")
    first = classifier.examples[0]
    for label in ("knock", None, first.label):
        classifier.relabel([first.id], label)
        assert classifier.examples[0].label == label
    removed = classifier.remove_examples([first.id])
    assert len(classifier.examples) == 11
    classifier.restore(removed)
    assert_same_answers(classifier, home)


def test_a_failed_change_changes_nothing(home):
    before = home._state
    with pytest.raises(AudioError, match=r"gone\.wav"):
        home.add("bird", [generate("bird", 7), "gone.wav"])
    with pytest.raises(DataError, match="the classes are alarm, bird"):
        home.remove("kettle")
    assert home._state is before


def test_fit_names_every_bad_example_or_skips_them(tmp_path, caplog):
    write_classes(tmp_path, 2)
    (tmp_path / "bird" / "text.wav").write_text("not audio")
    write_wav(tmp_path / "knock" / "quiet.wav", Sound(np.zeros(8000, np.float32), 16000))
    with pytest.raises(AudioError, match=r"(?s)2 of 10 clips.*text\.wav: not audio.*quiet\.wav.*silent"):
        Classifier.fit(tmp_path, "fast")
    assert len(Classifier.fit(tmp_path, "fast", skip_bad=True).examples) == 8
    assert "text.wav" in caplog.text and "quiet.wav" in caplog.text


def test_a_long_background_recording_is_cut_into_pieces():
    room = (np.concatenate([generate("bird", seed).samples for seed in range(20)]), 16000)
    taught = examples(names=["alarm", "knock"])
    classifier = Classifier.fit(taught, "fast", background=room, false_accept=0.05)
    assert len(classifier.head.rivals) == 20
    assert labels(classifier, [generate("alarm", 9), generate("knock", 9)]) == ["alarm", "knock"]
    with pytest.raises(DataError, match=r"too little background .* at least 100 .* there are 20"):
        Classifier.fit(taught, "fast", background=room, false_accept=0.01)


def test_the_limit_on_classes_is_refused_before_any_reading():
    with pytest.raises(DataError, match="2,001 classes is past"):
        Classifier.fit({number: ["gone.wav"] for number in range(2001)}, "fast")
