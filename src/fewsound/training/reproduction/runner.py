"""Fill in a part of the grid, and write out what a results folder holds."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewsound.errors import DataError, require_extra
from fewsound.storage import PathLike, ResumableFolder
from fewsound.training.corpora import CORPORA, fingerprint, read_corpus
from fewsound.training.reproduction.grid import BASELINES, Run, Selection
from fewsound.training.reproduction.report import as_markdown
from fewsound.training.reproduction.results import OPTIMISATION, Result, SavedRuns
from fewsound.training.reproduction.results_csv import as_csv
from fewsound.training.settings import Settings

if TYPE_CHECKING:
    from fewsound.training.reproduction.experiment import Job, Worker

TEST_EPISODES = 10_000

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
) -> None:
    """Do the selected runs that `output` lacks.

    `data` is a folder with local copies of the corpora; without it they are downloaded.
    `map_elsewhere` is a `map` that runs its jobs in other processes, such as a cluster's.
    """
    runs, settings = (selection or Selection()).runs(), settings or Settings()
    for seed in seeds:
        replace(settings, seed=seed)  # refuses a bad seed now, and not after the others' runs
    require_extra("train", "torch", "transformers", "matplotlib")
    from fewsound.backbones.loading import load_backbone
    from fewsound.training.reproduction.experiment import Worker

    own_rate = load_backbone(backbone, settings.normalise_variance).learning_rate
    values = asdict(replace(settings, backbone_learning_rate=settings.backbone_learning_rate or own_rate))
    # Only what these runs use, so that they can join a folder whose other runs used more.
    shared = {name: values[name] for name in (*optimisation_used(runs), "normalise_variance")}
    corpora = {name: fingerprint(read_corpus(CORPORA[name], data)) for name in {run.dataset for run in runs}}
    setup = {"backbone": backbone, "episodes": episodes} | shared | corpora
    folder = SavedRuns(Path(output).expanduser())
    folder.require_same(setup)
    jobs = list(product(dict.fromkeys(seeds), runs))
    left = [(seed, run) for seed, run in jobs if not folder.has(run, seed)]
    log.info("%d of %d runs are left to do", len(left), len(jobs))
    worker = Worker(
        backbone, None if data is None else Path(data).expanduser().resolve(), settings, episodes, corpora
    )
    for result in map_elsewhere(worker, left) if map_elsewhere else _run_here(worker, left, folder):
        folder.save(result, setup)
        accuracies = ", ".join(f"{name} {score.one_shot.mean:.3f}" for name, score in result.scores.items())
        log.info("%s, seed %d: %s", result.run, result.seed, accuracies)


def optimisation_used(runs: Iterable[Run]) -> list[str]:
    """The fields in `OPTIMISATION` that have an effect on at least one of these runs."""
    require_extra("train", "torch")
    from fewsound.training.methods import unused_settings

    unused = [unused_settings(run.settings(Settings())) for run in runs if run.method not in BASELINES]
    return [name for name in OPTIMISATION if any(name not in each for each in unused)]


def write_report(output: PathLike) -> list[Path]:
    """Write the CSV files, tables and plots of whatever the results folder holds. Returns their paths."""
    require_extra("train", "matplotlib")
    from fewsound.training.reproduction.plots import as_plots

    saved = SavedRuns(folder := Path(output).expanduser())
    if not (results := saved.results()):
        raise DataError(f"{folder}: no run has finished here yet")
    files = {
        "results.csv": as_csv(results, saved.setup()).encode(),
        "results-5-shot.csv": as_csv(results, saved.setup(), shots=5).encode(),
        "tables.md": as_markdown(results).encode(),
        **as_plots(results),
    }
    return [ResumableFolder(folder).write_or_add(name, content) for name, content in files.items()]


def _run_here(worker: "Worker", jobs: Iterable["Job"], folder: SavedRuns) -> Iterator[Result]:
    """Skips what another process has claimed. A claim lasts until the caller has saved the result."""
    for seed, run in jobs:
        with folder.claim(run, seed) as is_mine:
            if is_mine:
                yield worker((seed, run))
