"""Detection's speed and memory: python benchmarks/detection_speed.py [SECTION...] [--publish]

Run it on an idle machine.
"""

import os
import sys
import tempfile
import time
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import av
import numpy as np
from calls import SETS, fit, tasks
from common import publish, table
from detection_peers import LEAN, cross_correlation, local_wake_listen, local_wake_one_pass
from scenes import RATE, backdrop, classes, labels_of, make_scene, split_clips, streamed, trimmed_speech
from timing import command, processor, ratio, seconds_for, take_turns, write_pcm

from fewsound import Classifier
from fewsound.parallel import one_blas_thread, thread_count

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
    command("embed", write_pcm(folder / "1.wav", samples[:RATE]))  # so that its graphs are built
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


def listen(classifier, samples):
    stream = classifier.stream(RATE)
    return [stream.feed(block) for block in samples.reshape(-1, RATE // 4)]


def examples_of(*names):
    """Five clips of each class of these sets."""
    random = np.random.default_rng(9)
    return {
        f"{name} {label}": split_clips(name, label, random)[0] for name in names for label in classes(name)
    }


def peers(folder):
    """Each of the five test phrases is sought on its own, in other talk than the rest."""
    talk, random = backdrop("speech", "test"), np.random.default_rng(9)
    phrases = [split_clips("wake_phrases", label, random)[0] for label in labels_of("wake_phrases", "test")]
    ours, parts = [Classifier.fit({"wake": clips}) for clips in phrases], talk[: 1500 * RATE].reshape(5, -1)
    for number, clips in enumerate(phrases):
        for take, (samples, _) in enumerate(clips):
            write_pcm(folder / str(number) / f"{take}.wav", samples)
    field = [(teach, [span.sound for span in find]) for name in SETS for teach, find in tasks(name)]

    def in_the_field(learn):
        learnt = [(learn(teach), sounds) for teach, sounds in field]
        # The peer's BLAS threads would only spin, and that would count against it.
        return one_blas_thread()(lambda: [list(detect(sound)) for detect, own in learnt for sound in own])

    streams = parts[:, : 90 * RATE]
    races = {
        ("A stream of talk, one phrase", "local-wake's own loop", streams.size / RATE): (
            lambda: list(map(listen, ours, streams)),
            lambda: [local_wake_listen(folder / str(number), part) for number, part in enumerate(streams)],
        ),
        ("`detect` on talk, one phrase", "local-wake's model in one pass", parts.size / RATE): (
            lambda: [list(own.detect((part, RATE))) for own, part in zip(ours, parts, strict=True)],
            lambda: list(map(local_wake_one_pass, parts)),
        ),
        (
            "`detect` on the five sets of calls",
            "Cross-correlation in lean NumPy",
            sum(sound.seconds for _, sounds in field for sound in sounds),
        ): (
            in_the_field(lambda teach: fit(teach).detect),
            in_the_field(partial(cross_correlation, steps=LEAN)),
        ),
    }
    rows = []
    for (work, peer, seconds), contenders in races.items():
        own, theirs = take_turns(dict(enumerate(contenders)), time.process_time).values()
        hourly = (f"{np.median(each) * 3600 / seconds:.1f}" for each in (own, theirs))
        rows.append([work, peer, *hourly, ratio(theirs, own), len(own)])
    header = ["Work", "Peer", "Our CPU seconds an hour", "The peer's", "Times as fast", "Rounds"]
    return f"{table(header, rows)}\n\nOn {processor()}."


def class_counts(_):
    """The words are real ones of two languages, and some of them are said in the talk."""
    talk, rows = backdrop("speech", "test")[: 300 * RATE], []
    words = examples_of("wake_phrases", "arabic_commands", "speech_commands", "spoken_digits")
    words |= {
        f"{first} {second}": [
            (np.concatenate([trimmed_speech(one), trimmed_speech(other)]), RATE)
            for (one, _), (other, _) in zip(words[first], words[second], strict=True)
        ]
        for first, second in pairwise(label for label in words if "digits" in label)
    }
    for title, examples, counts in (
        ("Phrases and words", words, (1, 10, 100)),
        ("Sounds", examples_of("esc50"), (1, 10, 50)),
    ):
        for count in counts:
            classifier = Classifier.fit(dict(islice(examples.items(), count)))
            learning = seconds_for(lambda own=classifier: own.detector)
            works = (lambda own=classifier: list(own.detect((talk, RATE))), partial(listen, classifier, talk))
            hourly = [seconds_for(work, clock=time.process_time) * 3600 * RATE / len(talk) for work in works]
            rows.append(
                [
                    title,
                    len(classifier.labels),
                    f"{learning:.1f}",
                    *map(round, hourly),
                    f"{hourly[1] / 3600:.1%}",
                ]
            )
    header = [
        "In talk",
        "Classes",
        "Learning, s",
        "`detect`: CPU seconds an hour",
        "A stream",
        "Share of a core",
    ]
    return table(header, rows)


def speed(folder):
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
    rows = [row(title, classifier, samples, folder, long) for title, classifier, samples, long in cases]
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
    return f"{table(header, rows)}\n\n{method}"


if __name__ == "__main__":
    wanted = [word for word in sys.argv[1:] if not word.startswith("--")]
    for section in (peers, class_counts, speed):
        if not wanted or section.__name__ in wanted:
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["FEWSOUND_CACHE"] = scratch  # or learning would be found in the cache
                publish(f"detection-{section.__name__}", section(Path(scratch)))
