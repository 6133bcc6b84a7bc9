"""Results as CSV. A row has a cell's figures and its setup, so the file can carry runs between machines."""

import csv
import io
import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple, fields
from itertools import product
from pathlib import Path

from fewsound.errors import DataError
from fewsound.evaluation.accuracy import Accuracy
from fewsound.storage import PathLike
from fewsound.tables import Row, TextFile, as_spreadsheet_text
from fewsound.training.reproduction.grid import Run, all_cells
from fewsound.training.reproduction.results import DECIMALS, OPTIMISATION, Result, SavedRuns, Score, Setup

_RUN = tuple(field.name for field in fields(Run))
_SETTINGS = ("episodes", *OPTIMISATION, "normalise_variance")
_FIGURES = ("table", *_RUN, "transform", "accuracy", "encoder", "seed", "interval", "validation_accuracy")
COLUMNS = (*_FIGURES, "five_shot_accuracy", "five_shot_interval", "best_epoch", "corpus", *_SETTINGS)

log = logging.getLogger(__name__)


def as_csv(results: Sequence[Result], setup: Setup, shots: int = 1) -> str:
    """At 5 shots, the file has only the columns up to the validation accuracy."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(columns := COLUMNS if shots == 1 else _FIGURES)
    for cell, result in product(all_cells(), results):
        if result.run == cell.run:
            score = result.scores[cell.transform]
            accuracy, interval = _texts(score.one_shot if shots == 1 else score.five_shot)
            row = [cell.table, *astuple(cell.run), cell.transform, accuracy]
            row += [as_spreadsheet_text(result.encoder), result.seed, interval]
            row += [f"{score.validation_accuracy:.{DECIMALS}f}", *_texts(score.five_shot), score.epoch]
            row += [setup.get(name) for name in (cell.run.dataset, *_SETTINGS)]
            writer.writerow(row[: len(columns)])
    return text.getvalue()


def merge_results(output: PathLike, files: Iterable[PathLike]) -> None:
    """Add the runs of these CSV files to the results folder. If any file is refused, none is added."""
    folder, columns = SavedRuns(Path(output).expanduser()), {name: [name] for name in COLUMNS}
    setup = dict(folder.setup())
    rows = [row for file in files for row in TextFile(Path(file).expanduser()).rows(columns, columns)]
    results = _read_results(rows, setup)
    new = [result for result in results if not folder.has(result.run, result.seed)]
    for result in new:
        folder.save(result, setup)
    log.info("merged %d runs, and kept the %d that were already here", len(new), len(results) - len(new))


def _read_results(rows: Sequence[Row], setup: dict[str, object]) -> list[Result]:
    """Adds the rows' setup to `setup`. Of two rows for one cell and seed, the first counts."""
    transforms = defaultdict(set)
    for cell in all_cells():
        transforms[cell.run].add(cell.transform)
    runs = {tuple(map(str, astuple(run))): run for run in transforms}
    scores: dict[tuple[Run, int], dict[str, Score]] = defaultdict(dict)
    for row in rows:
        run = runs.get(tuple(row.cells[name] for name in _RUN))
        if run is None or row.cells["transform"] not in transforms[run]:
            raise row.error("the grid has no such cell")
        for name, value in _setup(row).items():
            if (known := setup.setdefault(name, value)) != value:
                raise row.error(f"it has {name.replace('_', ' ')} {value}, and the other results {known}")
        scores[run, _whole(row, "seed")].setdefault(row.cells["transform"], _score(row))
    for (run, seed), found in scores.items():
        if missing := transforms[run] - found.keys():
            raise DataError(f"{run}, seed {seed} has no row for the transform {min(missing)}")
    return [Result(run, seed, str(setup["backbone"]), found) for (run, seed), found in scores.items()]


def _setup(row: Row) -> Setup:
    setup: dict[str, object] = {"backbone": row.cells["encoder"], row.cells["dataset"]: row.cells["corpus"]}
    for name in filter(row.cells.get, _SETTINGS):
        try:
            setup[name] = json.loads(row.cells[name].lower())
        except ValueError:
            raise row.error(f"{name} must be a number, true or false, not '{row.cells[name]}'") from None
    return setup


def _score(row: Row) -> Score:
    def accuracy(prefix: str) -> Accuracy:
        return Accuracy(_share(row, f"{prefix}accuracy"), _share(row, f"{prefix}interval"))

    return Score(
        _whole(row, "best_epoch") if row.cells["best_epoch"] else None,
        _share(row, "validation_accuracy"),
        accuracy(""),
        accuracy("five_shot_") if row.cells["five_shot_accuracy"] else None,
    )


def _whole(row: Row, column: str) -> int:
    if not row.cells[column].isdecimal():
        raise row.error(f"{column} must be a whole number, not '{row.cells[column]}'")
    return int(row.cells[column])


def _share(row: Row, column: str) -> float:
    with suppress(ValueError):
        if 0 <= (value := float(row.cells[column])) <= 1:
            return value
    raise row.error(f"{column} must be a number from 0 to 1, not '{row.cells[column]}'")


def _texts(accuracy: Accuracy | None) -> list[str]:
    return [f"{figure:.{DECIMALS}f}" for figure in astuple(accuracy)] if accuracy else ["", ""]
