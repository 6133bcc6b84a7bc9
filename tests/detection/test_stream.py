import numpy as np
import pytest
from scenes import PLAN, RATE, hiss, household, scene, timeline

from fewsound import FewsoundError

SHORT = PLAN[:2]


def streamed(sound, sizes):
    stream, edges = household().stream(sound.rate), np.cumsum(np.resize(sizes, len(sound.samples)))
    blocks = np.split(sound.samples, edges[edges < len(sound.samples)])
    return [event for block in blocks for event in stream.feed(block)] + stream.flush()


@pytest.mark.parametrize("rate", [16000, 44100])
def test_events_are_the_same_whatever_the_block_size(rate):
    sound = scene(SHORT, 6).at_rate(rate)
    whole = streamed(sound, [10**7])
    assert timeline(whole) == list(SHORT)
    assert streamed(sound, [1, 0, 2, 511, 4099]) == streamed(sound, [160]) == whole


def test_a_sound_is_active_at_once_and_then_gives_the_event_that_detect_does():
    stream, events, first_active, peak = household().stream(RATE), [], {}, 0
    sound = scene(seconds=18)
    for block in sound.samples.reshape(-1, 320):
        events += stream.feed(block)
        for event in stream.active:
            assert event.end <= stream.seconds
            first_active.setdefault(event.start, stream.seconds)
        peak = max(peak, stream.scores["alarm"])
    assert events == list(household().detect(sound)) and timeline(events) == list(PLAN)
    assert all(first_active[event.start] - event.start < 1.2 for event in events)
    assert peak > 0.5 and not any(stream.scores.values()) and stream.active == stream.flush() == []


def test_nothing_comes_after_a_reset_and_time_starts_again():
    samples, stream = scene(SHORT, 6).samples, household().stream(RATE)
    assert stream.feed(samples[: int(1.8 * RATE)]) == []
    stream.reset()
    assert timeline(stream.feed(samples[3 * RATE :]) + stream.flush()) == [("bird", 1)]


def test_flush_gives_a_sound_at_the_very_end():
    stream = household().stream(RATE)
    assert stream.feed(scene([("bird", 1)], 2).samples) == []
    (event,) = stream.flush()
    assert event.label == "bird" and event.end <= 2 and stream.flush() == []


def test_integer_and_stereo_blocks_work_and_bad_ones_are_refused():
    pcm, stream = (scene(SHORT, 6).samples * 32767).astype(np.int16), household().stream(RATE)
    for bad in (b"\0\0", np.zeros((2, 500)), ["a"], [np.nan]):
        with pytest.raises(FewsoundError, match="stream"):
            stream.feed(bad)
    assert timeline(stream.feed(np.c_[pcm, pcm]) + stream.flush()) == list(SHORT)


def test_each_second_of_other_sound_is_encoded_once(monkeypatch):
    detector, calls = household().detector, []
    restless = hiss(12) * np.random.default_rng(0).choice([1, 3, 9], 48).repeat(RATE // 4)
    vector = detector.encoder.vector
    monkeypatch.setattr(detector.encoder, "vector", lambda samples: calls.append(1) or vector(samples))
    stream = household().stream(RATE)
    assert stream.feed(restless) + stream.flush() == [] and 10 <= len(calls) <= 12
