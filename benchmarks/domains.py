"""What `train` with no options gains over `default`, on new species and new speakers."""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import DATA, ROOT, publish, table

from fewsound.data import in_split, read_labelled
from fewsound.evaluation.labelled import EmbeddedSet
from fewsound.training import train
from fewsound.training.clips import take_per_class

PAGE = ROOT / "docs" / "research.md"
CLIPS_EACH, EPISODES, TRIALS = 40, 4000, 200
SPLIT_OF_TENTH = ["train"] * 5 + ["validation"] * 2 + ["test"] * 3


def bird_notes():
    """Each mark, grouped by its recording. A species' song and its call are two classes in one split."""
    clips = read_labelled(DATA / "field" / "wild_birds")
    species = sorted({clip.label.partition("_")[0] for clip in clips})
    order = np.random.default_rng(0).permutation(len(species))
    split_of = {species[at]: SPLIT_OF_TENTH[place % 10] for place, at in enumerate(order)}
    return [
        replace(
            clip, group=clip.clip.name.rpartition(" at ")[0], split=split_of[clip.label.partition("_")[0]]
        )
        for clip in clips
    ]


def speakers(name):
    """Labelled by speaker, and grouped by emotion or by digit."""
    return [replace(clip, label=clip.group, group=clip.label) for clip in read_labelled(DATA / name)]


def testable(clips, shots):
    """The classes that still have `shots` clips when their largest group is the query's."""
    clips, groups = take_per_class(clips, CLIPS_EACH, seed=0), defaultdict(list)
    for clip in clips:
        groups[clip.label].append(clip.group)
    spare = {label: len(own) - max(map(own.count, own)) for label, own in groups.items()}
    return [clip for clip in clips if spare[clip.label] >= shots]


def measured(clips, encoder):
    one, five = (EmbeddedSet.of(testable(clips, shots), encoder) for shots in (1, 5))
    # Fifteen examples can use up ten digits or seven emotions, and leave no group to query.
    found = five.open_set(3, 5, TRIALS, groups_apart=len(set(five.groups)) > 3 * 5)
    return [
        f"{len(set(one.labels))} / {len(set(five.labels))}",
        str(one.accuracy(5, 1, EPISODES, groups_apart=True)),
        five.accuracy(5, 5, EPISODES, groups_apart=True).mean,
        *(each.mean for each in (found.kept, found.rejected, found.auroc)),
    ]


def domains(split):
    """What is trained on, and the sets of new classes that are measured."""
    notes = bird_notes()
    yield "wild_birds", notes, {f"wild_birds, {split} species": in_split(notes, split)}
    if split == "test":
        new = {f"{name}, speakers": speakers(name) for name in ("acted", "spoken_digits")}
    else:
        new = {"arabic_commands, speakers": in_split(speakers("arabic_commands"), split)}
    yield "speech", in_split(read_labelled(DATA / "speech"), "train"), new


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables in docs/research.md")
    runs, rows = [], []
    for name, clips, new in domains(parser.parse_args().split):
        with tempfile.TemporaryDirectory() as place:
            began = time.process_time(), time.perf_counter()
            trained = train(clips, Path(place) / name)
            cpu_s, wall_s = time.process_time() - began[0], time.perf_counter() - began[1]
            print(f"{name}: {wall_s:.0f} s by the clock; empty FEWSOUND_CACHE for a first run's time")
            used = sum(clip.split != "test" for clip in clips)
            runs.append([name, used, trained.preset_accuracy, trained.validation_accuracy, round(cpu_s)])
            for title, own in new.items():
                rows.append([title, "`default`", *measured(own, "default")])
                rows.append(["", f"trained on {name}", *measured(own, trained.folder)])
    header = ["New classes", "Encoder", "Classes", "1-shot", "5-shot", "Kept", "Rejected", "AUROC"]
    publish("domains", table(header, rows), PAGE)
    header = ["Trained on", "Clips", "Validation, `default`", "Validation, trained", "CPU seconds"]
    publish("domain-runs", table(header, runs), PAGE)
