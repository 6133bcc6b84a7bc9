"""Fill in a part of the grid."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewsound.errors import require_extra
from fewsound.storage import PathLike
from fewsound.training.corpora import CORPORA, fingerprint, read_corpus
from fewsound.training.reproduction.grid import Selection
from fewsound.training.reproduction.report import write_report
from fewsound.training.reproduction.results import Result, SavedRuns
from fewsound.training.settings import Settings

if TYPE_CHECKING:
    from fewsound.training.reproduction.experiment import Job, Worker

TEST_EPISODES = 10_000
_SHARED = ("epochs", "learning_rate", "weight_decay", "temperature", "random_mlp", "normalise_variance")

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
    map_elsewhere: Callable[[Any, Any], Iterable[Result]] | None = None,
) -> list[Result]:
    """Do the selected runs that `output` lacks, and return every result that it holds.

    `data` is a folder with local copies of the corpora; without it they are downloaded.
    `map_elsewhere` is a `map` that runs its jobs in other processes, such as a cluster's.
    """
    runs, settings = (selection or Selection()).runs(), settings or Settings()
    require_extra("train", "torch", "transformers", "matplotlib")
    from fewsound.backbones.loading import load_backbone
    from fewsound.training.reproduction.experiment import Worker

    own_rate = load_backbone(backbone, settings.normalise_variance).learning_rate
    corpora = {name: fingerprint(read_corpus(CORPORA[name], data)) for name in {run.dataset for run in runs}}
    facts = {"backbone": backbone, "episodes": episodes} | {name: getattr(settings, name) for name in _SHARED}
    if any(run.backbone == "adapted" for run in runs):
        facts["backbone_learning_rate"] = settings.backbone_learning_rate or own_rate
    folder = SavedRuns(Path(output))
    folder.require_same(facts | corpora)
    jobs = list(product(dict.fromkeys(seeds), runs))
    left = [(seed, run) for seed, run in jobs if not folder.has(run, seed)]
    log.info("%d of %d runs are left to do", len(left), len(jobs))
    if left and folder.results():
        write_report(output)  # a table without a receipt can be told from an edited one only before new runs
    worker = Worker(
        backbone, None if data is None else Path(data).expanduser().resolve(), settings, episodes, corpora
    )
    for result in map_elsewhere(worker, left) if map_elsewhere else _run_here(worker, left, folder):
        folder.save(result, facts | corpora)
        accuracies = ", ".join(f"{name} {score.one_shot.mean:.3f}" for name, score in result.scores.items())
        log.info("%s, seed %d: %s", result.run, result.seed, accuracies)
    return folder.results()


def _run_here(worker: "Worker", jobs: Iterable["Job"], folder: SavedRuns) -> Iterator[Result]:
    """Skips what another process has claimed. A claim lasts until the caller has saved the result."""
    for seed, run in jobs:
        with folder.claim(run, seed) as is_mine:
            if is_mine:
                yield worker((seed, run))
