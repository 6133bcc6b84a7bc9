"""Accuracy on test classes, peers included: python benchmarks/accuracy.py [SECTION...] [--publish]"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import peers
from common import DATA, publish, table

from fewsound import Classifier, embed
from fewsound.arrays import Floats, Ints
from fewsound.audio import Sound, read
from fewsound.data import LabelledClip, in_split, read_labelled
from fewsound.data.episodes import Episodes, draw_episodes
from fewsound.encoders.embedding import noise_vectors
from fewsound.encoders.generated import noise
from fewsound.encoders.loading import load_encoder
from fewsound.encoders.whisper.presets import PRESETS
from fewsound.evaluation.accuracy import classifier_accuracy
from fewsound.evaluation.labelled import EmbeddedSet
from fewsound.scoring.head import Scores, fit_head
from fewsound.storage import cache_folder
from fewsound.training.reference import distortions
from fewsound.training.reference.fitting import build_reference

SETS = ("esc50", "speech_commands", "arabic_commands", "spoken_digits")
KEYWORDS = ["yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"]
NOT_NEGATIVES = ["backward", "follow", "forward", "learn", "visual"]
KEPT = cache_folder() / "benchmarks"
PEER_EPISODES = 2000


@cache
def clips_of(name: str) -> list[LabelledClip]:
    return in_split(read_labelled(DATA / name), "test")


@cache
def embedded(name: str, encoder: str = "default", label_column: str | None = None) -> EmbeddedSet:
    return EmbeddedSet.of(DATA / name, encoder, split="test", label_column=label_column)


def default_fitted_on(words: str) -> Path:
    """`default`, with a reference whose only words are those of one set."""
    path = KEPT / f"{words}-{load_encoder('default').identity}.npz"
    if not path.exists():
        build_reference(PRESETS["default"], [DATA / words], [DATA / "esc50"], path, [DATA / "speech"])
    return path


def kept(name: str, work: Callable[[Sequence[Path]], Floats]) -> Floats:
    """A peer's slow result on a set's test clips, worked out once."""
    path = KEPT / f"{work.__name__}-{name}.npy"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        np.save(path, work([clip.clip for clip in clips_of(name)]))
    return np.load(path)


def draws(data: EmbeddedSet, sizes: Sequence[int], trials: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Support clips, their classes, and each clip's class: -1 if untaught, -2 if it is support."""
    labels, random = np.array(data.labels), np.random.default_rng(0)
    names, counts = np.unique(labels, return_counts=True)
    for _ in range(trials):
        truth, support = np.full(len(labels), -1), []
        for index, name in enumerate(random.permutation(names[counts > max(sizes)])[: len(sizes)]):
            truth[labels == name] = index
            support += list(random.permutation(np.flatnonzero(labels == name))[: sizes[index]])
        class_of, truth[support] = truth[support], -2
        yield np.array(support), class_of, truth


def scored(data: EmbeddedSet, support: Ints, class_of: Ints, **background: object) -> Scores:
    head = fit_head(
        data.vectors[support], class_of, data.encoder.views, noise_vectors(data.encoder), **background
    )
    return head.score(data.vectors)


def few_shot() -> str:
    rows = []
    for encoder in PRESETS:
        sets = [*(embedded(name, encoder) for name in SETS), embedded("spoken_digits", encoder, "group")]
        rows.append(
            [f"`{encoder}`", *(" / ".join(f"{d.accuracy(5, k).mean:.3f}" for k in (1, 5)) for d in sets)]
        )
    for title, present, work, accuracy in (
        ("local-wake", peers.HAS_LOCAL_WAKE, peers.local_wake_distances, peers.nearest_example_accuracy),
        (
            "audiosetfit, whisper-base",
            peers.HAS_AUDIOSETFIT,
            peers.audiosetfit_vectors,
            peers.logistic_accuracy,
        ),
    ):
        cells = []
        for name in SETS[:2] * present:
            drawn = [
                draw_episodes(embedded(name).labels, ways=5, shots=k, count=PEER_EPISODES) for k in (1, 5)
            ]
            cells.append(" / ".join(f"{accuracy(kept(name, work), episodes):.3f}" for episodes in drawn))
        rows.append([title, *cells, *["not run"] * (5 - len(cells))])
    return table(["5-way, 1-shot / 5-shot", *SETS, "speakers of spoken_digits"], rows)


def unseen_language() -> str:
    data = EmbeddedSet.of(
        DATA / "arabic_commands", default_fitted_on("speech_commands"), split="validation,test"
    )
    rows = [
        [
            "Arabic, reference without Arabic",
            *(data.accuracy(20, 5, 1000, 0, apart) for apart in (False, True)),
        ]
    ]
    return table(["20 words, 5 clips each", "Accuracy", "Speakers kept apart"], rows)


