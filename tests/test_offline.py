"""In an empty network namespace, the kernel counts every attempt to reach out, native code's included."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants

from fewsound.encoders.whisper.checkpoint import hub_file
from fewsound.encoders.whisper.presets import PRESETS

ISOLATED = ["unshare", "--map-root-user", "--net"]
REPORT = """
import json, pathlib
lines = [line.split() for line in pathlib.Path("/proc/net/snmp").read_text().splitlines()]
counts = {}
for names, values in zip(lines[::2], lines[1::2]):
    counts |= {names[0] + name: int(value) for name, value in zip(names[1:], values[1:])}
print(json.dumps([counts["Ip:OutNoRoutes"], counts["Udp:OutDatagrams"], counts["Tcp:AttemptFails"]]))
"""
LOOPBACK = """
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
"""
COMMANDS = """
import shlex, sys
from fewsound.cli.main import main
def run(line):
    assert main(shlex.split(line)) == 0, line
run("demo --keep . --encoder fast")
"""


@pytest.fixture
def isolated(tmp_path):
    """Runs a program; gives its counts of attempts, and what it left in its home and temporary folders."""
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a network namespace with unshare")
    for name in ("model.safetensors", "config.json"):
        hub_file(PRESETS["fast"].hub_id, name)
    home, work = tmp_path / "home", tmp_path / "work"
    home.mkdir()
    work.mkdir()
    environment = {
        "HOME": str(home),
        "TMPDIR": str(home),
        "HF_HUB_CACHE": constants.HF_HUB_CACHE,
        "FEWSOUND_CACHE": os.environ["FEWSOUND_CACHE"],
        "PYTHONPATH": os.pathsep.join(
            str(Path(each).resolve()) for each in [Path(__file__).parent, *sys.path]
        ),
    }

    def isolated(program):
        command = [*ISOLATED, sys.executable, "-c", program + REPORT]
        done = subprocess.run(
            command, cwd=work, env=environment | {"PATH": os.environ["PATH"]}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return sum(json.loads(done.stdout.splitlines()[-1])), [
            path for path in home.rglob("*") if path.is_file()
        ]

    return isolated


def test_an_attempt_would_be_seen(isolated):
    attempts, _ = isolated("import socket; socket.socket().connect_ex(('127.0.0.1', 9))")
    assert attempts > 0


def test_commands_and_the_library_send_nothing_and_leave_nothing(isolated):
    program = """
run("detect home.fewsound new/ -o found")
run("check home.fewsound")
run("search new/knock-6.wav clips/ --encoder fast")
run("export home.fewsound -o home.onnx")
sys.stdin = open("new/knock-6.wav")
run("listen home.fewsound -")
import fewsound
fewsound.embed("new/", "fast")
"""
    assert isolated(COMMANDS + program) == (0, [])


def test_training_sends_nothing_and_leaves_nothing(isolated):
    pytest.importorskip("transformers")
    program = """
from fewsound.backbones.loading import load_backbone
load_backbone("whisper-tiny")
"""
    assert isolated(program) == (0, [])


def test_a_cluster_s_workers_send_nothing_and_leave_nothing(isolated):
    pytest.importorskip("distributed")
    program = """
import os, pathlib
from dask_cluster import dask_cluster
for name in [name for name in os.environ if "DISABLE" in name]:
    del os.environ[name]  # a worker on another machine inherits nothing
os.environ["DASK_TEMPORARY_DIRECTORY"] = "."
with dask_cluster(pathlib.Path.cwd()) as (address, _):
    run(f"detect home.fewsound new/ -o found --cluster {address}")
"""
    assert isolated(LOOPBACK + COMMANDS + program) == (0, [])
