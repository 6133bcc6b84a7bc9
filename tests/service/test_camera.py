"""RTSP as cameras speak it: from a real MediaMTX, with a picture, compressed sound and a digest login."""

import json
import os
import shutil
import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

import av
import numpy as np
import pytest
from rigs import PROGRAMS, USER, Command, free_port, is_open, until
from scenes import scene

PASSWORD = "s3cret@+1"  # MediaMTX allows no slash
MEDIAMTX = shutil.which(
    "mediamtx", path=f"{Path(__file__).parents[2]}/.venv/programs/bin{os.pathsep}{PROGRAMS}"
)

pytestmark = pytest.mark.skipif(not MEDIAMTX, reason="no MediaMTX: run scripts/service-setup.sh")


@pytest.fixture
def port(tmp_path):
    port = free_port()
    settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "rtspAuthMethods": ["digest"],
        "authInternalUsers": [
            {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}, {"action": "publish"}]}
        ],
        "paths": {"door": {}},
    }
    (file := tmp_path / "mediamtx.yml").write_text(json.dumps(settings))
    with subprocess.Popen([MEDIAMTX, file], cwd=tmp_path) as server:
        try:
            until(lambda: is_open(port, server))
            yield port
        finally:
            server.kill()


@contextmanager
def camera(port, codec, rate, name):
    """Sends a picture and a sound over and over, four times as fast as life."""
    url = f"rtsp://{USER}:s3cret%40%2B1@127.0.0.1:{port}/door"
    blocks, stop = scene([(name, 2)], 6).at_rate(rate).samples.reshape(-1, 1, rate // 10), threading.Event()
    with av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as container:
        picture = container.add_stream("mpeg4", 10, width=32, height=32)
        sound = container.add_stream(codec, rate, layout="mono")
        container.start_encoding()

        def send():
            for number, block in enumerate(cycle(blocks)):
                heard = av.AudioFrame.from_ndarray(block, "flt", "mono")
                seen = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                heard.sample_rate, heard.pts, seen.pts = rate, number * block.size, number
                container.mux(picture.encode(seen) + sound.encode(heard))
                if stop.wait(0.025):
                    return

        (sender := threading.Thread(target=send)).start()
        try:
            yield
        finally:
            stop.set()
            sender.join()


def test_a_camera_is_heard_before_and_after_it_restarts_with_other_settings(port, model):
    url = f"rtsp://{USER}@127.0.0.1:{port}/door"
    options = ["listen", model, url, "--format", "jsonl"]

    def heard():
        return [each["label"] for each in listener.records]

    with ExitStack() as stack:
        with camera(port, "aac", 48000, "alarm"):
            listener = stack.enter_context(Command(*options, FEWSOUND_STREAM_PASSWORD=PASSWORD))
            until(lambda: "alarm" in heard())
        until(lambda: listener.said("404 Not Found; trying again"))
        with camera(port, "pcm_mulaw", 8000, "doorbell"):
            until(lambda: "doorbell" in heard())
            listener.process.send_signal(signal.SIGTERM)
            assert listener.wait() == 0
    assert set(heard()) == {"alarm", "doorbell"} and not listener.said("s3cret")
