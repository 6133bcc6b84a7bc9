"""Animals, machines, voices and office sounds, beside BirdNET; "none of these"; and a fault detector."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
import peers
from accuracy import KEPT, scored
from common import DATA, parse_arguments, publish, table

from fewsound.data import in_split, read_labelled
from fewsound.data.episodes import draw_episodes
from fewsound.errors import DataError
from fewsound.evaluation.accuracy import classifier_accuracy
from fewsound.evaluation.labelled import EmbeddedSet
from fewsound.evaluation.open_set import auroc

SETS = ("birds", "rainforest", "propellers", "emotions", "speakers", "office")
CLIPS_EACH, EPISODES = 24, 4000


@cache
def clips_of(name):
    """Up to 24 clips a class. `acted`'s speakers are kept apart by emotion, and its emotions by speaker."""
    clips = in_split(read_labelled(DATA / ("acted" if name in ("emotions", "speakers") else name)), "test")
    if name == "speakers":
        clips = [replace(clip, label=clip.group, group=clip.label) for clip in clips]
    by_label = defaultdict(list)
    for at in np.random.default_rng(1).permutation(len(clips)):
        by_label[clips[at].label].append(clips[at])
    return [clip for own in by_label.values() for clip in own[:CLIPS_EACH]]


@cache
def embedded(name, encoder="default"):
    return EmbeddedSet.of(clips_of(name), encoder)


def birdnet_accuracy(name, shots):
    if not (path := KEPT / f"birdnet-{name}.npy").exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        np.save(path, peers.birdnet_vectors([clip.clip for clip in clips_of(name)]))
    episodes = draw_episodes([clip.label for clip in clips_of(name)], ways=5, shots=shots, count=EPISODES)
    return classifier_accuracy(np.load(path), episodes, ()).mean


def pair(measure):
    try:
        return " / ".join(f"{measure(shots):.3f}" for shots in (1, 5))
    except DataError:  # the set has no groups, or too few
        return ""


def accuracy_table(encoders):
    def ours(encoder, apart=False):
        return lambda name, k: embedded(name, encoder).accuracy(5, k, EPISODES, groups_apart=apart).mean

    measures = {f"`{encoder}`": ours(encoder) for encoder in encoders}
    measures["`default`, groups kept apart"] = ours("default", apart=True)
    measures |= {"BirdNET 2.4": birdnet_accuracy} if peers.HAS_BIRDNET else {}
    rows = [
        [title, *(pair(lambda k, name=name, measure=measure: measure(name, k)) for name in SETS)]
        for title, measure in measures.items()
    ]
    return table(["5-way, 1-shot / 5-shot", *SETS], rows)


def rejection_table():
    rows = []
    for name in SETS:
        data = embedded(name)
        for ways, shots in ((min(5, len(set(data.labels)) - 1), 5), (1, 5)):
            found = data.open_set(ways, shots, 300)
            means = (found.kept.mean, found.rejected.mean, found.auroc.mean)
            rows.append([name, ways, *means, found.calibration_error])
    return table(["5 clips each", "Classes", "Kept", "Rejected", "AUROC", "Calibration error"], rows)


def fault_table():
    """Fifteen clips of normal flights are the only class."""
    data, found, random = embedded("propellers"), defaultdict(list), np.random.default_rng(0)
    labels = np.array(data.labels)
    faults = sorted(set(labels) - {"normal"})
    for _ in range(200):
        support, rest = np.split(random.permutation(np.flatnonzero(labels == "normal")), [15])
        for strictness in (0, 0.1):
            odds = scored(data, support, np.zeros(15, int), strictness=strictness).closest_odds
            refused = [(odds[labels == fault] < 0).mean() for fault in faults]
            area = auroc(odds[rest], odds[labels != "normal"])
            found[str(strictness)].append([(odds[rest] >= 0).mean(), *refused, area])
    header = ["Strictness", "Normal kept", *(f"Refused: {fault}" for fault in faults), "AUROC"]
    return table(header, [[title, *np.mean(rows, axis=0).tolist()] for title, rows in found.items()])


if __name__ == "__main__":
    arguments = parse_arguments(__doc__, seeds=1)
    publish("sounds", accuracy_table(arguments.encoders))
    publish("sounds-rejection", rejection_table())
    publish("faults", fault_table())
