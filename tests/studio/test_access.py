import pytest
from fastapi import WebSocketDisconnect
from fastapi.testclient import TestClient
from served import CLASSES, wav

from fewsound import Classifier, FewsoundError
from fewsound.studio import limits
from fewsound.studio.access import token_for
from fewsound.studio.app import create_app
from fewsound.studio.project import Project

TOKEN = "correct-horse-battery"
FOREIGN = [
    {"host": "other.example"},
    {"host": "localhost.other.example"},
    {"host": "127.0.0.1.other.example:8000"},
    {"origin": "http://other.example"},
    {"origin": "http://localhost:9000"},
    {"origin": "null"},
]


@pytest.mark.parametrize("headers", FOREIGN)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.get("/studio/project", headers=headers).status_code == 403
    assert client.post("/predict", content=wav("knock"), headers=headers).status_code == 403
    stream = client.websocket_connect("ws://localhost:8000/stream?rate=16000", headers=dict(headers))
    with pytest.raises(WebSocketDisconnect), stream:
        pass


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_is_welcome_by_any_name(client, host):
    assert client.get("/health", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_only_loopback_goes_without_a_token():
    assert {token_for(host, None) for host in ("127.0.0.1", "::1", "localhost")} == {None}
    made = {token_for(host, None) for host in ("0.0.0.0", "::", "", "studio.example")}
    assert len(made) == 4 and all(len(token) >= 32 for token in made)
    with pytest.raises(FewsoundError, match="8 to 512"):
        token_for("0.0.0.0", "abc")


def test_a_token_guards_every_way_in(model):
    client = TestClient(create_app(Project(model), TOKEN), "http://studio.example")
    stream = "ws://studio.example/stream?rate=16000"
    for path in ("/", "/health", "/studio/project", "/static/main.js", "/?token=wrong-é"):
        assert client.get(path).status_code == 401
    with pytest.raises(WebSocketDisconnect), client.websocket_connect(stream):
        pass
    bearer = {"authorization": f"Bearer {TOKEN}"}
    assert client.get("/health", headers=bearer).status_code == 200
    assert client.get("/health", headers=bearer | {"origin": "http://other.example"}).status_code == 403
    with client.websocket_connect(f"{stream}&token={TOKEN}") as socket:
        socket.send_text("end")
        assert socket.receive_json()["events"] == []
    assert client.get(f"/?token={TOKEN}").url == "http://studio.example/"
    assert client.get("/studio/project").status_code == 200


def test_uploads_past_the_limit_are_refused(client):
    claim = {"content-length": str(limits.CLIP_BYTES + 1)}
    response = client.post("/predict", content=b"x", headers=claim)
    assert (response.status_code, "200 MB" in response.json()["detail"]) == (413, True)
    chunks = iter([b" " * limits.MEGABYTE, b'{"name": "x"}'])
    response = client.post("/studio/classes", content=chunks, headers={"content-type": "application/json"})
    assert response.status_code == 413


def test_read_only_changes_nothing_and_keeps_the_examples_private(model):
    before, clip = model.read_bytes(), Classifier.load(model).examples[0]
    client = TestClient(create_app(Project(model, read_only=True)), "http://localhost")
    assert client.post("/predict", content=wav("knock")).json()["label"] == "knock"
    classes = client.get("/studio/project").json()["classes"]
    assert [(each["name"], each["clips"]) for each in classes] == [(name, []) for name in CLASSES]
    assert client.get(f"/studio/clips/{clip.id}/audio.wav").status_code == 404
    for path in ("report", "classifier.fewsound", "classifier.onnx", "bin"):
        assert client.get(f"/studio/{path}").status_code == 404
    assert client.post("/studio/clips/remove", json={"ids": [clip.id]}).status_code == 404
    assert model.read_bytes() == before and list(model.parent.iterdir()) == [model]
