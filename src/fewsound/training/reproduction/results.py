"""The grid's finished runs, one file each, which several processes may save at once."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fewsound.errors import DataError
from fewsound.evaluation.accuracy import Accuracy
from fewsound.storage import ResumableFolder
from fewsound.training.reproduction.grid import Run

_FACTS = "runs/settings.json"


@dataclass(frozen=True)
class Score:
    """One run under one transform, at the epoch that validated best."""

    epoch: int
    validation_accuracy: float
    one_shot: Accuracy
    five_shot: Accuracy


@dataclass(frozen=True)
class Result:
    run: Run
    seed: int
    encoder: str
    scores: dict[str, Score]


class SavedRuns:
    def __init__(self, path: Path) -> None:
        self._folder = ResumableFolder(path)

    def require_same(self, facts: Mapping[str, object]) -> None:
        """Refuse facts that contradict those of the saved results."""
        self._folder.require_same(self._folder.read_record(_FACTS), facts)

    def has(self, run: Run, seed: int) -> bool:
        return (self._folder.path / _name(run, seed)).exists()

    @contextmanager
    def claim(self, run: Run, seed: int) -> Iterator[bool]:
        """Yield whether the run is this process's to do."""
        with self._folder.claim(_name(run, seed)) as is_mine:
            yield is_mine and not self.has(run, seed)

    def save(self, result: Result, facts: Mapping[str, object]) -> None:
        """`facts` are the settings that all the results must share, so that no table mixes experiments."""
        with self._folder.editing_record(_FACTS) as known:
            self._folder.require_same(known, facts)
            known.update(facts)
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
        return found


def _name(run: Run, seed: int) -> str:
    return f"runs/{run}-seed{seed}.json"


def _result(saved: dict[str, Any]) -> Result:
    scores = {
        name: Score(**score | {key: Accuracy(**score[key]) for key in ("one_shot", "five_shot")})
        for name, score in saved["scores"].items()
    }
    return Result(Run(**saved["run"]), saved["seed"], saved["encoder"], scores)
