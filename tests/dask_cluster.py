"""A real Dask scheduler and two workers on loopback, started with the commands that the docs give."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager


@contextmanager
def dask_cluster(folder):
    """Yields the scheduler's address and the workers' processes."""
    from distributed import Client

    with ExitStack() as stack:

        def start(*arguments):
            common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *common],
                cwd=folder,
                env=os.environ | {"FEWSOUND_THREADS": "1"},
                stderr=stack.enter_context((folder / "dask.log").open("a")),
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        contact = folder / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", str(contact))
        workers = [
            start("worker", "--scheduler-file", str(contact), "--nthreads", "1", "--no-nanny") for _ in "ab"
        ]
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, workers


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
