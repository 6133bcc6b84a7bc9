import sys
import tempfile
import time

import numpy as np
import pytest
from scenes import hiss
from served import scene, wav
from sounds import tone

from fewsound import Classifier
from fewsound.audio import EncodedAudio, Sound, read, to_wav
from fewsound.studio.recording import Box, decode_recording, scratch_path
from fewsound.studio.verdicts import as_clip


class Desk:
    """A recording that is open in Review."""

    def __init__(self, client, sound):
        opened = client.post("/studio/recordings", params={"name": sound.name}, content=to_wav(sound))
        self.client, self.url = client, f"/studio/recordings/{opened.json()['key']}"
        self.ids = {each["name"]: each["id"] for each in client.get("/studio/project").json()["classes"]}

    def items(self):
        while (review := self.client.get(self.url).json())["progress"] < 1:
            time.sleep(0.02)
        return review["items"]

    def event(self, label):
        return max(
            (i for i in self.items() if i["class_id"] == self.ids[label]), key=lambda i: i["confidence"]
        )

    def judge(self, start, end, **fields):
        return self.client.post(f"{self.url}/verdicts", json=[{"start": start, "end": end, **fields}])

    def answer(self, item, label):
        answers = item["answers"] or item["class_id"]
        return self.judge(item["start"], item["end"], label=label, answers=answers, replaces=item["id"])

    def rows(self, **query):
        self.items()
        text = self.client.get(f"{self.url}/events", params={"format": "audacity", **query}).text
        rows = [row.split("\t") for row in text.splitlines() if not row.startswith("\\")]
        return [(round(float(start), 3), label) for start, _, label in rows]


def test_verdicts_become_examples_and_shape_the_downloads(client, model):
    desk = Desk(client, sound := scene(["knock", "alarm", "doorbell"]))
    knock, alarm = desk.event("knock"), desk.event("alarm")
    (slip,) = (item for item in desk.answer(knock, "alarm").json()["review"]["items"] if item["id"])
    desk.answer(slip, "knock")
    desk.answer(alarm, None)
    kept = Classifier.load(model).examples[15:]
    assert [example.label for example in kept] == ["knock", None]
    cut = sound.samples[round(knock["start"] * sound.rate) : round(knock["end"] * sound.rate)]
    assert (cut + 0).tobytes() in kept[0].sound().samples.tobytes()  # + 0 turns -0 into 0
    assert desk.rows(only_confirmed=True) == [(round(knock["start"], 3), "knock")]
    assert [label for _, label in desk.rows()] == ["knock", "doorbell"]
    assert client.get(f"{desk.url}/events?format=raven").text.startswith("Selection\t")
    assert "scene.wav" in client.get(f"{desk.url}/events?format=csv").text
    assert [item["status"] for item in Desk(client, sound).items() if item["id"]] == ["confirmed", "rejected"]


def test_a_verdict_is_cut_as_its_classs_examples_are(client, model):
    desk = Desk(client, scene(["knock", "bird", "bird"]))
    for start, label in ((2, "knock"), (5, "bird"), (8, "bird")):
        desk.judge(start, start + 1, label=label, low_hz=100, high_hz=6000)
    clip, *marks = Classifier.load(model).examples[15:]
    assert clip.surroundings is None and [each.surroundings.high_hz for each in marks] == [6000, 6000]
    assert [item["high_hz"] for item in desk.items() if item["id"]] == [6000] * 3


def test_a_wrong_event_on_another_classs_example_does_not_become_background(client, model):
    desk = Desk(client, scene(["knock"]))
    desk.judge(2, 3, label="knock")
    undo = desk.judge(2, 3, answers=desk.ids["alarm"]).json()["undo"]
    assert [each.label for each in Classifier.load(model).examples[15:]] == ["knock"]
    assert {item["status"] for item in desk.items() if item["id"]} == {"confirmed", "dismissed"}
    client.post("/studio/undo", json={"key": undo})
    assert [item["status"] for item in desk.items() if item["id"]] == ["confirmed"]


def test_confirming_a_sound_takes_it_out_of_the_background(client):
    desk = Desk(client, scene(["knock"]))
    desk.judge(0, 5)
    desk.judge(2, 3, label="knock")
    spans = [(item["start"], item["end"]) for item in desk.items() if item["status"] == "rejected"]
    assert spans == [(0, 1.9), (3.1, 5)]


@pytest.mark.parametrize("box", [(3, 2, None), (90, 91, None), (-1, 1, None), (0, 1, 9000)])
def test_a_verdict_on_no_audio_is_refused(client, model, box):
    start, end, low_hz = box
    response = Desk(client, scene([])).judge(start, end, label="knock", low_hz=low_hz, high_hz=9500)
    assert response.status_code in (400, 422) and len(Classifier.load(model).examples) == 15


def test_ultrasound_is_played_slowed_down_and_only_in_the_band_asked_for(client):
    rate = 192_000
    samples = 0.5 * (tone(40e3, 0.2, rate) + tone(70e3, 0.2, rate)) + hiss(0.2, 0.001, rate)
    query = {"start": 0, "end": 0.1, "low_hz": 30e3, "high_hz": 50e3, "slowdown": 10}
    answer = client.get(f"{Desk(client, Sound(samples, rate)).url}/audio.wav", params=query)
    played = read(EncodedAudio(answer.content))
    spectrum = np.abs(np.fft.rfft(played.samples))  # of one second, so a bin is 1 Hz
    assert (played.seconds, spectrum.argmax()) == (1, 4000) and spectrum[7000] < spectrum[4000] / 1000


def test_a_clip_takes_the_quiet_around_it_and_never_the_next_sound():
    samples = np.random.default_rng(0).normal(0, 0.01, 5000).astype(np.float32)
    for start, stop in ((0, 500), (2000, 3000), (3200, 4000), (4000, 5000)):
        samples[start:stop] *= 20
    for start, end, first, last in ((2, 3, 1400, 3200), (0, 0.5, 0, 1000), (4, 5, 4000, 5000)):
        assert np.array_equal(as_clip(Sound(samples, 1000), Box(start, end)).samples, samples[first:last])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a path to a nameless file")
def test_an_upload_has_no_name_that_a_kill_could_leave(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_path() as path:
        path.write_bytes(wav("bird"))
        sound = decode_recording(path, "bird", lambda: None).sound
        assert sound.seconds > 0 and list(tmp_path.iterdir()) == []


def test_an_open_recording_follows_a_change_of_strictness(client, model, run):
    desk = Desk(client, sound := scene(["knock", "alarm"]))
    before = desk.event("knock")["confidence"]
    assert run("tune", model, "knock", "--strictness", 0.3)[0] == 0
    expected = max(
        event.confidence for event in Classifier.load(model).detect(sound) if event.label == "knock"
    )
    assert desk.event("knock")["confidence"] == pytest.approx(expected, abs=1e-6) and expected < before - 1e-6
