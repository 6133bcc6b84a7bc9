import errno
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from served import CLASSES, MARKUP, scene, wav

from fewsound import Classifier
from fewsound.audio import EncodedAudio, Sound, read, to_wav
from fewsound.demo import generate
from fewsound.studio.recording import decode_recording, scratch_path, with_surroundings


def add(client, label, *files):
    query = {} if label is None else {"label": label}
    return client.post("/studio/clips", params=query, files=[("files", file) for file in files])


def names(client):
    return [each["name"] for each in client.get("/studio/project").json()["classes"]]


def stored(model):
    return {example.id: (example.label, example.wav) for example in Classifier.load(model).examples}


def open_recording(client, sound):
    key = client.post("/studio/recordings", params={"name": sound.name}, content=to_wav(sound)).json()["key"]
    while (review := client.get(f"/studio/recordings/{key}").json())["progress"] < 1:
        time.sleep(0.02)
    return f"/studio/recordings/{key}", review["items"]


def test_good_files_are_kept_and_bad_ones_named(client, model):
    silence = to_wav(Sound(np.zeros(8000, np.float32), 16000))
    answer = add(
        client, "bird", ("a.wav", wav("bird")), ("notes.txt", b"hello"), ("quiet.wav", silence)
    ).json()
    assert [problem.partition(":")[0] for problem in answer["problems"]] == ["notes.txt", "quiet.wav"]
    assert [e.name for e in Classifier.load(model).examples if e.label == "bird"] == ["a.wav"]


def test_names_stay_text_and_never_become_paths(client, model):
    clip = add(client, MARKUP, ("../../up.wav", wav("bird"))).json()["project"]["classes"][-1]["clips"][0]
    assert names(client)[-1] == MARKUP and clip["name"] == "up.wav"
    assert {path.name for path in model.parent.iterdir()} <= {model.name, f".{model.name}.lock"}
    played = read(EncodedAudio(client.get(f"/studio/clips/{clip['id']}/audio.wav").content))
    assert np.allclose(played.samples, generate("bird", 50).samples, atol=1e-4)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("classes", {"name": "kettle"}),
        ("classes/rename", {"name": "alarm", "new_name": "siren"}),
        ("classes/remove", {"name": "doorbell"}),
        ("clips/move", {"label": "knock"}),
        ("clips/move", {"label": None}),
        ("clips/remove", {}),
    ],
)
def test_every_change_is_saved_and_can_be_undone_after_another(client, model, path, body):
    before = stored(model)
    key = client.post(f"/studio/{path}", json={"ids": list(before)[:5], **body}).json()["undo"]
    assert (stored(model), names(client)) != (before, CLASSES)
    add(client, "bird", ("a.wav", wav("bird")))
    assert client.post("/studio/undo", json={"key": key}).status_code == 200
    after = stored(model)
    assert before.items() < after.items() and len(after) == len(before) + 1
    assert names(client) == [*CLASSES, "bird"]
    assert client.post("/studio/undo", json={"key": key}).status_code == 400


def test_a_class_outlives_its_last_clip_but_not_the_command_line(client, model):
    client.post("/studio/clips/remove", json={"ids": list(stored(model))[:5]})
    with Classifier.editing(model) as classifier:
        classifier.remove("knock")
    assert names(client) == ["alarm", "doorbell"]
    assert client.get("/health").json()["labels"] == ["doorbell"]


@pytest.mark.parametrize(
    ("name", "words"), [(" ", "needs a name"), ("knock ", "already"), ("a" * 300, "limit")]
)
def test_a_bad_class_name_is_refused(client, name, words):
    assert words in client.post("/studio/classes", json={"name": name}).json()["detail"]
    renamed = client.post("/studio/classes/rename", json={"name": "alarm", "new_name": name})
    assert words in renamed.json()["detail"]
    assert names(client) == CLASSES


def test_tabs_and_the_command_line_lose_nothing_to_each_other(client, model):
    def change(seed):
        if seed % 2:
            return add(client, "bird", ("a.wav", wav("bird", seed)))
        with Classifier.editing(model) as classifier:
            classifier.add("bird", generate("bird", seed))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(change, range(8)))
    assert len(stored(model)) == 15 + 8
    assert sum(len(each["clips"]) for each in client.get("/studio/project").json()["classes"]) == 15 + 8


