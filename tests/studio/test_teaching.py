import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi.testclient import TestClient
from served import CLASSES, MARKUP, wav

from fewsound import Classifier
from fewsound.audio import EncodedAudio, Sound, read, to_wav
from fewsound.demo import generate
from fewsound.studio import limits
from fewsound.studio.app import create_app
from fewsound.studio.bin import bin_folder
from fewsound.studio.project import Project


def add(client, label, *files):
    query = {} if label is None else {"label": label}
    return client.post("/studio/clips", params=query, files=[("files", file) for file in files])


def names(client):
    return [each["name"] for each in client.get("/studio/project").json()["classes"]]


def stored(model):
    return {example.id: (example.label, example.wav) for example in Classifier.load(model).examples}


def id_of(client, name):
    return next(
        each["id"] for each in client.get("/studio/project").json()["classes"] if each["name"] == name
    )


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
        ("classes/rename", {"class_id": "alarm", "name": "siren"}),
        ("classes/remove", {"class_id": "doorbell"}),
        ("clips/move", {"class_id": "knock"}),
        ("clips/move", {}),
        ("clips/remove", {}),
    ],
)
def test_every_change_is_saved_and_can_be_undone_after_another(client, model, path, body):
    before = stored(model)
    if "class_id" in body:
        body = body | {"class_id": id_of(client, body["class_id"])}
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
    renamed = client.post("/studio/classes/rename", json={"class_id": id_of(client, "alarm"), "name": name})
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
    assert client.get("/studio/project").json()["file_state"] == "unreadable"


def test_the_summary_follows_the_classifier(client, model):
    assert client.get("/studio/check").json()["suspects"] == {}
    add(client, "knock", ("odd.wav", wav("alarm")))
    check = client.get("/studio/check").json()
    assert check["summary"] == Classifier.load(model).check().summary
    assert [doubt["likely_label"] for doubt in check["suspects"].values()] == ["alarm"]
    client.post("/studio/clips/dismiss", json={"ids": list(check["suspects"])})
    assert client.get("/studio/check").json()["suspects"] == {}
    assert not Classifier.load(model).check().suspects


def test_an_id_stays_with_its_class_through_renames_and_a_restart(client, model):
    def ids(client):
        return {each["name"]: each["id"] for each in client.get("/studio/project").json()["classes"]}

    first = ids(client)
    client.post("/studio/classes/rename", json={"class_id": first["alarm"], "name": "siren"})
    with Classifier.editing(model) as classifier:
        classifier.add("alarm", generate("bird", 0))
    client.post("/studio/classes/rename", json={"class_id": first["knock"], "name": "tap"})
    now = ids(client)
    assert (now["siren"], now["tap"]) == (first["alarm"], first["knock"]) and len(set(now.values())) == 4
    assert ids(TestClient(create_app(Project(model)), "http://localhost")) == now


def test_a_deleted_clip_returns_to_its_class_under_its_new_name(client, model):
    before = stored(model)
    client.post("/studio/clips/remove", json={"ids": [clip := next(iter(before))]})
    client.post("/studio/classes/rename", json={"class_id": id_of(client, "alarm"), "name": "siren"})
    (deletion,) = client.get("/studio/bin").json()
    client.post("/studio/bin/restore", json={"key": deletion["key"]})
    assert stored(model)[clip] == ("siren", before[clip][1]) and client.get("/studio/bin").json() == []


def test_an_undone_addition_is_in_the_bin_too_and_the_oldest_go_past_its_limit(client, monkeypatch):
    monkeypatch.setattr(limits, "BIN_DELETIONS", 2)
    for name in ("a.wav", "b.wav", "c.wav"):
        client.post("/studio/undo", json={"key": add(client, "bird", (name, wav("bird"))).json()["undo"]})
    assert [each["names"] for each in client.get("/studio/bin").json()] == [["c.wav"], ["b.wav"]]


def test_a_clip_that_cannot_be_put_in_the_bin_is_not_deleted(client, model):
    bin_folder(model).write_text("in the way")
    before = stored(model)
    assert client.post("/studio/clips/remove", json={"ids": list(before)[:1]}).status_code == 500
    assert stored(model) == before


@pytest.mark.parametrize(
    ("asked", "part"), [("0-1", slice(2)), ("100-", slice(100, None)), ("-50", slice(-50, None))]
)
def test_audio_is_served_in_ranges(client, model, asked, part):
    url = f"/studio/clips/{next(iter(stored(model)))}/audio.wav"
    whole, answer = client.get(url).content, client.get(url, headers={"range": f"bytes={asked}"})
    first, stop, _ = part.indices(len(whole))
    assert (answer.status_code, answer.content) == (206, whole[part])
    assert answer.headers["content-range"] == f"bytes {first}-{stop - 1}/{len(whole)}"
    assert client.get(url, headers={"range": f"bytes={len(whole)}-"}).status_code == 416
