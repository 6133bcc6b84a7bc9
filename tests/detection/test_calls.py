"""Each class has its own band and time scale."""

import numpy as np
import pytest
from scenes import RATE, hiss, place, scene, sweep, timeline
from sounds import examples, write_wav

from fewsound import Classifier, search
from fewsound.audio import Sound

# The rate, a call's highest and lowest Hz, its seconds, and the gap between calls.
SCALES = {
    "bat": (384_000, 110_000, 90_000, 0.001, 0.03),
    "finch": (32_000, 5000, 3000, 0.05, 0.03),
    "whale": (2000, 180, 60, 1.0, 3.0),
    "whale at a high rate": (44_100, 180, 60, 1.0, 3.0),
    "fin whale": (250, 24, 17, 2.0, 6.0),
}


def series(name, count, seed):
    rate, high, low, seconds, gap = SCALES[name]
    random, starts = np.random.default_rng(seed), (seconds + gap) * np.arange(3, 3 + count)
    samples = hiss((count + 6) * (seconds + gap), 0.01, rate, seed)
    for start in starts:
        pitch = random.uniform(0.97, 1.03)
        place(samples, random.uniform(0.4, 1) * sweep(high * pitch, low * pitch, seconds, rate), start, rate)
    return Sound(samples, rate), starts


def fit_on_marks(folder, name, band=""):
    (sound, starts), seconds = series(name, 5, 0), SCALES[name][3]
    write_wav(folder / "marked.wav", sound)
    (folder / "marked.txt").write_text(
        "".join(f"{at:.6f}\t{at + seconds:.6f}\tcall\n{band}" for at in starts)
    )
    return Classifier.fit(folder, "fast", fully_annotated=True)


@pytest.mark.parametrize("name", SCALES)
def test_five_marks_find_each_call_with_its_band_live_or_not(name, tmp_path):
    (rate, high, low, seconds, _), classifier = SCALES[name], fit_on_marks(tmp_path, name)
    sound, starts = series(name, 9, 1)
    events = list(classifier.detect(sound))
    assert [event.start for event in events] == pytest.approx(starts, abs=seconds / 3)
    assert [event.end for event in events] == pytest.approx(starts + seconds, abs=seconds / 3)
    assert low / 2 < events[0].low_hz < (low + high) / 2 < events[0].high_hz < 2 * high
    stream = classifier.stream(rate)
    assert stream.feed(sound.samples) + stream.flush() == events


def test_a_marks_band_reaches_the_events_and_raven(tmp_path, run):
    fit_on_marks(tmp_path, "finch", "\\\t2800\t5300\n").save(tmp_path / "m")
    recording = write_wav(tmp_path / "new.wav", series("finch", 2, 1)[0])
    rows = run("detect", tmp_path / "m", recording, "--format", "raven")[1].splitlines()[1:]
    assert [row.split("\t")[5:7] for row in rows] == [["2800.0", "5300.0"]] * 2


@pytest.mark.parametrize("name", ["bat", "finch", "whale"])
@pytest.mark.parametrize("margin", [0, 0.5])
def test_clips_teach_and_search_as_marks_do(name, margin, tmp_path):
    (sound, starts), seconds = series(name, 5, 0), SCALES[name][3]
    spans = np.round((starts[:, None] + seconds * np.array([-margin, 1 + margin])) * sound.rate).astype(int)
    clips = [Sound(sound.samples[start:stop], sound.rate) for start, stop in spans]
    sound, starts = series(name, 9, 1)
    events = Classifier.fit({"call": clips}, "fast").detect(sound)
    assert [event.start for event in events] == pytest.approx(starts, abs=seconds * 0.7)
    matches = search(clips[0], write_wav(tmp_path / "a.wav", sound), top=9, encoder="fast")
    assert sorted(match.start for match in matches) == pytest.approx(starts, abs=seconds * 0.7)


def test_a_bat_class_changes_nothing_for_a_knock_class():
    classifier, recording = Classifier.fit(examples(3, ["knock"]), "fast"), scene([("knock", 1)], 4)
    before = list(classifier.detect(recording))
    classifier.add(
        "bat", (place(hiss(0.3, 0.002, 192_000), sweep(70e3, 35e3, 0.02, 192_000), 0.1, 192_000), 192_000)
    )
    assert timeline(before) == [("knock", 1)] and list(classifier.detect(recording)) == before


def test_similar_classes_do_not_take_each_others_calls():
    shapes = {"steep": (5000, 3000), "shallow": (4500, 3500)}
    data = {
        name: [(sweep(high + hz, low + hz, 0.08, RATE), RATE) for hz in (-50, 0, 50)]
        for name, (high, low) in shapes.items()
    }
    recording = hiss(4)
    for at_s, name in enumerate(["steep", "shallow", "steep"], 1):
        place(recording, sweep(*shapes[name], 0.08, RATE), at_s)
    events = Classifier.fit(data, "fast").detect((recording, RATE))
    assert timeline(events) == [("steep", 1), ("shallow", 2), ("steep", 3)]