def test_a_change_that_cannot_be_saved_does_not_happen(client, model, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = model.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space" in add(client, "bird", ("a.wav", wav("bird"))).json()["detail"]
    assert names(client) == CLASSES and model.read_bytes() == before


def test_a_file_that_turns_unreadable_is_not_overwritten(client, model):
    model.write_bytes(b"half a copy")
    assert client.post("/predict", content=wav("knock")).json()["label"] == "knock"
    assert "damaged" in client.post("/studio/classes", json={"name": "kettle"}).json()["detail"]
    assert model.read_bytes() == b"half a copy"


def test_the_summary_follows_the_classifier(client, model):
    assert client.get("/studio/check").json()["suspects"] == {}
    add(client, "knock", ("odd.wav", wav("alarm")))
    check = client.get("/studio/check").json()
    assert check["summary"] == Classifier.load(model).check().summary
    assert [doubt["likely_label"] for doubt in check["suspects"].values()] == ["alarm"]


def test_verdicts_become_examples_and_shape_the_downloads(client, model):
    sound = scene(["knock", "alarm", "doorbell"])
    url, items = open_recording(client, sound)
    doubts = [abs(item["confidence"] - 0.5) for item in items]
    assert doubts == sorted(doubts)

    def judge(was, label):
        item = max((i for i in items if i["label"] == was), key=lambda i: i["confidence"])
        client.post(f"{url}/verdicts", json={"start": item["start"], "end": item["end"], "label": label})
        return item

    def rows(**query):
        text = client.get(f"{url}/events", params={"format": "audacity", **query}).text
        return [(round(float(row.split("\t")[0]), 3), row.split("\t")[2]) for row in text.splitlines()]

    judge("knock", "alarm")
    knock, alarm = judge("knock", "knock"), judge("alarm", None)  # the first replaces the slip above
    kept = Classifier.load(model).examples[15:]
    assert [example.label for example in kept] == ["knock", None]
    cut = sound.samples[round(knock["start"] * sound.rate) : round(knock["end"] * sound.rate)]
    assert (cut + 0).tobytes() in kept[0].sound().samples.tobytes()  # + 0 turns -0 into 0
    assert rows(only_confirmed=True) == [(round(knock["start"], 3), "knock")]
    assert (round(alarm["start"], 3), "alarm") not in rows() and rows()[-1][1] == "doorbell"
    assert client.get(f"{url}/events?format=raven").text.startswith("Selection\t")
    assert "scene.wav" in client.get(f"{url}/events?format=csv").text

    reopened = open_recording(client, sound)[1]
    assert [item["status"] for item in reopened if item["clip"]] == ["confirmed", "rejected"]


@pytest.mark.parametrize(("start", "end"), [(3, 2), (90, 91), (-1, 1)])
def test_a_verdict_on_no_audio_is_refused(client, model, start, end):
    url, _ = open_recording(client, scene([]))
    response = client.post(f"{url}/verdicts", json={"start": start, "end": end, "label": "knock"})
    assert response.status_code in (400, 422) and len(stored(model)) == 15


def test_an_example_takes_the_quiet_around_it_and_never_the_next_sound():
    samples = np.random.default_rng(0).normal(0, 0.01, 5000).astype(np.float32)
    for start, stop in ((0, 500), (2000, 3000), (3200, 4000), (4000, 5000)):
        samples[start:stop] *= 20
    for start, end, first, last in ((2, 3, 1400, 3200), (0, 0.5, 0, 1000), (4, 5, 4000, 5000)):
        assert np.array_equal(
            with_surroundings(Sound(samples, 1000), start, end).samples, samples[first:last]
        )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a path to a nameless file")
def test_an_upload_has_no_name_that_a_kill_could_leave(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_path() as path:
        path.write_bytes(wav("bird"))
        sound, _ = decode_recording(path, "bird")
        assert sound.seconds > 0 and list(tmp_path.iterdir()) == []
