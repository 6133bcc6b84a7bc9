"""Naming and writing an event's audio."""

from datetime import datetime

import numpy as np
from sounds import tone

from fewsound import Event
from fewsound.audio import Sound, find_audio, read
from fewsound.audio.event_clips import clip_span, write_clip

SOUND = Sound(tone(rate=250_000, seconds=0.1), 250_000)


def test_a_clip_is_named_by_its_recording_or_else_its_time(tmp_path):
    event = Event(12.5, 13, "Grünspecht (song)", time=datetime(2026, 5, 14, 23, 59, 58, 250_000))
    paths = [write_clip(tmp_path, event, SOUND, recording) for recording in ("night", "")]
    assert [path.name for path in paths] == ["night_12.500s.wav", "20260514_235958.250.wav"]
    assert paths[0].parent == tmp_path / event.label and read(paths[0]).rate == 250_000
    np.testing.assert_array_equal(read(paths[0]).samples, SOUND.samples)


def test_every_label_gets_a_visible_folder_of_its_own(tmp_path):
    labels = ["..", ".", "../up", "/top", "a/b", "a_b", "a%2Fb", "a\\b", "C:", "NUL", "-rf", "why?", "end."]
    labels += ["鳥" * 255, "鳥" * 254]
    paths = [write_clip(tmp_path / "clips", Event(0, 1, label), SOUND, label) for label in labels]
    assert len({path.parent for path in paths}) == len(labels)
    assert {path.resolve().parents[1] for path in paths} == {tmp_path / "clips"}
    assert sorted(paths) == sorted(find_audio(tmp_path))
    assert not {path.parent.name for path in paths} & {"a\\b", "C:", "NUL", "-rf", "why?", "end."}


def test_no_clip_is_replaced_or_written_twice(tmp_path):
    event, other = Event(0, 1, "a"), Sound(tone(), 16000)
    paths = [write_clip(tmp_path, event, sound, "night") for sound in (SOUND, other, SOUND, other)]
    assert paths[:2] == paths[2:] and [read(path).rate for path in paths[:2]] == [250_000, 16000]


def test_the_margin_follows_the_events_length_and_a_long_event_is_cut():
    events = [Event(*span, "a") for span in ((5, 5.002), (5, 5.25), (0.2, 3), (10, 4000))]
    np.testing.assert_allclose(
        [clip_span(event) for event in events], [(4.9, 5.102), (4.75, 5.5), (0, 3.5), (9.5, 70.5)]
    )
