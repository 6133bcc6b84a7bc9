"""Time warping, the gate, and phrases in real talk."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import RATE, hiss, place, scene, timeline

from fewsound import Classifier
from fewsound.audio import Sound, read
from fewsound.detection import Detector, Stream, events_in
from fewsound.detection.alignment import Aligner, align
from fewsound.detection.occurrences import bursts_in, joined
from fewsound.detection.phrases import learn_phrases
from fewsound.encoders.gate import Gate
from fewsound.encoders.loading import load_encoder

FORMANTS_HZ = {"a": (750, 1200), "e": (450, 2000), "i": (280, 2300), "o": (450, 800), "u": (300, 700)}


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(3, 6))
def test_alignment_finds_the_best_of_all_allowed_paths(seed, length, count):
    random = np.random.default_rng(seed)
    template, frames = (random.normal(size=(rows, 3)).astype(np.float32) for rows in (length, count))
    cosines, totals = template @ frames.T, {}
    for path in product(range(count), repeat=length):
        steps = np.diff(path).tolist()
        if set(steps) <= {0, 1, 2, 3} and (0, 0) not in pairwise(steps):
            totals[path] = cosines[np.arange(length), path].mean()
    score, path = align(template, frames).best()
    assert score == pytest.approx(max(totals.values()), abs=1e-5)
    assert totals[tuple(path)] == pytest.approx(score, abs=1e-5)


def test_templates_that_move_on_together_score_as_each_would_alone_in_any_blocks():
    random = np.random.default_rng(0)
    *templates, frames = (random.normal(size=(rows, 3)).astype(np.float32) for rows in (5, 1, 9, 60))
    aligner = Aligner(templates)
    together = np.vstack([aligner.feed(block).scores for block in np.split(frames, [1, 1, 3, 30])])
    alone = np.hstack([align(template, frames).scores for template in templates])
    np.testing.assert_allclose(together.clip(-9), alone.clip(-9), atol=1e-5)


def test_the_gates_frames_depend_on_neither_blocks_nor_level():
    samples, gate = scene(seconds=16).samples, Gate(RATE)
    pieces = [gate.feed(block * 100) for block in np.array_split(samples, 171)]
    whole = Gate(RATE).feed(samples, is_last=True)
    assert whole.shape == (400, 128)
    np.testing.assert_allclose(np.concatenate([*pieces, gate.feed(samples[:0], True)]), whole, atol=1e-3)


def say(vowels, pitch_hz=120, pace=1.0):
    time = np.arange(round(0.2 * pace * len(vowels) * RATE)) / RATE
    places = np.repeat(np.arange(len(vowels)), 2) + np.tile([0.2, 0.8], len(vowels))
    tracks = [
        np.interp(time / (0.2 * pace), places, np.repeat([FORMANTS_HZ[v][n] for v in vowels], 2))
        for n in (0, 1)
    ]
    pitch = pitch_hz * (1.1 - 0.2 * time / time[-1])
    harmonics = np.arange(1, 30)[:, None]
    gains = sum(1 / (1 + ((harmonics * pitch - hz) / 90) ** 2) for hz in (*tracks, 2800)) / harmonics**0.5
    voice = (gains * np.sin(2 * np.pi * harmonics * np.cumsum(pitch) / RATE)).sum(axis=0)
    return (0.1 * voice / voice.std() * np.hanning(len(time)) ** 0.2).astype(np.float32)


def test_a_phrase_is_found_soon_at_another_pace_and_pitch_but_not_for_its_first_half():
    encoder = load_encoder("fast")
    clips = [Sound(np.pad(say("aiue", hz), 4000), RATE) for hz in (110, 125, 140)]
    detector = Detector(encoder, learn_phrases("wake", [joined(bursts_in(clip)) for clip in clips], encoder))
    recording = hiss(10)
    for at_s, said in ((1, say("aiue", 118, 1.2)), (4, say("aiao")), (7, say("aiue", 132, 0.9))):
        place(recording, said, at_s)
    events = list(events_in(detector, (recording, RATE)))
    assert timeline(events) == [("wake", 1), ("wake", 7)]
    stream = Stream(detector, RATE)
    came = {event: stream.seconds for block in recording.reshape(-1, 320) for event in stream.feed(block)}
    assert list(came) == events and came[events[0]] - 1.96 < 0.4


def test_whisper_runs_at_most_once_a_step_however_many_phrases_there_are(monkeypatch):
    encoder, calls = load_encoder("fast"), []
    clips = [Sound(np.pad(say("aiue", hz), 4000), RATE) for hz in (110, 125, 140)]
    (phrase,) = learn_phrases("wake", [joined(bursts_in(clip)) for clip in clips], encoder)
    place(recording := hiss(6), say("aiue"), 2)
    frames = encoder.frames
    monkeypatch.setattr(encoder, "frames", lambda samples: calls.append(len(samples)) or frames(samples))
    assert len(list(events_in(Detector(encoder, [phrase]), (recording, RATE)))) == 1
    alone, many = len(calls), [replace(phrase, label=str(number)) for number in range(30)]
    assert len(list(events_in(Detector(encoder, many), (recording, RATE)))) == 30
    assert 1 <= alone == len(calls) - alone <= 4


def test_a_real_phrase_is_found_over_talk_and_talk_alone_gives_nothing(shared_data):
    clips = [read(path).at_rate(RATE) for path in sorted(shared_data.glob("wake_phrases/hey_ziggy/*"))[:13]]
    talk = np.concatenate(
        [read(path).at_rate(RATE).samples for path in sorted(shared_data.glob("speech/1088/*"))[:12]]
    )
    classifier, talk = Classifier.fit({"wake": clips[:5]}), 0.03 * talk / talk.std()
    assert len(talk) > 100 * RATE and list(classifier.detect((talk, RATE))) == []
    for at, clip in enumerate(clips[5:], 1):
        said = joined(bursts_in(clip, 200), 0.5).sound.samples
        place(talk, 0.1 * said / said.std(), 10 * at)
    starts = [event.start for event in classifier.detect((talk, RATE))]
    assert len(starts) >= 7 and all(abs(start - round(start, -1)) < 0.4 for start in starts)
