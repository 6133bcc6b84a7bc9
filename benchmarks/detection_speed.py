"""The speed and memory of detection, on talk, on dense sounds and on calls. Run it on an idle machine."""

import tempfile
import time
from pathlib import Path

import av
import numpy as np
from calls import fit, tasks
from common import parse_arguments, publish, table
from scenes import RATE, backdrop, labels_of, make_scene, split_clips, streamed
from timing import command, seconds_for

from fewsound import Classifier
from fewsound.parallel import thread_count

SHORT_S, LONG_S = 360, 36_000


def write_flac(path, samples, seconds):
    """`samples` over and over."""
    with av.open(str(path), "w") as output:
        stream = output.add_stream("flac", rate=RATE, layout="mono")
        pcm = (samples / np.abs(samples).max() * 32000).astype(np.int16)
        for start in range(0, seconds * RATE, len(pcm)):
            frame = av.AudioFrame.from_ndarray(pcm[None, : seconds * RATE - start], "s16", "mono")
            frame.sample_rate, frame.pts = RATE, start
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def row(title, classifier, samples, folder, ten_hours):
    recording, moment = (
        write_flac(folder / "short.flac", samples, SHORT_S),
        write_flac(folder / "1.flac", samples, 1),
    )
    learning = seconds_for(lambda: list(classifier.detect(moment)))
    speed = SHORT_S / seconds_for(lambda: list(classifier.detect(recording)), 3)
    live = np.resize(samples, 60 * RATE)
    core = seconds_for(lambda: streamed(classifier, live), clock=time.process_time) / 60
    classifier.save(model := folder / "model.fewsound")
    starts = " / ".join(
        f"{command(name, model, moment, repeats=3).seconds:.2f}" for name in ("detect", "predict")
    )
    memory = [command("detect", model, recording).megabytes]
    if ten_hours:
        memory.append(command("detect", model, write_flac(folder / "long.flac", samples, LONG_S)).megabytes)
    return [
        title,
        round(speed),
        f"{core:.1%}",
        f"{learning:.1f}",
        starts,
        " / ".join(f"{mb:.0f}" for mb in memory),
    ]


def main():
    parse_arguments(__doc__, seeds=1)
    random, talk = np.random.default_rng(9), backdrop("speech", "test")
    phrases = {
        label: split_clips("wake_phrases", label, random)[0] for label in labels_of("wake_phrases", "test")
    }
    one, alerts = dict([next(iter(phrases.items()))]), make_scene("esc50", "test", 9)
    ((teach, find),) = tasks("meerkats")
    calls = np.concatenate([span.sound.at_rate(RATE).samples for span in find])
    cases = [
        ("One phrase, in talk", Classifier.fit(one), talk[: 1800 * RATE], True),
        (
            "The same, with 30 minutes of background",
            Classifier.fit(one, background=(talk[-1800 * RATE :], RATE)),
            talk,
            False,
        ),
        ("Five phrases, in talk", Classifier.fit(phrases), talk, False),
        ("Five alerts, among dense sounds", Classifier.fit(alerts.examples), alerts.mixed(), False),
        ("Meerkat calls", fit(teach), calls, True),
    ]
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            row(title, classifier, samples, Path(folder), long) for title, classifier, samples, long in cases
        ]
    header = [
        "`default`",
        "Times real time",
        "Stream: share of a core",
        "Learning, s",
        "`detect` / `predict` on 1 s, s",
        "MB, 6 minutes / 10 hours",
    ]
    method = (
        f"Six minutes of 16 kHz FLAC, decoding included, on {thread_count()} threads. Learning happens at\n"
        "the first detection after a change, and is cached. The last two columns are of the whole command."
    )
    publish("detection-speed", f"{table(header, rows)}\n\n{method}")


if __name__ == "__main__":
    main()
