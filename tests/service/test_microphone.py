"""Real PortAudio, on the monitor of a private PulseAudio's null sink."""

import ctypes.util
import os
import shutil
import signal
import subprocess
import sys

import pytest
from rigs import Command, pcm, until
from scenes import RATE, scene

pytestmark = pytest.mark.skipif(
    not (shutil.which("pulseaudio") and shutil.which("pacat") and ctypes.util.find_library("portaudio")),
    reason="no PulseAudio or PortAudio: run scripts/service-setup.sh",
)

SLOW_READER = """
import logging, sys, time
from fewsound.audio import microphone
logging.basicConfig(stream=sys.stdout)
for held_s, pause_s in ((60, 1), (1, 2)):
    microphone._HELD_S = held_s
    blocks = microphone.microphone("pulse", 16000).blocks
    next(blocks)
    print("pausing")
    time.sleep(pause_s)
    for number in range(80):
        next(blocks)
        time.sleep(0.03 * (number < 20))  # for a while, it is still too slow
    blocks.close()
"""

STUCK_CLOSE = """
import threading, sounddevice
from fewsound.audio import microphone
close, sounddevice.InputStream.close = sounddevice.InputStream.close, lambda stream: (
    close(stream), threading.Event().wait()
)
blocks = microphone.microphone("pulse", 16000).blocks
next(blocks)
microphone.STALL_S = 0.5
blocks.close()
"""


class VirtualRoom:
    def __init__(self, folder):
        self._socket = folder / "socket"
        self.environment = {"PULSE_SERVER": f"unix:{self._socket}", "PULSE_COOKIE": str(folder / "cookie")}
        self.environment |= {"XDG_RUNTIME_DIR": str(folder), "XDG_CONFIG_HOME": str(folder)}

    def start(self):
        modules = [
            f"module-native-protocol-unix auth-anonymous=1 auth-cookie-enabled=0 socket={self._socket}",
            f"module-null-sink rate={RATE} channels=2 norewinds=1",
        ]
        line = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no"]
        self._server = subprocess.Popen(
            line + [f"--load={each}" for each in modules], env=self._all, stderr=subprocess.DEVNULL
        )
        until(self._socket.exists)

    def stop(self):
        self._server.terminate()
        self._server.wait()

    def play(self, name):
        line = ["pacat", "--raw", "--format=s16le", f"--rate={RATE}", "--channels=1", "--latency-msec=200"]
        subprocess.run(line, input=pcm(scene([(name, 0.5)], 2.5)), env=self._all, check=True)

    def run(self, program):
        line = [sys.executable, "-c", program]
        return subprocess.run(line, env=self._all, capture_output=True, text=True, timeout=60)

    @property
    def _all(self):
        return os.environ | self.environment


@pytest.fixture
def room(tmp_path_factory):
    (room := VirtualRoom(tmp_path_factory.mktemp("room"))).start()
    yield room
    room.stop()


def test_a_microphone_is_heard_before_and_after_it_is_unplugged(room, model):
    options = ["--device", "pulse", "--channel", 2, "--format", "jsonl"]

    def play_until_heard(name):
        """A busy machine can starve the virtual device itself."""
        until(lambda: room.play(name) or name in [each["label"] for each in listener.records])

    with Command("listen", model, *options, **room.environment) as listener:
        until(lambda: listener.said("Listening to pulse"))
        play_until_heard("doorbell")
        room.stop()
        until(lambda: listener.said("trying again"))
        room.start()
        until(lambda: listener.said("Listening to pulse again"))
        play_until_heard("alarm")
        listener.process.send_signal(signal.SIGINT)
        assert listener.wait() == 130
    assert listener.records[0]["label"] == "doorbell" and not listener.said("Traceback")


def test_a_slow_step_loses_nothing_and_a_full_queue_is_one_reported_gap(room):
    done = room.run(SLOW_READER)
    _, within_the_queue, past_it = done.stdout.split("pausing")
    assert " s of audio" not in within_the_queue, done.stderr
    assert past_it.count(" s of audio because") in (1, 2)  # a busy machine may fall behind again


def test_a_device_that_will_not_close_is_left_behind(room):
    assert room.run(STUCK_CLOSE).returncode == 0


def test_a_microphone_that_is_not_there_is_an_error(room, model):
    with Command("listen", model, "--device", "no such", **room.environment) as listener:
        assert listener.wait() == 1 and listener.said("found no microphone")
