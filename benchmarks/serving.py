"""`fewsound serve` on loopback: its clips/s against the library's, its memory, and the time to add a clip.

The clients share the server's cores. Neither side uses the vector cache. The audio is generated.
"""

import argparse
import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path

import httpx
import numpy as np
import psutil
from common import publish, table

from fewsound import Classifier
from fewsound.audio import EncodedAudio, Sound, to_wav
from fewsound.demo import SOUNDS, generate

CLIENTS = 16
ROUNDS = 10
STORED_CLIPS, STORED_CLASSES = 300, 20
ADDS = 11
STALLED, STALLED_MB = 8, 150


@contextmanager
def served(model):
    """Yield the server's process, and a client for it."""
    command = [sys.executable, "-m", "fewsound", "serve", model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            with httpx.Client(
                base_url=server.stdout.readline().strip(), timeout=120, trust_env=False
            ) as http:
                http.get("/health").raise_for_status()
                yield psutil.Process(server.pid), http
        finally:
            server.terminate()


async def post_all(port, bodies):
    """The answers, None for a failure. Bare sockets, so that the clients take little of the shared cores."""
    answers, jobs = [None] * len(bodies), enumerate(bodies)

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number, body in jobs:
            writer.write(
                b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b"
                % (len(body), body)
            )
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            answer = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            answers[number] = answer if head.startswith(b"http/1.1 200") else None
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return answers


def throughput(folder, encoder, requests):
    """The library and the server take turns, so that a change in the machine's speed falls on both."""
    classifier = Classifier.fit(
        {name: [generate(name, seed) for seed in range(5)] for name in SOUNDS}, encoder
    )
    classifier.save(model := folder / "small.fewsound")
    clips = [to_wav(generate(name, seed)) for seed in range(100, 150) for name in SOUNDS]
    bodies = list(islice(cycle(clips), requests // ROUNDS))
    classifier.predict(EncodedAudio(clips[0]))
    library_s, server_s, wrong, memory_mb = 0.0, 0.0, 0, []
    with served(model) as (process, http):
        asyncio.run(post_all(http.base_url.port, clips[:CLIENTS]))
        for _ in range(ROUNDS):
            began = time.perf_counter()
            expected = classifier.predict([EncodedAudio(clip) for clip in clips], cache=False)
            between = time.perf_counter()
            answers = asyncio.run(post_all(http.base_url.port, bodies))
            library_s, server_s = library_s + between - began, server_s + time.perf_counter() - between
            wrong += sum(json.loads(a or "null") != vars(e) for a, e in zip(answers, cycle(expected)))
            memory_mb.append(process.memory_info().rss / 1e6)
    library, server = ROUNDS * len(clips) / library_s, ROUNDS * len(bodies) / server_s
    return [
        ("Library, 1 s clips", f"{library:.0f} clips/s"),
        (f"Server, {CLIENTS} clients", f"{server:.0f} clips/s, {server / library:.0%} of the library"),
        ("Errors, or answers unlike the library's", f"{wrong} of {ROUNDS * len(bodies):,}"),
        (f"Server's memory after each {len(bodies):,}", ", ".join(f"{mb:.0f}" for mb in memory_mb) + " MB"),
    ]


def stalling(model):
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000000\r\n\r\n"
    with served(model) as (process, http), ExitStack() as clients:
        before_mb = process.memory_info().rss / 1e6
        for _ in range(STALLED):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", http.base_url.port)))
            client.sendall(head + bytes(STALLED_MB * 10**6))
        memory = f"{before_mb:.0f} → {process.memory_info().rss / 1e6:.0f} MB"
    return [(f"Server's memory once {STALLED} uploads stall at {STALLED_MB} MB", memory)]


def take(number):
    """As the page records one: 1.5 s, 16-bit, at 48 kHz. Each class is a demo sound at a pitch of its own."""
    pitch, kind = divmod(number % STORED_CLASSES, len(SOUNDS))
    samples = Sound(generate(list(SOUNDS)[kind], number).samples, 11000 + 2000 * pitch).at_rate(48000).samples
    samples = np.pad(samples, (0, 72000 - len(samples)))
    return f"class {number % STORED_CLASSES}", Sound(np.rint(samples * 32767) / 32768, 48000)


def adding(folder, encoder):
    examples = {}
    for label, sound in map(take, range(STORED_CLIPS)):
        examples.setdefault(label, []).append(sound)
    Classifier.fit(examples, encoder).save(model := folder / "large.fewsound")
    saved_s, checked_s = [], []
    with served(model) as (_, http):
        http.get("/studio/check").raise_for_status()  # as the page does when it opens
        for label, sound in map(take, range(STORED_CLIPS, STORED_CLIPS + ADDS)):
            files, began = {"files": ("take.wav", to_wav(sound))}, time.perf_counter()
            assert http.post("/studio/clips", params={"label": label}, files=files).json()["undo"]
            saved_s.append(time.perf_counter() - began)
            http.get("/studio/check").raise_for_status()
            checked_s.append(time.perf_counter() - began)
    stored = f"{STORED_CLIPS} in {STORED_CLASSES} classes ({model.stat().st_size / 1e6:.0f} MB)"
    timings = {f"Add a clip to {stored}, and save": saved_s, "The same, with the new summary": checked_s}
    return [
        (title, f"median {statistics.median(times):.2f} s, slowest of {ADDS} {max(times):.2f} s")
        for title, times in timings.items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="default")
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--publish", action="store_true", help="write the table into docs/figures.md")
    arguments = parser.parse_args()
    os.environ["FEWSOUND_CACHE_MB"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        rows = throughput(Path(folder), arguments.encoder, arguments.requests)
        rows += stalling(Path(folder, "small.fewsound"))
        rows += adding(Path(folder), arguments.encoder)
    publish("serving", table([f"`{arguments.encoder}`", "Measured"], rows))


if __name__ == "__main__":
    main()
