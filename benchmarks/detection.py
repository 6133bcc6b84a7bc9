"""Event detection on soundscapes mixed from real audio.

python benchmarks/detection.py accuracy [--split validation] [--publish]
python benchmarks/detection.py speed [--ten-hours] [--publish]
"""

import argparse
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import av
import numpy as np
from common import publish, table
from soundscapes import NOISES, RATE, changing_noise, hits, labels_of, make_scene, noise_clips
from timing import command, seconds_for

from fewsound import Classifier, Event
from fewsound.parallel import map_ordered, thread_count

ENCODERS, SNRS_DB, SEEDS = ("default", "fast"), (0, 10, 20), (0, 1, 2)
SOUNDS = {
    "test": ["dog", "cow", "crow", "sneezing", "glass_breaking"],
    "validation": ["breathing", "coughing", "hen"],
}
WORDS, PHRASES, WHOLE, CUT = "English words", "Arabic words", "Sounds, whole 5 s clips", "Sounds, loudest 2 s"


def scene_of(task, split, seed):
    name = {WORDS: "speech_commands", PHRASES: "arabic_commands"}.get(task, "esc50")
    random = np.random.default_rng(seed)
    targets = SOUNDS[split] if name == "esc50" else labels_of(name, split)
    if task == PHRASES:
        targets = random.permutation(targets)[:5].tolist()
    pool = [label for part in {"train", "validation", split} for label in labels_of(name, part)]
    others = random.permutation(sorted(set(pool) - {*targets, *NOISES})).tolist()
    return make_scene(name, targets, others, split, seed, longest_s=2 if task == CUT else 5)


def f1(runs):
    """Pooled over (events, scene) pairs."""
    found = sum(len(hits(events, scene.placed)) for events, scene in runs)
    wanted = sum(sound.label is not None for _, scene in runs for sound in scene.placed)
    return 2 * found / (wanted + sum(len(events) for events, _ in runs))