def harder() -> str:
    random = np.random.default_rng(0)
    changes = {
        "Queries in pink noise, 10 dB": lambda x: distortions.add_noise(x, noise(random, len(x), 1), 10),
        "Queries in a room, 0.6 s decay": lambda x: distortions.reverberate(x, random, 0.6, 0),
        "Queries at 8 kHz": distortions.through_telephone,
    }
    columns = []
    for name in SETS[:3]:
        data, count = embedded(name), len(clips_of(name))
        found = {
            "Clean": [data.accuracy(5, k, 3000).mean for k in (1, 5)],
            "Groups kept apart": [data.accuracy(5, k, 3000, groups_apart=True).mean for k in (1, 5)],
            "All test classes at once": [data.accuracy(len(set(data.labels)), k, 3000).mean for k in (1, 5)],
        }
        uneven = []
        for support, class_of, truth in draws(data, [1, 2, 5, 10, 15], 200):
            closest = scored(data, support, class_of).closest
            uneven += [(closest[truth == index] == index).mean() for index in range(5)]
        found["Classes of 1, 2, 5, 10 and 15 clips"] = [np.mean(uneven)]
        drawn = [draw_episodes(data.labels, ways=5, shots=k, count=3000) for k in (1, 5)]
        for title, change in changes.items():
            queries = embed(
                Sound(change(read(clip.clip).at_rate(16000).samples), 16000) for clip in clips_of(name)
            )
            both = np.vstack([data.vectors, queries])
            shifted = [Episodes(each.support, each.query + count) for each in drawn]
            found[title] = [classifier_accuracy(both, each, data.encoder.views).mean for each in shifted]
        columns.append(
            {title: " / ".join(f"{value:.3f}" for value in values) for title, values in found.items()}
        )
    return table(
        ["`default`, 1-shot / 5-shot", *SETS[:3]], [[t, *(c[t] for c in columns)] for t in columns[0]]
    )


def rejection() -> str:
    rows = []
    for name in SETS[:3]:
        for ways, shots in ((5, 5), (5, 1), (1, 5)):
            found = embedded(name).open_set(ways, shots, 500)
            rows.append(
                [
                    name,
                    ways,
                    shots,
                    found.kept.mean,
                    found.rejected.mean,
                    found.auroc.mean,
                    found.calibration_error,
                ]
            )
    return table(["Set", "Classes", "Clips each", "Kept", "Rejected", "AUROC", "Calibration error"], rows)


def false_accepts() -> str:
    rows = []
    for name in SETS[:2]:
        data, random = embedded(name), np.random.default_rng(1)
        for rate in (0.1, 0.05, 0.02):
            found = []
            for support, class_of, truth in draws(data, [5] * 3, 300):
                background, unseen = np.split(random.permutation(np.flatnonzero(truth == -1)), [60])
                scores = scored(
                    data, support, class_of, background=data.vectors[background], false_accept=rate
                )
                is_kept = scores.accepted & (scores.closest == truth)
                found.append([scores.accepted[unseen].mean(), is_kept[truth >= 0].mean()])
            rows.append([name, rate, *np.mean(found, axis=0).tolist()])
    return table(
        ["3 classes of 5 clips, 60 background clips", "Asked for", "Unseen negatives accepted", "Kept"], rows
    )


def keywords() -> str:
    data = EmbeddedSet.of(
        DATA / "speech_commands", default_fitted_on("arabic_commands"), exclude=NOT_NEGATIVES
    )
    found = data.open_set(KEYWORDS, 10)
    rows = [["`default`, reference without English", *found.accuracy_at.values(), found.auroc]]
    return table(["10 keywords, 10 clips each", "Accuracy at 5% false accepts", "At 1%", "AUROC"], rows)


def checking() -> str:
    rows, random = [], np.random.default_rng(2)
    for name in SETS[:3]:
        data, clips = embedded(name), [clip.clip for clip in clips_of(name)]
        for shots in (5, 10):
            found = []
            for support, class_of, truth in draws(data, [shots] * 5, 60):
                swapped, pair = class_of.copy(), random.permutation(5)[:2]
                swapped[pair * shots] = pair[::-1]
                clean, noisy = (
                    Classifier.fit(
                        [LabelledClip(clips[i], str(c)) for i, c in zip(support, labels, strict=True)]
                    ).check()
                    for labels in (class_of, swapped)
                )
                scores = scored(data, support, class_of)
                held_out = (scores.accepted & (scores.closest == truth))[truth >= 0].mean()
                flagged = {noisy.examples.index(each.example) for each in noisy.suspects if each.likely_label}
                wrongly = sum(bool(each.likely_label) for each in clean.suspects) / len(support)
                covers = clean.interval[0] <= held_out <= clean.interval[1]
                found.append(
                    [clean.accuracy, held_out, covers, len(flagged & set(pair * shots)) / 2, wrongly]
                )
            rows.append([name, shots, *np.mean(found, axis=0).tolist()])
    header = [
        "5 classes",
        "Clips each",
        "Estimate",
        "Held out",
        "Interval covers it",
        "Swaps found",
        "Clean clips flagged",
    ]
    return table(header, rows)


if __name__ == "__main__":
    wanted = [word for word in sys.argv[1:] if not word.startswith("--")]
    for section in (few_shot, unseen_language, harder, rejection, false_accepts, keywords, checking):
        if not wanted or section.__name__ in wanted:
            publish(section.__name__, section())
