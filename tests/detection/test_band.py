"""Sounds above 8 kHz."""

import re

import numpy as np
import pytest
from scenes import hiss, place, sweep, timeline
from sounds import examples, write_wav

from fewsound import Classifier, search
from fewsound.audio import Sound
from fewsound.classifier.slowdown import high_reach_hz, slowdown_for

RATE = 192_000


def call(kind, pitch=1.0):
    high, low = {"steep": (70_000, 35_000), "flat": (26_000, 24_000)}[kind]
    return sweep(high * pitch, low * pitch, 0.02, RATE)


def clip(kind, pitch):
    return Sound(place(hiss(0.3, 0.002, RATE), call(kind, pitch), 0.1, RATE), RATE)


@pytest.fixture(scope="module")
def bats():
    return Classifier.fit(
        {kind: [clip(kind, p) for p in (0.97, 1, 1.03)] for kind in ("steep", "flat")}, "fast"
    )


@pytest.fixture(scope="module")
def night():
    return Sound(
        place(place(hiss(3, 0.004, RATE), call("flat", 1.01), 1, RATE), call("steep", 0.99), 2, RATE), RATE
    )


def test_bats_are_heard_alike_by_predict_detect_and_a_stream(bats, night, tmp_path):
    bats.save(tmp_path / "bats.fewsound")
    loaded = Classifier.load(tmp_path / "bats.fewsound")
    assert [p.label for p in loaded.predict([clip("flat", 1.01), clip("steep", 0.99)])] == ["flat", "steep"]
    stream = loaded.stream(RATE)
    for events in (list(loaded.detect(night.at_rate(256_000))), stream.feed(night.samples) + stream.flush()):
        assert timeline(events) == [("flat", 1), ("steep", 2)]
        assert (events[0].start, events[0].end) == pytest.approx((1, 1.02), abs=0.008)


def test_search_hears_bats(night, tmp_path):
    (match,) = search(clip("steep", 1), write_wav(tmp_path / "night.wav", night), top=1, encoder="fast")
    assert match.start == pytest.approx(2, abs=0.02)


def test_a_recording_that_cannot_hold_the_sound_is_pointed_out(bats, night, caplog):
    assert list(bats.detect(night.at_rate(16000))) == []
    assert "nothing above 8000 Hz" in caplog.text


def test_a_survey_points_out_each_low_rate_once(bats, night, tmp_path, run):
    bats.save(tmp_path / "m")
    for number, rate in enumerate([16000, 16000, 22050, 16000, RATE]):
        write_wav(tmp_path / "survey" / f"{number}.wav", night.at_rate(rate))
    err = run("detect", tmp_path / "m", tmp_path / "survey")[2]
    assert sorted(re.findall(r"nothing above (\d+) Hz", err)) == ["11025", "8000"]


@pytest.mark.parametrize("seconds", [0.002, 0.02, 1.0])
@pytest.mark.parametrize("rumble", [0, 1])
def test_a_tightly_cut_call_is_noticed_even_under_louder_wind(seconds, rumble):
    samples = 0.1 * sweep(41_000, 41_000, seconds, RATE)
    wind = rumble * 0.1 * np.sin(2 * np.pi * 90 * np.arange(len(samples)) / RATE).astype(np.float32)
    assert high_reach_hz(Sound(samples + wind, RATE)) == pytest.approx(41_000, rel=0.06)


def test_audible_sounds_at_high_rates_are_left_alone():
    sounds = [sound.at_rate(96_000) for each in examples(1).values() for sound in each]
    white = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
    whine = 0.003 * sweep(15_700, 15_700, 1, 96_000)
    sounds += [Sound(white, RATE), Sound(hiss(1, rate=RATE), RATE), Sound(sounds[0].samples + whine, 96_000)]
    assert slowdown_for([high_reach_hz(sound)] for sound in sounds) == 1
