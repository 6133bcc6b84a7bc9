import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from served import CLASSES, scene, serving, wav

from fewsound import Classifier
from fewsound.audio import EncodedAudio, Sound, to_wav
from fewsound.cli.main import main
from fewsound.studio import limits
from fewsound.studio.app import create_app
from fewsound.studio.project import Project

STREAM = "ws://localhost:8000/stream"


@pytest.mark.parametrize(("sound", "label"), [("knock", "knock"), ("hiss", None)])
def test_predict_equals_the_library(client, model, sound, label):
    answer = client.post("/predict", content=wav(sound)).json()
    assert answer == vars(Classifier.load(model).predict(EncodedAudio(wav(sound)))[0])
    assert answer["label"] == label


def test_detect_equals_the_library(client, model):
    sound = scene(["knock", "alarm"])
    answer = client.post("/detect", content=to_wav(sound)).json()
    assert answer["events"] == [asdict(event) for event in Classifier.load(model).detect(sound)]
    assert {event["label"] for event in answer["events"]} == {"knock", "alarm"}
    assert answer["seconds"] == sound.seconds


def test_detect_gives_events_the_time_in_the_recordings_name(client):
    answer = client.post("/detect?name=20260501_053000.wav", content=to_wav(scene(["knock"])))
    assert answer.json()["events"][0]["time"].startswith("2026-05-01T05:30:0")


@pytest.mark.parametrize(("form", "kind", "scale"), [("s16le", "<i2", 32768), ("f32le", "<f4", 1)])
def test_the_stream_equals_the_library_wherever_messages_are_cut(client, model, form, kind, scale):
    sound = scene(["doorbell"])
    data, answers = (sound.samples * scale).astype(kind).tobytes(), []
    with client.websocket_connect(f"{STREAM}?rate=16000&format={form}") as socket:
        for start in range(0, len(data), 7001):
            socket.send_bytes(data[start : start + 7001])
            answers.append(socket.receive_json())
        socket.send_text("end")
        answers.append(socket.receive_json())
    stream = Classifier.load(model).stream(16000)
    expected = [asdict(event) for event in stream.feed(sound.samples) + stream.flush()]
    assert [event for answer in answers for event in answer["events"]] == expected != []
    assert {answer["label"] for answer in answers} == {None, "doorbell"}
    assert answers[-1]["seconds"] == sound.seconds


@pytest.mark.parametrize(
    ("query", "words"), [("", "sample rate"), ("rate=5", "5 Hz"), ("rate=16000&format=mp3", "s16le")]
)
def test_a_stream_says_what_is_wrong(client, query, words):
    with client.websocket_connect(f"{STREAM}?{query}") as socket:
        assert words in socket.receive_json()["detail"]


@pytest.mark.parametrize("path", ["/predict", "/detect", "/studio/recordings"])
def test_bad_uploads_get_words(client, path):
    for request, status, words in (
        ({"content": b""}, 400, "empty"),
        ({"content": b"some notes"}, 400, "not audio"),
        ({"files": {"file": wav("knock")}}, 415, "--data-binary"),
    ):
        response = client.post(path, **request)
        assert (response.status_code, words in response.json()["detail"]) == (status, True)


@pytest.mark.parametrize(("path", "seconds"), [("/predict", limits.CLIP_S), ("/detect", limits.RECORDING_S)])
def test_a_small_file_that_decodes_too_long_is_refused(client, path, seconds):
    long = to_wav(Sound(np.zeros(100 * int(seconds + 1), np.float32), 100))
    response = client.post(path, content=long)
    assert (response.status_code, "limit" in response.json()["detail"]) == (413, True)


def test_an_untaught_classifier_says_so(tmp_path):
    client = TestClient(create_app(Project(tmp_path / "new.fewsound", "fast")), "http://localhost")
    assert client.get("/health").json() == {"status": "ok", "labels": [], "read_only": False}
    assert client.post("/predict", content=wav("knock")).status_code == 409
    assert not list(tmp_path.iterdir())


def test_openapi_describes_the_public_calls(client):
    spec = client.get("/openapi.json").json()
    assert set(spec["paths"]) == {"/predict", "/detect", "/health"}
    assert set(spec["components"]["schemas"]["Prediction"]["required"]) == set(
        client.post("/predict", content=wav("knock")).json()
    )


def test_parallel_clients_get_their_own_answers(model):
    names = CLASSES * 16
    with serving(model) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        with ThreadPoolExecutor(16) as pool:
            answers = list(pool.map(lambda name: http.post("/predict", content=wav(name)).json(), names))
        assert [answer["label"] for answer in answers] == names


def test_a_killed_server_loses_nothing(tmp_path):
    command = [sys.executable, "-m", "fewsound", "serve", "--port", "0", "--encoder", "fast"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            files = {"files": ("a.wav", wav("knock"))}
            httpx.post(f"{url}studio/clips?label=knock", files=files, timeout=60, trust_env=False)
        finally:
            server.kill()
    assert [(e.label, e.name) for e in Classifier.load(tmp_path / "studio.fewsound").examples] == [
        ("knock", "a.wav")
    ]


def test_the_command_names_a_users_mistake(model, capsys):
    with serving(model) as url:
        assert main(["serve", str(model), "--port", str(httpx.URL(url).port)]) == 1
    assert "is in use" in capsys.readouterr().err
    assert main(["serve", str(model.with_name("typo.fewsound")), "--read-only"]) == 1
    assert "typo.fewsound" in capsys.readouterr().err
