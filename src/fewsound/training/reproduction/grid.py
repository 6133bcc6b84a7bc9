"""The thesis's cells, and the training runs behind them."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import product

from fewsound.errors import DataError
from fewsound.training.corpora import CORPORA
from fewsound.training.settings import Settings
from fewsound.training.transforms import TRANSFORMS

WAYS = 5
SEMITONES = 15.0
MODES = ("fixed", "adapted")
BASELINES = ("untrained", "standardised")
FUTURE_METHODS = ("matching", "episodic-sslo", "episodic-tslo", "episodic-sshlo")
_REPEATS = {"5.10": ("5.5", "5.6", "5.7"), "5.11": ("5.8", "5.9")}  # their adapted columns


@dataclass(frozen=True, order=True)
class Run:
    """One training, scored under every transform. `backbone` is fixed or adapted."""

    dataset: str
    samples_per_class: int
    batch_size: int
    backbone: str
    method: str

    def __str__(self) -> str:
        size = f"{self.samples_per_class}clips-batch{self.batch_size}"
        return f"{self.dataset}-{size}-{self.backbone}-{self.method}"

    def settings(self, shared: Settings) -> Settings:
        return replace(
            shared,
            method=self.method,
            adapt_backbone=self.backbone == "adapted",
            batch_size=self.batch_size,
            ways=WAYS,
            shots=None,
            semitones=SEMITONES,
        )


@dataclass(frozen=True)
class Cell:
    table: str
    run: Run
    transform: str
    published: float | None  # None where the thesis has no such cell


@dataclass(frozen=True)
class Selection:
    """A part of the grid. An empty field selects all; the future-work methods run only when named."""

    tables: Sequence[str] = ()
    datasets: Sequence[str] = ()
    samples_per_class: Sequence[int] = ()
    batch_sizes: Sequence[int] = ()
    modes: Sequence[str] = ()
    methods: Sequence[str] = ()

    def runs(self) -> list[Run]:
        """Cheapest first, so that a run that is cut short has filled in the most."""
        every = {cell.run for cell in all_cells()}
        _refuse_unknown("table", self.tables, table_names())
        runs = {cell.run for table in self.tables or table_names() for cell in cells_shown_in(table)}
        for field, wanted in (
            ("dataset", self.datasets),
            ("samples_per_class", self.samples_per_class),
            ("batch_size", self.batch_sizes),
            ("backbone", self.modes),
            ("method", self.methods),
        ):
            _refuse_unknown(field.replace("_", " "), wanted, sorted({getattr(run, field) for run in every}))
            runs = {run for run in runs if not wanted or getattr(run, field) in wanted}
        runs = {run for run in runs if self.methods or run.method not in FUTURE_METHODS}
        if not runs:
            raise DataError("the thesis has no cell that fits all of these choices")
        return sorted(runs, key=lambda run: (run.dataset, MODES.index(run.backbone), run))


@cache
def all_cells() -> tuple[Cell, ...]:
    """The published cells, the baselines beside each SSLO cell, and the future work beside ProtoNets."""
    cells = _published_cells()
    for table, run in dict.fromkeys((cell.table, cell.run) for cell in cells):
        added: list[tuple[str, str]] = []
        if (run.method, run.backbone) == ("sslo", "fixed"):
            added = list(product(BASELINES, TRANSFORMS))
        elif run.method == "protonet":  # the thesis has it with no transform only
            added = list(product((run.method, *FUTURE_METHODS), TRANSFORMS))[1:]
        cells += [Cell(table, replace(run, method=method), name, None) for method, name in added]
    return tuple(sorted(cells, key=lambda cell: int(cell.table.removeprefix("5."))))


def table_names() -> list[str]:
    return list(dict.fromkeys(cell.table for cell in all_cells()))


def cells_shown_in(table: str) -> list[Cell]:
    return [
        cell
        for cell in all_cells()
        if cell.table == table or (cell.table in _REPEATS.get(table, ()) and cell.run.backbone == "adapted")
    ]


def _published_cells() -> list[Cell]:
    rows = csv.DictReader(files(__package__).joinpath("thesis_accuracies.csv").read_text().splitlines())
    return [
        Cell(
            row["table"],
            Run(dataset, int(row["clips"]), int(row["batch"]), mode, row["method"]),
            row["transform"],
            float(accuracy),
        )
        for row in rows
        for dataset in CORPORA
        for mode in MODES
        if (accuracy := row[f"{dataset} {mode}"])
    ]


def _refuse_unknown(what: str, wanted: Collection[object], known: Sequence[object]) -> None:
    for value in wanted:
        if value not in known:
            raise DataError(f"the grid has no {what} '{value}': choose from {', '.join(map(str, known))}")
