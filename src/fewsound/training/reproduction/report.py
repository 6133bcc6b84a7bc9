"""Results as CSV, and as Markdown tables beside the published values."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path
from statistics import fmean

from fewsound.errors import DataError, require_extra
from fewsound.storage import PathLike, ResumableFolder
from fewsound.tables import as_spreadsheet_text
from fewsound.training.reproduction.claims import FEWEST_PAIRS, weigh_claims
from fewsound.training.reproduction.grid import MODES, Cell, all_cells, cells_shown_in, table_names
from fewsound.training.reproduction.results import Result, SavedRuns, Score

COLUMNS = (
    *("table", "dataset", "samples_per_class", "batch_size", "backbone", "method", "transform", "accuracy"),
    *("encoder", "seed", "interval", "validation_accuracy"),
)
_KEY = (
    "A cell is the 5-way 1-shot accuracy on the test classes, averaged over seeds (×3 means three), "
    "with the thesis's ECAPA figure in brackets. A dash was not run."
)


def write_report(output: PathLike) -> list[Path]:
    """Write the CSV files, tables and plots of whatever the results folder holds. Returns their paths."""
    require_extra("train", "matplotlib")
    from fewsound.training.reproduction.plots import as_plots

    folder = Path(output)
    if not (results := SavedRuns(folder).results()):
        raise DataError(f"{folder}: no run has finished here yet")
    files = {
        "results.csv": as_csv(results, shots=1).encode(),
        "results-5-shot.csv": as_csv(results, shots=5).encode(),
        "tables.md": as_markdown(results).encode(),
        **as_plots(results),
    }
    return [ResumableFolder(folder).write_or_add(name, content) for name, content in files.items()]


def as_csv(results: Sequence[Result], shots: int) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for cell in all_cells():
        for result in (result for result in results if result.run == cell.run):
            score = result.scores[cell.transform]
            accuracy = score.one_shot if shots == 1 else score.five_shot
            encoder = as_spreadsheet_text(result.encoder)
            figures = (f"{accuracy.mean:.4f}", encoder, result.seed, f"{accuracy.interval:.4f}")
            writer.writerow(
                (cell.table, *astuple(cell.run), cell.transform, *figures, f"{score.validation_accuracy:.4f}")
            )
    return text.getvalue()


def as_markdown(results: Sequence[Result]) -> str:
    sections = [
        "## Best on validation",
        _best_table(results),
        "## Claims",
        _claims_table(results),
        "## Tables",
        _KEY,
    ]
    for name in table_names():
        cells = cells_shown_in(name)
        if any(_scores(cell, results) for cell in cells if cell.table == name):
            sections += [f"### Table {name}: {_caption(cells)}", _thesis_table(cells, results)]
    return "\n\n".join(sections) + "\n"


def _scores(cell: Cell, results: Sequence[Result]) -> list[Score]:
    return [result.scores[cell.transform] for result in results if result.run == cell.run]


def _best_table(results: Sequence[Result]) -> str:
    """Of the cells that the thesis has, the one with the best mean validation accuracy."""
    rows = []
    for dataset in sorted({result.run.dataset for result in results}):
        cells = [cell for cell in all_cells() if cell.published and cell.run.dataset == dataset]
        if scored := [(cell, scores) for cell in cells if (scores := _scores(cell, results))]:
            cell, scores = max(scored, key=lambda pair: fmean(score.validation_accuracy for score in pair[1]))
            run = cell.run
            size = f"{run.samples_per_class} clips, batch {run.batch_size}"
            name = f"{run.backbone} {run.method}, {cell.transform}, {size}"
            figures = zip(
                *((s.validation_accuracy, s.one_shot.mean, s.five_shot.mean) for s in scores), strict=True
            )
            best_published = max(cell.published or 0 for cell in cells)
            rows.append(
                [dataset, name, len(scores), *(f"{fmean(each):.3f}" for each in figures), best_published]
            )
    return _table(
        ["Data set", "Cell", "Seeds", "Validation", "1-shot", "5-shot", "Thesis's best 1-shot"], rows
    )


def _claims_table(results: Sequence[Result]) -> str:
    rows = []
    for finding in weigh_claims(results):
        gains = finding.gains
        gain = f"{fmean(gains):+.3f}" if gains else "–"
        if len(gains) >= FEWEST_PAIRS:
            gain += f" ± {finding.interval:.3f}"
        won = f"{sum(each > 0 for each in gains)} of {len(gains)}"
        rows.append(
            [
                finding.claim.text,
                finding.dataset,
                finding.verdict,
                gain,
                won,
                f"{finding.published_gain:+.3f}",
            ]
        )
    return _table(["Claim", "Data set", "Verdict", "Mean gain", "Pairs won", "Gain in the thesis"], rows)


def _caption(cells: Sequence[Cell]) -> str:
    clips = sorted({cell.run.samples_per_class for cell in cells})
    mode = "" if any(cell.run.backbone == "fixed" for cell in cells) else "adapted, "
    return f"{mode}{', '.join(map(str, clips))} clips a class, batch {cells[0].run.batch_size}"


def _thesis_table(cells: Sequence[Cell], results: Sequence[Result]) -> str:
    by_clips = len({cell.run.samples_per_class for cell in cells}) > 1
    rows: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    columns = {}
    for cell in cells:
        run, scores = cell.run, _scores(cell, results)
        if scores or cell.published:
            column = f"{run.dataset}, {f'{run.samples_per_class} clips' if by_clips else run.backbone}"
            columns[run.dataset, MODES.index(run.backbone), run.samples_per_class] = column
            rows[run.method, cell.transform][column] = _entry(scores, cell.published)
    header = [columns[key] for key in sorted(columns)]
    body = [[*name, *(row.get(column, "") for column in header)] for name, row in rows.items()]
    return _table(["Method", "Transform", *header], body)


def _entry(scores: Sequence[Score], published: float | None) -> str:
    measured = f"{fmean(score.one_shot.mean for score in scores):.3f}" if scores else "–"
    return (
        measured
        + (f" ×{len(scores)}" if len(scores) > 1 else "")
        + (f" ({published:.3f})" if published else "")
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])
