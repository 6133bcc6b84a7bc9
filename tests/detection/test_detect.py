import tracemalloc

import numpy as np
import pytest
from scenes import PLAN, RATE, hiss, household, place, scene, sweep, timeline
from sounds import examples, write_wav

from fewsound import Classifier, FewsoundError
from fewsound.audio import EncodedAudio, Sound, to_wav
from fewsound.demo import generate
from fewsound.detection.unmixing import learn_spectra, unmix


@pytest.mark.parametrize("level", [0, 0.003, 0.02])
def test_each_sound_gives_one_event_in_silence_or_noise(level):
    events = list(household().detect(scene(level=level)))
    assert timeline(events) == list(PLAN)
    assert all(0.5 <= event.confidence <= 1 and event.end - event.start < 1.2 for event in events)


def test_every_form_of_clip_gives_the_same_events(tmp_path):
    sound = scene()
    expected = list(household().detect(sound))
    for clip in (write_wav(tmp_path / "a.wav", sound), (sound.samples, RATE), EncodedAudio(to_wav(sound))):
        assert list(household().detect(clip)) == expected
    assert timeline(household().detect(sound.at_rate(44100))) == list(PLAN)
    assert timeline(household().detect((sound.samples / 50, RATE))) == list(PLAN)


@pytest.mark.parametrize("at_s", [0, 18.9, 19.3, 19.6, 19.99, 20.2, 24.4])
def test_edges_are_tight_across_chunks_and_at_the_ends_with_padded_examples(at_s):
    padded = [(np.pad(sweep(2000 + hz, 900, 0.6, RATE), 2 * RATE), RATE) for hz in (-100, 0, 100)]
    recording = place(hiss(25), sweep(2050, 900, 0.6, RATE), at_s)
    (event,) = Classifier.fit({"whistle": padded}, "fast").detect((recording, RATE))
    assert (event.start, event.end) == pytest.approx((at_s, at_s + 0.6), abs=0.06)
    assert 0 <= event.start < event.end <= 25


def test_calls_in_quick_succession_stay_apart():
    times = [1 + 0.7 * call for call in range(5)]
    recording = hiss(6)
    for at_s in times:
        place(recording, sweep(4000, 2500, 0.3, RATE), at_s)
    classifier = Classifier.fit({"call": [(sweep(hz, 2500, 0.3, RATE), RATE) for hz in (3900, 4100)]}, "fast")
    assert [event.start for event in classifier.detect((recording, RATE))] == pytest.approx(times, abs=0.06)


def hum(seconds, hz):
    time = np.arange(seconds * RATE) / RATE
    return sum(0.03 * np.sin(2 * np.pi * hz * harmonic * time) for harmonic in range(1, 7)).astype(np.float32)


def test_a_steady_sound_is_one_long_event_and_another_class_can_overlap_it():
    data = examples(3, ["bird"]) | {"hum": [(hum(2, hz), RATE) for hz in (118, 120, 123)]}
    recording = place(place(hiss(35, 0.002), hum(25, 121), 4), 0.3 * generate("bird", 9).samples, 15)
    found = list(Classifier.fit(data, "fast").detect((recording, RATE)))
    assert [event.label for event in found] == ["hum", "bird"]
    assert [(event.start, event.end) for event in found] == [
        pytest.approx((4, 29), abs=0.2),
        pytest.approx((15, 16), abs=0.2),
    ]


def test_noise_that_changes_silence_and_scraps_give_nothing():
    changing = np.concatenate([hiss(5, level, seed=seed) for seed, level in enumerate([0.002, 0.1, 0.01])])
    for samples in (changing, np.zeros(5 * RATE), hiss(0.01), np.ones(1)):
        assert list(household().detect((samples, RATE))) == []


def test_near_misses_are_added_without_changing_the_events():
    sound = scene(level=0.06)
    everything = list(household().detect(sound, min_confidence=0))
    assert [event for event in everything if event.confidence >= 0.5] == list(household().detect(sound))
    with pytest.raises(FewsoundError, match="from 0 to 1"):
        list(household().detect(sound, min_confidence=50))


def test_background_stops_a_lookalike():
    call, lookalike = sweep(3000, 1500, 0.5, RATE), sweep(2800, 1650, 0.5, RATE)
    recording = (place(place(hiss(7), call, 1), lookalike, 4), RATE)
    classifier = Classifier.fit({"call": [(sweep(hz, 1500, 0.5, RATE), RATE) for hz in (2950, 3050)]}, "fast")
    assert timeline(classifier.detect(recording)) == [("call", 1), ("call", 4)]
    classifier.add(None, (place(hiss(9, seed=1), lookalike, 5), RATE))
    assert timeline(classifier.detect(recording)) == [("call", 1)]


