"""The results folder: one file for each finished run, which several processes may fill at once."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fewsound.errors import DataError
from fewsound.evaluation.accuracy import Accuracy
from fewsound.reproduction.grid import Run
from fewsound.storage import atomic_write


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


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._facts = path, path / "runs" / "settings.json"

    def require_same(self, facts: Mapping[str, object]) -> dict[str, object]:
        """Refuse facts that contradict those of the saved results. Returns both together."""
        known = _read(self._facts) if self._facts.exists() else {}
        for key, value in facts.items():
            if known.setdefault(key, value) != value:
                raise DataError(
                    f"{self.path} holds results with {key.replace('_', ' ')} {known[key]}, not {value}: "
                    "choose another output folder"
                )
        return known

    def has(self, run: Run, seed: int) -> bool:
        return self._file(run, seed).exists()

    @contextmanager
    def claim(self, run: Run, seed: int) -> Iterator[bool]:
        """Yield whether the run is this process's to do. The claim of a killed process ends with it."""
        lock = FileLock(self._file(run, seed).with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield not self.has(run, seed)
        finally:
            lock.release()

    def save(self, result: Result, facts: Mapping[str, object]) -> None:
        """`facts` are the settings that all the results must share, so that no table mixes experiments."""
        with FileLock(self._facts.with_suffix(".lock")):
            _write(self._facts, self.require_same(facts))
        _write(self._file(result.run, result.seed), asdict(result))

    def results(self) -> list[Result]:
        return [_result(_read(path)) for path in sorted((self.path / "runs").glob("*-seed*.json"))]

    def _file(self, run: Run, seed: int) -> Path:
        return self.path / "runs" / f"{run}-seed{seed}.json"


def _result(saved: dict[str, Any]) -> Result:
    scores = {
        name: Score(**score | {key: Accuracy(**score[key]) for key in ("one_shot", "five_shot")})
        for name, score in saved["scores"].items()
    }
    return Result(Run(**saved["run"]), saved["seed"], saved["encoder"], scores)


def _write(path: Path, content: Mapping[str, object]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(content, indent=1).encode())


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise DataError(f"{path}: damaged; delete it, and it will be made again") from error
