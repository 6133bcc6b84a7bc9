"""Clients that stall, crowd the server or leave, over real connections to a server on loopback."""

import threading
import time
import tracemalloc
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from served import serving, wav

from fewsound import Classifier
from fewsound.studio import limits

FORM = b'--x\r\nContent-Disposition: form-data; name="files"; filename="a.wav"\r\n\r\n'


@pytest.fixture
def begin(model):
    """Send the start of an upload that claims to be of `size` bytes, and return its connection."""
    with serving(model) as url, ExitStack() as connections:

        def begin(path, start, size):
            connection = connections.enter_context(closing(HTTPConnection(urlsplit(url).netloc, timeout=60)))
            kind = "multipart/form-data; boundary=x" if start == FORM else "audio/wav"
            connection.request("POST", path, start, {"Content-Length": size, "Content-Type": kind})
            return connection

        yield begin


@pytest.mark.parametrize(
    ("path", "start"),
    [("/predict", b"R"), ("/detect", b"R"), ("/studio/recordings", b"R"), ("/studio/clips", FORM)],
)
def test_a_stalled_upload_is_timed_out(begin, monkeypatch, path, start):
    monkeypatch.setattr(limits, "STALLED_S", 0.2)
    answer = begin(path, start, 1000).getresponse()
    assert (answer.status, answer.getheader("Connection")) == (408, "close")


def test_stalled_uploads_wait_on_disk(begin):
    start = bytes(20 * limits.MEGABYTE)
    tracemalloc.start()
    try:
        for _ in range(8):
            begin("/predict", start, limits.CLIP_BYTES)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(start)


def test_uploads_together_are_bounded_and_a_client_that_leaves_makes_room(begin, monkeypatch):
    def status_becomes(wanted):
        return any(begin("/predict", clip, len(clip)).getresponse().status == wanted for _ in range(200))

    clip = wav("knock")
    monkeypatch.setitem(limits.BODIES, "/predict", limits.Bodies(len(clip), len(clip) + 10))
    stalled = begin("/predict", clip[:100], len(clip))
    assert status_becomes(503)
    stalled.close()
    assert status_becomes(200)


def test_detect_stops_when_its_client_leaves(begin, monkeypatch):
    began, ended, is_test_over = threading.Event(), threading.Event(), threading.Event()

    def endless_search(self, clip, min_confidence, on_progress):
        began.set()
        try:
            while not is_test_over.is_set():
                on_progress(1)
                time.sleep(0.01)
        finally:
            ended.set()

    monkeypatch.setattr(Classifier, "detect", endless_search)
    try:
        connection = begin("/detect", clip := wav("knock"), len(clip))
        assert began.wait(60) and not ended.is_set()
        connection.close()
        assert ended.wait(60)
    finally:
        is_test_over.set()
