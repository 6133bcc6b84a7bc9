"""Wake phrases in talk, music and household noise, and phrases that share a word."""

import csv

import numpy as np
from common import DATA, parse_arguments, publish, table
from detection_peers import HAS_LOCAL_WAKE, HAS_OPEN_WAKE_WORD, local_wake, open_wake_word_false_alarms
from scenes import (
    RATE,
    Tally,
    backdrop,
    classes,
    labels_of,
    lay_out,
    levelled,
    paired,
    samples_of,
    split_clips,
    streamed,
    stretch,
    tally_of,
    trimmed_speech,
)

from fewsound import Classifier

PLACES = ("noise", "talk", "command")
DIGIT_PAIRS = {"test": ["59"], "validation": ["27", "81", "36", "40", "63", "12"]}


def talk_without(split, words=("amelia", "scout")):
    """A few sentences say a phrase's name, and finding that is no false alarm."""
    with (DATA / "speech" / "metadata.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if (row["split"] == "test") == (split == "test")]
    rows = [row for row in rows if not any(word in row["text"] for word in words)]
    return np.concatenate(
        [levelled(samples_of.__wrapped__(DATA / "speech" / row["file_name"])) for row in rows]
    )


def phrase_scenes(split, seed, talk):
    """The same clips 10 dB above noise, above talk, and in noise with 1.5 s of talk straight after."""
    random, examples, sounds = np.random.default_rng(seed), {}, []
    for label in labels_of("wake_phrases", split):
        examples[label], rest = split_clips("wake_phrases", label, random)
        sounds += [(label, trimmed_speech(samples)) for samples in rest]
    sounds, noise = [sounds[at] for at in random.permutation(len(sounds))], backdrop("esc50", split)
    scenes = {
        place: lay_out(examples, sounds, talk if place == "talk" else noise, random, (2.5, 4))
        for place in PLACES
    }
    for sound in scenes["command"].placed:
        end = round(sound.end * RATE)
        scenes["command"].sounds[end : end + 3 * RATE // 2] = stretch(talk, 3 * RATE // 2, random)
    return scenes


def tallies(detect, labels, scenes, negatives):
    found = {
        name: Tally.of(detect(scene.mixed()), [sound for sound in scene.placed if sound.label in labels])
        for name, scene in scenes.items()
    }
    return found | {name: Tally.of(detect(samples), []) for name, samples in negatives.items()}


def our_tallies(classifier, scenes, negatives):
    found = {name: tally_of(classifier, scene.mixed(), scene.placed) for name, scene in scenes.items()}
    return found | {name: tally_of(classifier, samples, []) for name, samples in negatives.items()}


def peer_rows(scenes, negatives):
    examples = scenes["noise"].examples
    run, talk = tallies(local_wake(examples), examples, scenes, negatives), negatives["talk alone"]
    allowed = int(0.3 * len(examples) * len(talk) / RATE / 3600)
    least = sorted([*run["talk alone"].confidences, *[0] * (allowed + 1)])[-allowed - 1] + 1e-6
    return [
        [*row(f"local-wake, first draw, {title}", [run], negatives, len(examples), least)[:-1], ""]
        for title, least in (("its own threshold", 0.5), ("threshold set in hindsight", least))
    ]


def row(title, runs, negatives, phrases, least=0.5):
    """`runs` hold `phrases` in all."""
    total = {name: sum((run[name] for run in runs), Tally()) for name in runs[0]}
    alarms = [
        f"{(count := total[name].counts(least)[1]) / (phrases * len(samples) / RATE / 3600):.2f} ({count})"
        for name, samples in negatives.items()
    ]
    missed = [f"{1 - total[place].counts(least)[0] / total[place].wanted:.1%}" for place in PLACES]
    return [title, *alarms, *missed, f"{sum(total.values(), Tally()).calibration_error():.2f}"]


def shared_word(split, encoder):
    """Each speaker teaches two digits. Counts the events for a changed digit, and for other voices."""
    digits, random = {}, np.random.default_rng(0)
    for label, clips in classes("spoken_digits").items():
        for clip in clips:
            digits.setdefault((clip.group, label), []).append(levelled(trimmed_speech(samples_of(clip.clip))))
    speakers, totals = sorted({speaker for speaker, _ in digits}), [Tally(), Tally()]

    def said(speaker, pair, take):
        first, second = (digits[speaker, digit][take] for digit in pair)
        return np.concatenate([first, np.zeros(RATE // 20, np.float32), second])

    for speaker, pair in zip(speakers, DIGIT_PAIRS[split] * 6, strict=False):
        classifier = Classifier.fit(
            {"pair": [(said(speaker, pair, take), RATE) for take in range(3)]}, encoder
        )
        changed = [
            said(speaker, pair[0] + digit, take)
            for digit in "0123456789"
            if digit != pair[1]
            for take in (3, 4)
        ]
        voices = [said(other, pair, take) for other in speakers if other != speaker for take in range(5)]
        for at, sounds in enumerate((changed, voices)):
            scene = lay_out(
                {}, [("pair", each) for each in sounds], backdrop("household", split), random, (1, 2)
            )
            totals[at] += Tally.of(classifier.detect((scene.mixed(20), RATE)), scene.placed)
    return [f"{total.counts()[0]} of {total.wanted}" for total in totals]


def delays(classifier, scene):
    came = streamed(classifier, scene.mixed())
    return np.array([came[event] - sound.end for event, sound in paired(came, scene.placed) if sound])


def main():
    arguments = parse_arguments(__doc__, seeds=3)
    split, talk = arguments.split, talk_without(arguments.split)
    negatives = {"talk": talk, "music": backdrop("music", split), "household": backdrop("household", split)}
    negatives = {f"{name} alone": samples for name, samples in negatives.items()}
    scenes = [phrase_scenes(split, seed, talk) for seed in range(arguments.seeds)]
    examples, rows, others = [each["noise"].examples for each in scenes], [], []
    for encoder in arguments.encoders:
        classifiers = [Classifier.fit(each, encoder) for each in examples]
        runs = [
            our_tallies(classifier, own, negatives)
            for classifier, own in zip(classifiers, scenes, strict=True)
        ]
        rows.append(row(f"`{encoder}`, five phrases", runs, negatives, 5 * len(runs)))
        if encoder == "default":
            alone = [
                our_tallies(Classifier.fit({label: clips}), scenes[0], negatives)
                for label, clips in examples[0].items()
            ]
            rows.append(row("`default`, one at a time, first draw", alone, negatives, len(alone)))
        late = delays(classifiers[0], scenes[0]["noise"])
        others.append(
            [
                f"`{encoder}`",
                f"{np.median(late):.2f} s",
                f"{np.mean(late <= 0.4):.0%}",
                *shared_word(split, encoder),
                " / ".join(
                    f"{np.mean([run[at].gated / run[at].wanted for run in runs]):.1%}" for at in PLACES
                ),
            ]
        )
    header = [
        f"False alarms an hour a phrase: {name.split()[0]}, {len(samples) / RATE / 3600:.2f} h"
        for name, samples in negatives.items()
    ]
    header = ["", *header, "Missed in noise", "Over talk", "Before a command", "Calibration error"]
    second = [
        "",
        "Median delay",
        "Within 0.4 s",
        "Wakes for a changed second digit",
        "Wakes for other voices",
        "Lost to the gate: in noise / over talk / before a command",
    ]
    if HAS_LOCAL_WAKE:
        rows += peer_rows(scenes[0], negatives)
    parts = [table(header, rows), table(second, others)]
    if HAS_OPEN_WAKE_WORD:
        counts = open_wake_word_false_alarms(talk[: 3600 * RATE])
        total = sum(counts.values())
        parts.append(f"False alarms of openWakeWord's {len(counts)} models in an hour of that talk: {total}.")
    publish("phrases", "\n\n".join(parts))


if __name__ == "__main__":
    main()
