"""Results as Markdown tables, beside the published values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from fewsound.training.reproduction.claims import Finding, check_claims
from fewsound.training.reproduction.grid import BASELINES, MODES, Cell, all_cells, cells_shown_in, table_names
from fewsound.training.reproduction.results import Result, Score, scores_in


def as_markdown(results: Sequence[Result]) -> str:
    backbone = results[0].encoder
    sections = [
        f"## Coverage on {backbone}",
        _coverage(results),
        f"## Best on validation, on {backbone}",
        "Each data set's best trained cell and best untrained one, the better first.",
        _best_table(results),
        f"## Claims on {backbone}",
        _table(
            ["Claim", "Data set", "Verdict", "Mean gain", "Seeds", "Pairs", "Thesis's gain on them"],
            map(_claim_row, check_claims(results)),
        ),
        "## Tables",
        f"A cell is {backbone}'s 5-way 1-shot accuracy on the test classes, averaged over seeds (×3 means "
        "three), with the thesis's ECAPA figure in brackets. A dash was not run.",
    ]
    for name in table_names():
        cells = cells_shown_in(name)
        if any(scores_in(cell, results) for cell in cells if cell.table == name):
            sections += [f"### Table {name} on {backbone}: {_caption(cells)}", _thesis_table(cells, results)]
    return "\n\n".join(sections) + "\n"


def _coverage(results: Sequence[Result]) -> str:
    done = {result.run for result in results}
    published = {(cell.run, cell.transform) for cell in all_cells() if cell.published}
    summary = f"{sum(run in done for run, _ in published)} of the thesis's {len(published)} cells were run."
    left = defaultdict(list)
    for run in sorted({cell.run for cell in all_cells()} - done):
        left[run.dataset, run.backbone, run.samples_per_class, run.batch_size].append(run.method)
    header = ["Data set", "Mode", "Clips a class", "Batch", "Methods not run"]
    rows = [[*where, ", ".join(methods)] for where, methods in left.items()]
    return f"{summary}\n\n{_table(header, rows)}" if rows else summary


def _best_table(results: Sequence[Result]) -> str:
    def validation(cell: Cell) -> float:
        return fmean(score.validation_accuracy for score in scores_in(cell, results))

    done = [cell for cell in all_cells() if scores_in(cell, results)]
    best: dict[tuple[str, bool], Cell] = {}
    for cell in sorted(done, key=lambda cell: (cell.run.dataset, -validation(cell))):
        best.setdefault((cell.run.dataset, cell.run.method in BASELINES), cell)
    rows = []
    for cell in best.values():
        run, scores = cell.run, scores_in(cell, results)
        name = f"{run.method}, {cell.transform}, {run.samples_per_class} clips"
        five_shot = [score.five_shot.mean for score in scores if score.five_shot]
        rows.append(
            [
                run.dataset,
                name if run.method in BASELINES else f"{run.backbone} {name}, batch {run.batch_size}",
                len(scores),
                f"{validation(cell):.3f}",
                _one_shot(scores),
                f"{fmean(five_shot):.3f}" if len(five_shot) == len(scores) else "–",
                max(each.published or 0 for each in all_cells() if each.run.dataset == run.dataset),
            ]
        )
    header = ["Data set", "Cell", "Seeds", "Validation", "1-shot", "5-shot", "Thesis's best 1-shot (ECAPA)"]
    return _table(header, rows)


def _claim_row(finding: Finding) -> list[object]:
    gain = f"{fmean(finding.gains):+.3f}" if finding.gains else "–"
    if finding.interval is not None:
        gain += f" ± {finding.interval:.3f}"
    pairs, modes = (
        f"{len(finding.pairs)} of {len(finding.published)}",
        {run.backbone for run in finding.pairs},
    )
    if modes and modes != {run.backbone for run in finding.published}:
        pairs += f", {modes.pop()} only"
    published = fmean(finding.published[pair] for pair in finding.pairs or finding.published)
    seeds = len(finding.gains)
    return [finding.claim.text, finding.dataset, finding.verdict, gain, seeds, pairs, f"{published:+.3f}"]


def _caption(cells: Sequence[Cell]) -> str:
    clips = sorted({cell.run.samples_per_class for cell in cells})
    mode = "" if any(cell.run.backbone == "fixed" for cell in cells) else "adapted, "
    return f"{mode}{', '.join(map(str, clips))} clips a class, batch {cells[0].run.batch_size}"


def _thesis_table(cells: Sequence[Cell], results: Sequence[Result]) -> str:
    """A row that the thesis lacks appears once any of its cells has been run."""
    by_clips = len({cell.run.samples_per_class for cell in cells}) > 1
    rows: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    columns = {}
    for cell in cells:
        run, scores = cell.run, scores_in(cell, results)
        column = f"{run.dataset}, {f'{run.samples_per_class} clips' if by_clips else run.backbone}"
        columns[run.dataset, MODES.index(run.backbone), run.samples_per_class] = column
        seeds = f" ×{len(scores)}" if len(scores) > 1 else ""
        published = f" ({cell.published:.3f})" if cell.published else ""
        rows[run.method, cell.transform][column] = _one_shot(scores) + seeds + published
    header = [columns[key] for key in sorted(columns)]
    body = [
        [*name, *(row.get(column, "") for column in header)]
        for name, row in rows.items()
        if set(row.values()) != {"–"}
    ]
    return _table(["Method", "Transform", *header], body)


def _one_shot(scores: Sequence[Score]) -> str:
    return f"{fmean(score.one_shot.mean for score in scores):.3f}" if scores else "–"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])