def streamed(classifier, samples):
    """The events of 20 ms blocks, each with the time at which it came."""
    stream, came = classifier.stream(RATE), {}
    for block in np.split(samples, range(RATE // 50, len(samples), RATE // 50)):
        came |= dict.fromkeys(stream.feed(block), stream.seconds)
    return came | dict.fromkeys(stream.flush(), len(samples) / RATE)


def accuracy_row(task, encoder, scenes):
    pairs = [(Classifier.fit(scene.examples, encoder), scene) for scene in scenes]
    scores = [
        f1([(list(classifier.detect((scene.mixed(snr_db), RATE))), scene) for classifier, scene in pairs])
        for snr_db in SNRS_DB
    ]
    if task not in (WORDS, CUT):
        return [task, encoder, *scores, "", ""]
    live = list(map_ordered(lambda pair: (streamed(pair[0], pair[1].mixed(10)), pair[1]), pairs))
    delays = [came[event] - sound.end for came, scene in live for event, sound in hits(came, scene.placed)]
    delay = f"{np.median(delays):.2f} s, {np.mean(np.array(delays) <= 0.5):.0%}"
    return [task, encoder, *scores, f1(live), delay]


def local_wake_distances(scene, snr_db):
    """[looks, classes, examples], with its own features, distance, 2 s buffer and 0.25 s slide."""
    from lwake.features import dtw_cosine_normalized_distance, extract_embedding_features

    padded = [np.pad(samples, RATE // 2) for clips in scene.examples.values() for samples, _ in clips]
    references = [extract_embedding_features(y=samples) for samples in padded]
    samples, looks = scene.mixed(snr_db), []
    for start in range(0, len(samples) - 2 * RATE, RATE // 4):
        features = extract_embedding_features(y=samples[start : start + 2 * RATE])
        looks.append([dtw_cosine_normalized_distance(features, reference) for reference in references])
    return np.reshape(looks, (len(looks), len(scene.examples), -1))


def hindsight_f1(distances, scene):
    """From [looks, classes], with the best threshold and the best look at each sound."""
    labels, events = list(scene.examples), []
    for look in np.argsort(distances.min(axis=1)):
        if all(abs(look / 4 - event.start) >= 1.5 for event in events):
            events.append(Event(look / 4, look / 4 + 2, labels[distances[look].argmin()]))
    return max(f1([(events[:count], scene)]) for count in range(1, len(events)))


def peer_table(scene):
    if find_spec("lwake") is None:
        return "local-wake is not installed."
    classifier = Classifier.fit(scene.examples)
    ours = [f1([(list(classifier.detect((scene.mixed(snr_db), RATE))), scene)]) for snr_db in SNRS_DB]
    distances = [local_wake_distances(scene, snr_db) for snr_db in SNRS_DB]
    # Under its own rule, one example that is mostly noise matches everything. The median forgives that.
    rules = {"nearest example (its own rule)": np.min, "median example": np.median}
    rows = [["fewsound, default settings", *ours]] + [
        [
            f"local-wake, {name}, best threshold",
            *(hindsight_f1(rule(each, axis=2), scene) for each in distances),
        ]
        for name, rule in rules.items()
    ]
    return table(["The first English stream", *(f"F1 at {snr_db} dB" for snr_db in SNRS_DB)], rows)


def false_alarm_table(scenes, split):
    """Each word classifier hears every noise clip twice, in another order."""
    samples, rows = 2 * 5 * RATE * len(noise_clips(split)), []
    for encoder in ENCODERS:
        alarms = 0
        for seed, scene in enumerate(scenes):
            noise = changing_noise(samples, split, np.random.default_rng(seed))
            alarms += len(list(Classifier.fit(scene.examples, encoder).detect((noise, RATE))))
        hours = len(scenes) * samples / RATE / 3600
        rows.append([encoder, f"{hours:.2f}", alarms, f"{alarms / hours:.1f}"])
    return table(["Word classifiers on noise alone", "Hours", "False alarms", "An hour"], rows)


def accuracy(split):
    scenes = {task: [scene_of(task, split, seed) for seed in SEEDS] for task in (WORDS, PHRASES, WHOLE, CUT)}
    rows = []
    for task, own in scenes.items():
        for encoder in ENCODERS:
            rows.append(accuracy_row(task, encoder, own))
            print(rows[-1], file=sys.stderr)
    header = ["Soundscape", "Encoder", *(f"F1 at {snr_db} dB" for snr_db in SNRS_DB)]
    counts = ", ".join(
        f"{sum(sound.label is not None for scene in own for sound in scene.placed)}"
        for own in scenes.values()
    )
    parts = [
        table([*header, "Stream, 10 dB", "Delay: median, within 0.5 s"], rows),
        f"Classes of the {split} split, 5 examples each, default settings. Each row pools "
        f"{len(SEEDS)} soundscapes, which hold {counts} sounds to find and as many distractors.",
        false_alarm_table(scenes[WORDS], split),
        peer_table(scenes[WORDS][0]),
    ]
    publish("detection", "\n\n".join(parts))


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


def speed_row(task, encoder, scene, folder, ten_hours):
    classifier, samples = Classifier.fit(scene.examples, encoder), scene.mixed(10)
    recording = write_flac(folder / "short.flac", samples, 360)
    list(classifier.detect((samples[: 10 * RATE], RATE)))
    speed = 360 / seconds_for(lambda: list(classifier.detect(recording)), 3)
    windows = [(samples[start : start + RATE], RATE) for start in range(0, 20 * RATE, RATE // 10)]
    per_window = 20 / seconds_for(lambda: classifier.predict(windows, cache=False))
    core = seconds_for(lambda: streamed(classifier, samples[: 60 * RATE]), clock=time.process_time) / 60
    classifier.save(model := folder / "model.fewsound")
    memory = [round(command("detect", model, recording).megabytes), ""]
    if ten_hours and (task, encoder) == (WORDS, "default"):
        memory[1] = round(
            command("detect", model, write_flac(folder / "long.flac", samples, 36_000)).megabytes
        )
    return [task, encoder, round(speed), f"{speed / per_window:.0f}", f"{core:.0%}", *memory]


def speed(ten_hours):
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            speed_row(task, encoder, scene_of(task, "test", 0), Path(folder), ten_hours)
            for task in (WORDS, WHOLE)
            for encoder in ENCODERS
        ]
    header = [
        "Soundscape",
        "Encoder",
        "Times real time",
        "Times a pass per window",
        "Stream: share of a core",
    ]
    method = (
        f"Six minutes of 16 kHz FLAC at 10 dB, decoding included, on {thread_count()} threads. "
        "A pass per window encodes 1 s every 0.1 s. Memory is the whole command's peak."
    )
    publish("detection-speed", table([*header, "MB, 6 minutes", "MB, 10 hours"], rows) + f"\n\n{method}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["accuracy", "speed"])
    parser.add_argument("--split", choices=list(SOUNDS), default="test")
    parser.add_argument("--ten-hours", action="store_true", help="also measure memory on ten hours of audio")
    parser.add_argument("--publish", action="store_true", help="rewrite the section in docs/figures.md")
    arguments = parser.parse_args()
    accuracy(arguments.split) if arguments.part == "accuracy" else speed(arguments.ten_hours)
