"""Do verdicts in the studio's Review tab raise F1, also on audio that was not reviewed?"""

import argparse
from dataclasses import replace

import numpy as np
from calls import MIN_IOU, tasks
from common import publish, table
from scenes import RATE, Tally, make_scene

from fewsound import Classifier
from fewsound.audio import Sound
from fewsound.studio.recording import Box, Decoded
from fewsound.studio.review import Review
from fewsound.studio.snapshot import Snapshot

VERDICTS = 20
FIELD_SETS, LEAST_MARKS = ("bats", "finch", "meerkats", "piha"), 8
SETS = {"speech_commands": "words", "arabic_commands": "Arabic words", "esc50": "sounds"}


def halves(scene, snr_db):
    """Two (recording, sounds) pairs, parted in the pause after the middle sound."""
    samples, count = scene.mixed(snr_db), len(scene.placed) // 2
    cut = int((scene.placed[count - 1].end + 0.9) * RATE)
    later = [replace(s, start=s.start - cut / RATE, end=s.end - cut / RATE) for s in scene.placed[count:]]
    return (Sound(samples[:cut], RATE), scene.placed[:count]), (Sound(samples[cut:], RATE), later)


def true_label(item, placed, min_iou):
    """What a listener would say: the label of the sound that the event overlaps most, if enough."""

    def overlap_s(sound):
        return min(item.end, sound.end) - max(item.start, sound.start)

    heard = max(placed, key=overlap_s)
    union_s = max(item.end, heard.end) - min(item.start, heard.start)
    return heard.label if overlap_s(heard) > min_iou * union_s else None


def reviewed(classifier, first_half, second_half, box=None, min_iou=0):
    """The verdicts given, then F1 before and after: on the unreviewed half, and on the reviewed one."""
    (first, first_placed), (second, second_placed) = first_half, second_half
    draft = Snapshot(classifier)
    review = Review("scene", Decoded(first), draft.draft())
    if box:
        review.verdicts(draft).confirm(Box(box.start, box.end, box.low_hz, box.high_hz), box.label, None)

    def both_f1():
        review.follow(draft.draft()).join()
        found = (list(classifier.detect(second)), second_placed), (review.events(draft), first_placed)
        return [Tally.of(events, placed, min_iou).f1() for events, placed in found]

    before, given = both_f1(), 0
    while given < VERDICTS and (waiting := [item for item in review.items(draft) if not item.id]):
        item = min(waiting, key=lambda item: abs(item.confidence - 0.5))
        if label := true_label(item, first_placed, min_iou):
            review.verdicts(draft).confirm(item, label, item.class_id)
        else:
            review.verdicts(draft).reject(item, item.class_id, review.search.events)
        given += 1
    after = both_f1()
    return given, before[0], after[0], before[1], after[1]


def from_one_box(name, encoder):
    """Each class's stretch with the most marks, parted between its middle two. The first is the box."""
    for _, spans in tasks(name):
        span = max(spans, key=lambda span: len(span.marks))
        if len(marks := span.marks) >= LEAST_MARKS:
            cut = (marks[len(marks) // 2 - 1].end + marks[len(marks) // 2].start) / 2
            parts = span.between(0, cut), span.between(cut, span.sound.seconds)
            both = [(part.sound, part.marks) for part in parts]
            yield reviewed(Classifier(encoder), *both, parts[0].marks[0], MIN_IOU)


def row(title, results):
    given, before, after, own_before, own_after = np.array(results).T
    gains = after - before
    error = f" ± {gains.std(ddof=1) / np.sqrt(len(gains)):.3f}" if len(gains) > 1 else ""
    return (
        title,
        f"{given.mean():.0f}",
        f"{before.mean():.3f} → {after.mean():.3f}",
        f"{gains.mean():+.3f}{error}",
        f"{(gains > 0).sum()} of {len(gains)}",
        f"{own_before.mean():.3f} → {own_after.mean():.3f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="default")
    parser.add_argument("--split", default="test")
    parser.add_argument("--scenes", type=int, default=4, help="for each set")
    parser.add_argument("--snr-db", type=float, default=10)
    parser.add_argument("--publish", action="store_true", help="write the table into docs/figures.md")
    arguments = parser.parse_args()
    results = {}
    for name, title in SETS.items():
        made = (make_scene(name, arguments.split, seed, each=14) for seed in range(arguments.scenes))
        results[title] = [
            reviewed(Classifier.fit(scene.examples, arguments.encoder), *halves(scene, arguments.snr_db))
            for scene in made
        ]
    results["all"] = [result for each in results.values() for result in each]
    boxed = {f"{name}, from one box": list(from_one_box(name, arguments.encoder)) for name in FIELD_SETS}
    results |= boxed | {"all from one box": [result for each in boxed.values() for result in each]}
    header = [
        "Scenes",
        "Verdicts",
        "F1, unreviewed half",
        "Gain ± s.e.",
        "Scenes that gain",
        "F1, reviewed half",
    ]
    method = (
        f"`{arguments.encoder}`, {arguments.split} classes with 5 clips each, among as many other sounds,\n"
        f"in the noise of the scenes above, at {arguments.snr_db:g} dB SNR.\n"
        f"Up to {VERDICTS} events in the first half of\n"
        "each scene get their true label, the least certain first. The second half has other clips of the\n"
        "classes; its noise and other sounds come from the same pool. The reviewed half is searched again,\n"
        "and its F1 counts the verdicts themselves. The field recordings start with no clips: the first\n"
        f"mark is drawn as a box, and an event must overlap a mark by an IoU over {MIN_IOU}."
    )
    publish("review", f"{method}\n\n{table(header, [row(*each) for each in results.items()])}")


if __name__ == "__main__":
    main()
