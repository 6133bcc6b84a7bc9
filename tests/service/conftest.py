import io
import json
import shutil
import subprocess
import sys

import pytest
from rigs import Mosquitto
from scenes import household


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Shared between tests: do not change it."""
    household().save(path := tmp_path_factory.mktemp("model") / "home.fewsound")
    household().stream(16000)  # so that other processes find the detector in the cache
    return path


@pytest.fixture
def listen(model, run, monkeypatch):
    """Run `listen` in this process, with `data` on standard input; gives the status, records and messages."""

    def listen(*arguments, data=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        status, out, err = run("listen", model, "--format", "jsonl", *arguments)
        return status, [json.loads(line) for line in out.splitlines()], err

    return listen


@pytest.fixture
def mosquitto(tmp_path):
    """Makes a broker, which a `with` block starts."""
    if not Mosquitto.program:
        pytest.skip("no Mosquitto: run scripts/service-setup.sh")
    return lambda *settings: Mosquitto(tmp_path, *settings)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The files of a self-signed certificate for 127.0.0.1, and of its key."""
    if not shutil.which("openssl"):
        pytest.skip("no openssl: run scripts/service-setup.sh")
    folder = tmp_path_factory.mktemp("tls")
    line = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    line += " -addext subjectAltName=IP:127.0.0.1 -out certificate.pem -keyout key.pem"
    subprocess.run(line.split(), cwd=folder, check=True, capture_output=True)
    return folder / "certificate.pem", folder / "key.pem"