def test_progress_is_reported_to_the_end():
    seen = []
    list(household().detect((hiss(45), RATE), on_progress=seen.append))
    assert seen == sorted(seen) and 0 < seen[0] < 20 and seen[-1] == 45


def test_memory_does_not_grow_with_the_recording(monkeypatch):
    monkeypatch.setenv("FEWSOUND_THREADS", "2")

    def peak(minutes):
        sound = Sound(np.tile(hiss(60), minutes), RATE)
        tracemalloc.start()
        list(household().detect(sound))
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    # Twenty more minutes are 77 MB. Whether the two threads peak together moves it by about 15.
    assert peak(24)[0] < peak(4)[0] + 30e6


def test_a_bad_file_is_named(tmp_path):
    (tmp_path / "a.wav").write_text("no audio")
    with pytest.raises(FewsoundError, match=r"a\.wav"):
        list(household().detect(tmp_path / "a.wav"))


def beeps(seconds, on_s, off_s):
    time = np.arange(round(seconds * RATE)) / RATE
    return (0.2 * np.sin(2 * np.pi * 3100 * time) * (time % (on_s + off_s) < on_s)).astype(np.float32)


@pytest.mark.parametrize("rhythm", [(0.13, 0.12), (0.5, 1.5), (60, 0)])
def test_a_long_alarm_is_one_event_and_active_throughout_whatever_its_rhythm(rhythm):
    recording, stream = place(hiss(50), beeps(40.5, *rhythm), 3), household().stream(RATE)
    events, active_at = [], []
    for block in recording.reshape(-1, RATE // 2):
        events += stream.feed(block)
        active_at += [stream.seconds] * len(stream.active)
    assert [(e.label, e.start, e.end) for e in events] == [
        ("alarm", pytest.approx(3, abs=0.1), pytest.approx(43.5, abs=0.3))
    ]
    assert set(np.arange(5, 44, 0.5)) <= set(active_at)


def test_two_classes_at_once_are_both_found():
    events = household().detect(scene([("doorbell", 2), ("bird", 2)], 5))
    assert sorted(timeline(events)) == [("bird", 2), ("doorbell", 2)]


def test_a_sure_false_alarm_goes_once_it_is_background_and_the_class_stays():
    classifier = Classifier.fit(examples(5, ["alarm"]), "fast")
    faster = Sound(generate("alarm", 9).samples, round(1.2 * RATE)).at_rate(RATE)
    recording = place(hiss(5), faster.samples, 2)
    (event,) = classifier.detect((recording, RATE))
    assert event.confidence > 0.7
    classifier.add(None, (recording[RATE + 999 : 4 * RATE], RATE))
    assert list(classifier.detect((recording, RATE))) == []
    assert timeline(classifier.detect(scene([("alarm", 2)], 5))) == [("alarm", 2)]


def test_the_false_accept_rate_raises_the_threshold_of_a_class_that_the_background_sets_off():
    calls = {"call": [(sweep(hz, 1500, 0.3, RATE), RATE) for hz in (2950, 3050)]}
    background = hiss(40)
    for at_s in range(1, 40, 2):
        place(background, sweep(2500 + 25 * at_s, 1500, 0.3, RATE), at_s)
    recording = (place(hiss(3, seed=1), sweep(3000, 1500, 0.3, RATE), 1), RATE)
    loose, strict = (
        next(
            Classifier.fit(calls, "fast", (background, RATE), false_accept=rate).detect(
                recording, min_confidence=0
            ),
            None,
        )
        for rate in (0.6, 0.03)
    )
    assert loose.confidence > (strict.confidence if strict else 0)


def test_a_learnt_detector_is_cached_and_gives_the_same_events(tmp_path, monkeypatch):
    data = examples(2, ["alarm"]) | {"call": [(sweep(3000, 1500, 0.3, RATE), RATE)]}
    recording = (place(scene([("alarm", 1)], 6).samples, sweep(3000, 1500, 0.3, RATE), 4), RATE)
    (classifier := Classifier.fit(data, "fast")).save(tmp_path / "m")
    events = list(classifier.detect(recording))
    assert timeline(events) == [("alarm", 1), ("call", 4)]
    monkeypatch.delattr("fewsound.classifier.detecting.learn_templates")
    assert list(Classifier.load(tmp_path / "m").detect(recording)) == events


def test_two_sounds_are_parted_by_their_spectra_and_add_up_to_the_whole():
    low, high = sweep(400, 600, 1, RATE), sweep(3000, 2500, 1, RATE)
    parts = unmix(low + high, learn_spectra([low]), learn_spectra([high]))
    assert np.corrcoef(parts[0], low)[0, 1] > 0.98 and np.corrcoef(parts[1], high)[0, 1] > 0.98
    assert np.corrcoef(sum(parts), low + high)[0, 1] > 0.999
