"""Fill in a part of the grid."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import groupby, product
from pathlib import Path

from fewsound.audio import clip_name
from fewsound.data import LabelledClip
from fewsound.data.corpora import CORPORA, read_corpus
from fewsound.errors import require_extra
from fewsound.files import PathLike
from fewsound.reproduction.grid import Selection
from fewsound.reproduction.results import Result, ResultsFolder
from fewsound.training.settings import Settings

TEST_EPISODES = 10_000
_SHARED_SETTINGS = (
    "epochs",
    "learning_rate",
    "weight_decay",
    "temperature",
    "random_mlp",
    "normalise_variance",
)

log = logging.getLogger(__name__)


def reproduce(
    output: PathLike,
    *,
    backbone: str = "ecapa",
    data: PathLike | None = None,
    selection: Selection | None = None,
    seeds: Sequence[int] = (0,),
    episodes: int = TEST_EPISODES,
    settings: Settings | None = None,
) -> list[Result]:
    """Do the selected runs that `output` lacks, and return every result that it holds.

    `data` is a folder with local copies of the corpora. Without it they are downloaded.
    """
    runs, settings = (selection or Selection()).runs(), settings or Settings()
    require_extra("train", "torch", "transformers", "matplotlib")
    from fewsound.backbones.loading import load_backbone
    from fewsound.reproduction.experiment import Experiment

    folder, network = ResultsFolder(Path(output)), load_backbone(backbone, settings.normalise_variance)
    shared = {name: value for name, value in asdict(settings).items() if name in _SHARED_SETTINGS}
    folder.require_same("settings", {"backbone": backbone, "episodes": episodes, **shared})
    if any(run.backbone == "adapted" for run in runs):
        rate = settings.backbone_learning_rate or network.learning_rate
        folder.require_same("adapting", {"backbone_learning_rate": rate})
    corpora = {name: read_corpus(CORPORA[name], data) for name in sorted({run.dataset for run in runs})}
    for name, corpus in corpora.items():
        folder.require_same(name, {f"{name}_clips": len(corpus), f"{name}_fingerprint": _fingerprint(corpus)})
    left = [(seed, run) for seed, run in product(seeds, runs) if not folder.has(run, seed)]
    log.info("%d of %d runs are left to do", len(left), len(seeds) * len(runs))
    for (seed, dataset), group in groupby(left, lambda each: (each[0], each[1].dataset)):
        experiment = Experiment(corpora[dataset], network, replace(settings, seed=seed), episodes)
        for _, run in group:
            with folder.claim(run, seed) as is_mine:
                if is_mine:
                    scores = experiment.scores(run)
                    folder.save(Result(run, seed, backbone, scores))
                    accuracies = ", ".join(
                        f"{name} {score.one_shot.mean:.3f}" for name, score in scores.items()
                    )
                    log.info("%s, seed %d: %s", run, seed, accuracies)
    return folder.results()


def _fingerprint(corpus: Sequence[LabelledClip]) -> str:
    names = "\n".join(f"{clip.label}/{Path(clip_name(clip.clip)).name}" for clip in corpus)
    return hashlib.sha256(names.encode(errors="surrogateescape")).hexdigest()[:12]
