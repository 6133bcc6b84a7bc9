"""Alerts and isolated words in noise, among untaught sounds; long alarms; and two sounds at once."""

import numpy as np
from common import parse_arguments, publish, table
from scenes import (
    RATE,
    Tally,
    backdrop,
    lay_out,
    levelled,
    make_scene,
    paired,
    split_clips,
    streamed,
    tally_of,
    trimmed_sound,
)

from fewsound import Classifier

SETS = {
    "office": "office",
    "esc50": "ESC-50",
    "speech_commands": "English words",
    "arabic_commands": "Arabic words",
}
LONG_SOUNDS = {
    "test": ("vacuum_cleaner", "church_bells", "engine"),
    "validation": ("clock_alarm", "crackling_fire"),
}


def scene_row(name, encoder, split, seeds):
    scenes = [make_scene(name, split, seed) for seed in range(seeds)]
    pairs = [(Classifier.fit(scene.examples, encoder), scene) for scene in scenes]
    totals = [
        sum(
            (tally_of(classifier, scene.mixed(snr_db), scene.placed) for classifier, scene in pairs),
            Tally(),
        )
        for snr_db in (10, 0, 20)
    ]
    classifier, scene = pairs[0]
    came, offline = streamed(classifier, scene.mixed()), list(classifier.detect((scene.mixed(), RATE)))
    delay = np.median([came[event] - sound.start for event, sound in paired(came, scene.placed) if sound])
    same = f"{len(set(came) & set(offline))} of {len(set(came) | set(offline))}"
    f1s = [total.f1() for total in totals]
    return [
        SETS[name],
        f"`{encoder}`",
        totals[0].wanted,
        *f1s,
        " / ".join(str(total.gated) for total in totals),
        f"{totals[0].calibration_error():.2f}",
        f"{delay:.2f} s",
        same,
    ]


def long_sounds(split, seeds):
    """One untaught clip of the class, repeated for two minutes."""
    whole, early, tries = 0, 0, 0
    for seed in range(seeds):
        for label in LONG_SOUNDS[split]:
            random = np.random.default_rng(seed)
            examples, rest = split_clips("esc50", label, random)
            sound = np.resize(trimmed_sound(rest[0]), 120 * RATE)
            scene = lay_out({}, [(label, sound)], backdrop("household", split), random, (4, 5))
            came, (placed,) = streamed(Classifier.fit({label: examples}), scene.mixed()), scene.placed
            tries += 1
            whole += len(came) == 1 and all(event.end - event.start > 115 for event in came)
            early += min(came.values(), default=np.inf) - placed.start <= 2
    return (
        f"A two-minute sound was one whole event in {whole} of {tries} tries, and active in 2 s in {early}."
    )


def both_at_once(split, seeds):
    found, tries = 0, 0
    for seed in range(seeds):
        scene, random = make_scene("esc50", split, seed), np.random.default_rng(seed)
        clips = {
            s.label: scene.sounds[round(s.start * RATE) : round(s.end * RATE)]
            for s in scene.placed
            if s.label
        }
        classifier = Classifier.fit(scene.examples)
        for first, second in zip(clips, np.roll(list(clips), 1), strict=True):
            length = max(len(clips[first]), len(clips[second]))
            mix = sum(
                np.pad(levelled(clips[label]), (0, length - len(clips[label]))) for label in (first, second)
            )
            mixed = lay_out({}, [(None, mix)], backdrop("household", split), random, (2, 3)).mixed(20)
            found += {first, second} <= {event.label for event in classifier.detect((mixed, RATE))}
            tries += 1
    return f"Of two ESC-50 classes at once and at one level, both were found in {found} of {tries} mixes."


if __name__ == "__main__":
    arguments = parse_arguments(__doc__, seeds=4)
    split, seeds = arguments.split, arguments.seeds
    rows = [scene_row(name, encoder, split, seeds) for name in SETS for encoder in arguments.encoders]
    header = [
        "Sounds",
        "Encoder",
        "To find",
        "F1 at 10 dB",
        "0 dB",
        "20 dB",
        "Lost to the gate at each",
        "Calibration error",
        "Median time from onset",
        "Same in a stream",
    ]
    publish("alerts", f"{table(header, rows)}\n\n{long_sounds(split, seeds)}\n{both_at_once(split, seeds)}")
