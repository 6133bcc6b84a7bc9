"""A day of `listen`, fed as fast as it will go, while its camera, its broker and its classifier come and go.

It needs what scripts/service-setup.sh installs, and fails if an event is lost or doubled or memory grows.
"""

import argparse
import json
import sys
import tempfile
import threading
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from common import ROOT, publish, table

sys.path.insert(0, str(ROOT / "tests"))
sys.path.insert(0, str(ROOT / "tests" / "service"))

from rigs import PASSWORD, USER, Command, Mosquitto, pcm, rtsp, serving, until
from scenes import scene

from fewsound import Classifier
from fewsound.audio import find_audio
from fewsound.demo import generate

RATE_HZ, PACKET_S = 8000, 0.32  # long packets keep the run to minutes
BYTES_PER_S = 2 * RATE_HZ
PERIOD_S, ALARM_AT_S = 120, 60  # each alarm lasts a second
DROPS_AFTER_S = (0.48, 1.44, 30.24)  # from an alarm's start: in it, while its event is pending, and in quiet
CLIPS_MB, GROWTH_MB = 2, 10
IN_FLIGHT = 4  # of the lines before a broker stops, so many may be unacknowledged, and MQTT sends those again


class Run(NamedTuple):
    listener: Command
    published: Counter
    in_flight: set
    uses: np.ndarray  # [steps, (MB, threads, open files)]
    cpu_s: float


def sessions(drops_s, total_s, done):
    """The audio, cut at each drop. After the last, the camera stays connected and sends nothing."""
    period = pcm(scene([("alarm", ALARM_AT_S)], PERIOD_S).at_rate(RATE_HZ))

    def session(start, stop, is_last):
        while start < stop:
            yield (chunk := period[start % len(period) :][: stop - start])
            start += len(chunk)
        if is_last:
            done.wait()

    for start_s, stop_s in pairwise([0, *drops_s, total_s]):
        yield session(round(start_s * BYTES_PER_S), round(stop_s * BYTES_PER_S), stop_s == total_s)


def heard_s(listener):
    return json.loads(listener.out[-1])["start"] if listener.out else 0


def soak(folder, periods, drops_s):
    classifier = Classifier.fit({"alarm": [generate("alarm", seed) for seed in range(5)]}, "fast")
    classifier.save(model := folder / "alarm.fewsound")
    done, total_s, uses, in_flight = threading.Event(), periods * PERIOD_S, [], []
    camera = rtsp(sessions(drops_s, total_s, done), RATE_HZ, packet_bytes=round(PACKET_S * BYTES_PER_S))
    with (
        serving(camera) as port,
        Mosquitto(folder, "persistence true", f"persistence_location {folder}/") as broker,
        broker.subscriber("fewsound/soak/events") as published,
        Command(
            *["listen", model, f"rtsp://{USER}@127.0.0.1:{port}/", "--ends", "--format", "jsonl"],
            *["--mqtt", f"mqtt://{USER}@127.0.0.1:{broker.port}", "--name", "soak"],
            *["--clips", folder / "clips", "--clips-mb", CLIPS_MB],
            FEWSOUND_STREAM_PASSWORD=PASSWORD,
            FEWSOUND_MQTT_PASSWORD=PASSWORD,
        ) as listener,
    ):
        process = psutil.Process(listener.process.pid)
        for step, due_s in enumerate(np.linspace(0, total_s, len(drops_s) + 2)[1:-1], 1):
            until(lambda due_s=due_s: heard_s(listener) >= due_s, 3600)
            first = len(listener.out) - IN_FLIGHT
            uses.append((process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))
            broker.stop()
            in_flight += listener.out[max(first, 0) :]
            classifier.save(model)
            time.sleep(1)
            broker.start()
            until(lambda step=step: listener.said("Publishing to") > step)
        until(lambda: heard_s(listener) > total_s - PERIOD_S, 3600)
        cpu_s = sum(process.cpu_times()[:2])
        listener.process.terminate()
        assert listener.wait() == 0
        done.set()
        until(lambda: listener.out[-1] in (text for _, text in published))
    return Run(listener, Counter(text for _, text in published), set(in_flight), np.array(uses), cpu_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--drops", type=int, default=20)
    parser.add_argument("--publish", action="store_true", help="rewrite the section in docs/figures.md")
    arguments = parser.parse_args()
    periods = round(arguments.hours * 3600 / PERIOD_S)
    dropped = [int((number + 0.5) * periods / arguments.drops) for number in range(arguments.drops)]
    drops_s = [at * PERIOD_S + ALARM_AT_S + DROPS_AFTER_S[number % 3] for number, at in enumerate(dropped)]
    with tempfile.TemporaryDirectory() as folder:
        listener, published, in_flight, uses, cpu_s = soak(Path(folder), periods, drops_s)
        clips_mb = sum(path.stat().st_size for path in find_audio(Path(folder, "clips"))) / 1e6

    cut = set(dropped[::3])
    whole = [(at, state) for at in range(periods) if at not in cut for state in ("started", "ended")]
    told = Counter(
        (round((each["start"] - ALARM_AT_S) / PERIOD_S), each["state"]) for each in listener.records
    )
    stray = [each for each in listener.records if abs(each["start"] % PERIOD_S - ALARM_AT_S) > 1]
    twice = {line for line, count in published.items() if count > 1}
    faults = {
        "Lines missing": sum(not told[key] for key in whole),
        "Lines doubled, or at the wrong second": sum(told[key] > 1 for key in whole) + len(stray),
        "Lines that never reached the subscriber": len(set(listener.out) - set(published)),
        "Lines that reached it twice, away from a restart": len(twice - in_flight),
    }
    early, late = (part.max(axis=0) for part in np.array_split(uses, 4)[::3])
    rows = {
        "Hours of audio": f"{arguments.hours:g}",
        "Alarms, and those that a drop cut in two": f"{periods}, {len(cut)}",
        "Times that the source was opened again": listener.said("again."),
        "Times that the broker was reached again": listener.said("Publishing to") - 1,
        "Times that the classifier was taken up again": listener.said("has changed"),
        **faults,
        "Lines that reached it twice, in flight as the broker stopped": len(twice & in_flight),
        "Most memory in the first and the last quarter, MB": f"{early[0]:.0f}, {late[0]:.0f}",
        "Most threads, likewise": f"{early[1]:.0f}, {late[1]:.0f}",
        "Most open files, likewise": f"{early[2]:.0f}, {late[2]:.0f}",
        f"Clips kept under `--clips-mb {CLIPS_MB}`, MB": f"{clips_mb:.2f}",
        "CPU seconds": f"{cpu_s:.0f}",
    }
    print("MB at each step:", *uses[:, 0].round().astype(int))
    publish("soak", table(["", "Measured"], rows.items()))
    if any(faults.values()) or late[0] - early[0] > GROWTH_MB or clips_mb > CLIPS_MB:
        sys.exit("\n".join(["The soak failed.", *listener.err]))


if __name__ == "__main__":
    main()
