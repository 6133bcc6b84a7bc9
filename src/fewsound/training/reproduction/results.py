"""The grid's finished runs, one file each, which several processes may save at once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fewsound.errors import DataError
from fewsound.evaluation.accuracy import Accuracy
from fewsound.storage import ResumableFolder
from fewsound.training.reproduction.grid import Cell, Run

OPTIMISATION = (
    "epochs",
    "learning_rate",
    "backbone_learning_rate",
    "weight_decay",
    "temperature",
    "random_mlp",
)
DECIMALS = 4
_SETUP_FILE = "runs/settings.json"

Setup = Mapping[str, object]
"""What results must share to stand in one table: the backbone, the settings and each corpus's fingerprint."""


@dataclass(frozen=True)
class Score:
    """One run under one transform, at the epoch that validated best. A merged row may lack a figure."""

    epoch: int | None
    validation_accuracy: float
    one_shot: Accuracy
    five_shot: Accuracy | None


@dataclass(frozen=True)
class Result:
    run: Run
    seed: int
    encoder: str
    scores: dict[str, Score]


class SavedRuns:
    def __init__(self, path: Path) -> None:
        self._folder = ResumableFolder(path)

    def setup(self) -> Setup:
        return self._folder.read_record(_SETUP_FILE)

    def require_same(self, setup: Setup) -> None:
        self._folder.require_same(self.setup(), setup)

    def has(self, run: Run, seed: int) -> bool:
        return (self._folder.path / _name(run, seed)).exists()

    @contextmanager
    def claim(self, run: Run, seed: int) -> Iterator[bool]:
        """Yield whether the run is this process's to do."""
        with self._folder.claim(_name(run, seed)) as is_mine:
            yield is_mine and not self.has(run, seed)

    def save(self, result: Result, setup: Setup) -> None:
        with self._folder.editing_record(_SETUP_FILE) as known:
            self._folder.require_same(known, setup)
            known.update(setup)
        with self._folder.editing_record(_name(result.run, result.seed)) as saved:
            if not saved:  # or another process was first
                saved.update(asdict(result))

    def results(self) -> list[Result]:
        found = []
        for path in sorted(self._folder.path.glob("runs/*-seed*.json")):
            try:
                found.append(_result(self._folder.read_record(f"runs/{path.name}")))
            except (AttributeError, KeyError, TypeError) as error:
                raise DataError(f"{path}: damaged; delete it, and it will be made again") from error
        return sorted(found, key=lambda result: result.seed)


def scores_in(cell: Cell, results: Sequence[Result]) -> list[Score]:
    """One for each seed that was run."""
    return [result.scores[cell.transform] for result in results if result.run == cell.run]


def _name(run: Run, seed: int) -> str:
    return f"runs/{run}-seed{seed}.json"


def _result(saved: dict[str, Any]) -> Result:
    """Rounded as in the CSV file, so that a folder and its CSV give the same tables."""

    def rounded(accuracy: dict[str, float]) -> Accuracy:
        return Accuracy(round(accuracy["mean"], DECIMALS), round(accuracy["interval"], DECIMALS))

    scores = {
        name: Score(
            score["epoch"],
            round(score["validation_accuracy"], DECIMALS),
            rounded(score["one_shot"]),
            score["five_shot"] and rounded(score["five_shot"]),
        )
        for name, score in saved["scores"].items()
    }
    return Result(Run(**saved["run"]), saved["seed"], saved["encoder"], scores)
