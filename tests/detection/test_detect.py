import tracemalloc

import numpy as np
import pytest
from scenes import PLAN, RATE, hiss, household, place, scene, sweep, timeline
from sounds import examples, write_wav

from fewsound import Classifier, FewsoundError
from fewsound.audio import EncodedAudio, Sound, to_wav
from fewsound.demo import generate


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
    assert seen == sorted(seen) and (seen[0], seen[-1]) == (20, 45)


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
