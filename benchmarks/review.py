"""Do 20 verdicts in the studio's Review tab raise F1, also on audio that was not reviewed?"""

import argparse
from dataclasses import replace

import numpy as np
from common import publish, table
from scenes import RATE, Tally, make_scene

from fewsound import Classifier
from fewsound.audio import Sound
from fewsound.studio.review import Review

VERDICTS = 20
SETS = {"speech_commands": "words", "arabic_commands": "Arabic words", "esc50": "sounds"}


def halves(scene, snr_db):
    """Two (recording, sounds) pairs, parted in the pause after the middle sound."""
    samples, count = scene.mixed(snr_db), len(scene.placed) // 2
    cut = int((scene.placed[count - 1].end + 0.9) * RATE)
    later = [replace(s, start=s.start - cut / RATE, end=s.end - cut / RATE) for s in scene.placed[count:]]
    return (Sound(samples[:cut], RATE), scene.placed[:count]), (Sound(samples[cut:], RATE), later)


def f1(events, placed):
    return Tally.of(events, placed).f1()


def true_label(item, placed):
    """What a listener would say: the label of the sound that the event overlaps most, if any."""

    def overlap_s(sound):
        return min(item.end, sound.end) - max(item.start, sound.start)

    heard = max(placed, key=overlap_s)
    return heard.label if overlap_s(heard) > 0 else None


def review_scene(scene, snr_db, encoder):
    """The verdicts given, then F1 before and after: on the unreviewed half, and on the reviewed one."""
    (first, first_placed), (second, second_placed) = halves(scene, snr_db)
    classifier = Classifier.fit(scene.examples, encoder)
    review = Review("scene", first, classifier)
    review.search.join()

    def both_f1():
        return f1(list(classifier.detect(second)), second_placed), f1(review.events(classifier), first_placed)

    before, given = both_f1(), 0
    while given < VERDICTS and (waiting := [item for item in review.items(classifier) if not item.clip]):
        review.judge(classifier, waiting[0].start, waiting[0].end, true_label(waiting[0], first_placed))
        given += 1
    review.search_again(classifier)
    review.search.join()
    after = both_f1()
    return given, before[0], after[0], before[1], after[1]


def row(title, results):
    given, before, after, own_before, own_after = np.array(results).T
    gains = after - before
    error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else np.nan
    return (
        title,
        f"{given.mean():.0f}",
        f"{before.mean():.3f} → {after.mean():.3f}",
        f"{gains.mean():+.3f} ± {error:.3f}",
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
        results[title] = [review_scene(scene, arguments.snr_db, arguments.encoder) for scene in made]
    results["all"] = [result for each in results.values() for result in each]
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
        "and its F1 counts the verdicts themselves."
    )
    publish("review", f"{method}\n\n{table(header, [row(*each) for each in results.items()])}")


if __name__ == "__main__":
    main()
