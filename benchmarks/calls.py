"""Calls in real recordings, learnt from five marks, beside spectrogram cross-correlation."""

import csv
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from common import DATA, parse_arguments, publish, table
from detection_peers import HAS_MAAD, LEAN, cross_correlation
from scenes import Tally, paired

from fewsound import Classifier, Event
from fewsound.audio import Sound, read, to_wav

SETS, MIN_IOU = ("bats", "finch", "meerkats", "piha", "wild_birds"), 0.3
CURVE = (1, 2, 3, 5, 10, 15)


@dataclass(frozen=True)
class Span:
    """A part of a recording, and its marks in its own time."""

    sound: Sound
    marks: list[Event]

    def between(self, start, end):
        first, last = (round(at * self.sound.rate) for at in (start, end))
        marks = [mark for mark in self.marks if start <= (mark.start + mark.end) / 2 < end]
        moved = [replace(m, start=max(m.start - start, 0), end=min(m.end, end) - start) for m in marks]
        return Span(Sound(self.sound.samples[first:last], self.sound.rate), moved)


def rows_of(name, file):
    with (DATA / "field" / name / file).open(encoding="utf-8") as opened:
        return list(csv.DictReader(opened))


@cache
def recordings(name):
    marks = defaultdict(list)
    for row in rows_of(name, "annotations.csv"):
        band = (float(row[bound]) if row[bound] else None for bound in ("low_hz", "high_hz"))
        marks[row["file_name"]].append(Event(float(row["start"]), float(row["end"]), row["label"], 1, *band))
    files = {row["file_name"] for row in rows_of(name, "tasks.csv")}
    return {
        file: Span(read(DATA / "field" / name / file), sorted(marks[file], key=lambda m: m.start))
        for file in files
    }


@cache
def tasks(name):
    """For each class, its spans to teach with and to search."""
    found = defaultdict(lambda: {"teach": [], "find": []})
    for row in rows_of(name, "tasks.csv"):
        whole = recordings(name)[row["file_name"]]
        own = Span(whole.sound, [mark for mark in whole.marks if mark.label == row["label"]])
        found[row["label"]][row["role"]].append(own.between(float(row["start"]), float(row["end"])))
    return [(each["teach"], each["find"]) for each in found.values()]


def fit(spans, fully_annotated=True):
    """As a user would: from recordings and a table of marks."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "marks.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file_name", "start", "end", "label", "low_hz", "high_hz"])
        for number, span in enumerate(spans):
            if span.marks:
                Path(folder, f"{number}.wav").write_bytes(to_wav(span.sound))
            for m in span.marks:
                writer.writerow(
                    [f"{number}.wav", f"{m.start:.6f}", f"{m.end:.6f}", m.label, m.low_hz, m.high_hz]
                )
        file.flush()
        return Classifier.fit(file.name, fully_annotated=fully_annotated)


def fit_on_clips(spans):
    clips = [span.between(mark.start, mark.end).sound for span in spans for mark in span.marks]
    return Classifier.fit({next(mark.label for span in spans for mark in span.marks): clips})


def tally(detect, spans):
    return sum((Tally.of(detect(span.sound), span.marks, MIN_IOU) for span in spans), Tally())


def detector(classifier):
    return lambda sound: classifier.detect(sound, min_confidence=0)


def means(title, by_set, measure):
    each = [float(np.mean(list(map(measure, by_set[name])))) for name in SETS]
    return [title, *(f"{value:.2f}" for value in each), f"{np.mean(each):.2f}"]


def run(learn):
    """Each set's tallies."""
    return {name: [tally(learn(teach), find) for teach, find in tasks(name)] for name in SETS}


def main_table():
    ours = run(lambda teach: detector(fit(teach)))
    rows = [means("fewsound", ours, Tally.f1)]
    if HAS_MAAD:
        rows.append(means("Cross-correlation by scikit-maad", peer := run(cross_correlation), Tally.f1))
        rows.append(means("The same, each threshold chosen in hindsight", peer, lambda t: t.hindsight_f1))
    for title, learn in (
        ("Cross-correlation in lean NumPy", lambda teach: cross_correlation(teach, LEAN)),
        ("fewsound, not told that the rest is unmarked", lambda teach: detector(fit(teach, False))),
        ("fewsound, from the five marks as tightly cut clips", lambda teach: detector(fit_on_clips(teach))),
    ):
        rows.append(means(title, run(learn), Tally.f1))
    pooled = {name: [sum(own, Tally())] for name, own in ours.items()}
    rows.append(means("fewsound's calibration error", pooled, Tally.calibration_error))
    return table(["Event F1", *SETS, "Mean"], rows)


def parted(spans, count):
    """The audio up to just after the `count`th mark, and the rest."""
    for at, span in enumerate(spans):
        if count <= len(span.marks):
            last, later = span.marks[count - 1], span.marks[count:]
            cut = max(last.end, (last.end + later[0].start) / 2) if later else span.sound.seconds
            rest = [span.between(cut, span.sound.seconds)] if later else []
            return [*spans[:at], span.between(0, cut)], [*rest, *spans[at + 1 :]]
        count -= len(span.marks)
    raise ValueError("too few marks")


def after_rejecting(teach, reviewed, count=5):
    classifier = fit(teach)
    wrong = [
        (event.confidence, span.between(event.start, event.end).sound)
        for span in reviewed
        for event, mark in paired(classifier.detect(span.sound), span.marks)
        if mark is None
    ]
    for _, sound in sorted(wrong, key=lambda each: -each[0])[:count]:
        classifier.add(None, sound)
    return classifier


def curve_table():
    """Every row searches what follows a task's fifteenth mark."""
    found = defaultdict(lambda: defaultdict(list))
    for name in SETS:
        for teach, find in tasks(name):
            known, rest = parted([*teach, *find], CURVE[-1])
            for count in CURVE:
                found[count][name].append(tally(detector(fit(parted(known, count)[0])), rest))
            found["5, and up to 5 false alarms rejected"][name].append(
                tally(detector(after_rejecting(*parted(known, 5))), rest)
            )
    return table(["Marks", *SETS, "Mean"], [means(title, each, Tally.f1) for title, each in found.items()])


def together():
    """All the finch's syllables in one classifier, taught on the first song and sought in the others."""
    first, *others = (span for _, span in sorted(recordings("finch").items()))
    labels = sorted({mark.label for teach, _ in tasks("finch") for span in teach for mark in span.marks})

    def only(span, kept):
        return Span(span.sound, [mark for mark in span.marks if mark.label in kept])

    joint = fit([only(first, labels)])
    events = {span.sound: list(joint.detect(span.sound)) for span in others}
    scores = [
        [
            tally(detect, [only(span, [label]) for span in others]).f1()
            for detect in (
                lambda sound, label=label: [e for e in events[sound] if e.label == label],
                detector(fit([only(first, [label])])),
            )
        ]
        for label in labels
    ]
    both, alone = np.mean(scores, axis=0)
    return (
        f"Taught on the finch's first song, its {len(labels)} syllables have a mean F1 of {both:.3f} in one\n"
        f"classifier, and {alone:.3f} one at a time."
    )


if __name__ == "__main__":
    parse_arguments(__doc__, seeds=1)
    publish("calls", main_table())
    publish("calls-curve", f"{curve_table()}\n\n{together()}")
