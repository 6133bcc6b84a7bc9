"""`detect -o` on a thousand one-minute recordings, here and on two Dask workers. Use an idle machine."""

import argparse
import os
import re
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from calls import fit, tasks
from common import publish, table
from distributed import Client, LocalCluster
from timing import RATE, command, write_pcm

from fewsound.parallel import thread_count

DIFFERENT_MINUTES = 10
FIRST_START, EVERY = datetime(2026, 5, 14), timedelta(minutes=15)


def write_minutes(folder, calls):
    step = len(calls) // DIFFERENT_MINUTES
    return [
        write_pcm(folder / f"{number}.wav", np.resize(np.roll(calls, number * step), 60 * RATE))
        for number in range(DIFFERENT_MINUTES)
    ]


def link_survey(folder, minutes, files):
    folder.mkdir()
    for number in range(files):
        (folder / f"{FIRST_START + number * EVERY:%Y%m%d_%H%M%S}.wav").hardlink_to(
            minutes[number % len(minutes)]
        )
    return folder


def peak_megabytes():
    """Of this process alone: `getrusage` would count its parent's peak too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def on_two_workers(*arguments):
    """The run, and the larger of the workers' peaks. The workers are new, so their start counts too."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "env": {"FEWSOUND_THREADS": "1"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        run = command(*arguments, "--cluster", cluster.scheduler_address)
        return run, max(client.run(peak_megabytes).values())


def rows_for(files, model, minutes, folder):
    survey = link_survey(folder / f"survey-{files}", minutes, files)
    here, there = folder / f"here-{files}", folder / f"there-{files}"
    runs = {
        "This process": (command("detect", model, survey, "-o", here), None),
        "Two workers": on_two_workers("detect", model, survey, "-o", there),
        "Again, with all done": (command("detect", model, survey, "-o", here), None),
    }
    events = (here / "all-detections.csv").read_bytes()
    if events != (there / "all-detections.csv").read_bytes():
        raise SystemExit("the cluster's events differ from the local ones")
    return [
        [
            where,
            f"{files:,}",
            f"{len(events.splitlines()) - 1:,}",
            f"{run.seconds:.1f}",
            f"{1000 * run.seconds / files:.0f}",
            f"{run.megabytes:.0f}",
            f"{worker_mb:.0f}" if worker_mb else "",
        ]
        for where, (run, worker_mb) in runs.items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[100, 300, 1000], help="the surveys' sizes")
    parser.add_argument("--publish", action="store_true", help="rewrite the section in docs/figures.md")
    sizes = parser.parse_args().files
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers; the command sets it itself
    ((teach, find),) = tasks("meerkats")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        minutes = write_minutes(folder, np.concatenate([span.sound.at_rate(RATE).samples for span in find]))
        fit(teach).save(model := folder / "model.fewsound")
        command("detect", model, minutes[0])  # learning the detector is cached, and not what is measured
        by_size = [rows_for(files, model, minutes, folder) for files in sizes]
    header = ["`detect -o`", "Files", "Events", "Seconds", "ms a file", "Peak MB", "A worker's peak MB"]
    method = (
        f"One class of meerkat calls in one-minute 16 kHz WAV files, on {thread_count()} cores, which the\n"
        "workers share with their scheduler. Times are of the whole command, with its table and page. The\n"
        f"files are links to {DIFFERENT_MINUTES} different minutes, so a slow disk would add to them.\n"
        "Both ways give the same table."
    )
    rows = [row for same_place in zip(*by_size, strict=True) for row in same_place]
    publish("survey", f"{table(header, rows)}\n\n{method}")


if __name__ == "__main__":
    main()
