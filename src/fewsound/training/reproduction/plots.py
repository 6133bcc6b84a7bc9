"""Accuracy against clips a class, for each method, beside the published curves."""

import io
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from statistics import fmean

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from fewsound.training.reproduction.grid import MODES, Cell, all_cells
from fewsound.training.reproduction.results import Result, scores_in


def as_plots(results: Sequence[Result]) -> dict[str, bytes]:
    """A PNG file, by name, for each data set and batch size, with a panel for each mode and transform."""
    plots = {}
    for dataset, batch in sorted({(result.run.dataset, result.run.batch_size) for result in results}):
        cells = [cell for cell in all_cells() if (cell.run.dataset, cell.run.batch_size) == (dataset, batch)]
        transforms = list(dict.fromkeys(cell.transform for cell in cells))
        figure = Figure(figsize=(12, 7), layout="constrained")
        panels = figure.subplots(len(MODES), len(transforms), sharex=True, sharey=True)
        for axes, (mode, name) in zip(panels.flat, product(MODES, transforms), strict=True):
            axes.set_title(f"{mode}, {name}")
            _draw(
                axes, [cell for cell in cells if (cell.run.backbone, cell.transform) == (mode, name)], results
            )
        lines = {
            line.get_label(): line for axes in panels.flat for line in axes.get_legend_handles_labels()[0]
        }
        figure.legend(lines.values(), lines.keys(), loc="outside right upper")
        figure.suptitle(f"{results[0].encoder} on {dataset}, batch {batch} (dashed: the thesis, on ECAPA)")
        figure.supxlabel("clips a class")
        figure.supylabel("5-way 1-shot accuracy")
        figure.savefig(picture := io.BytesIO(), format="png")
        plots[f"{dataset}-batch{batch}.png"] = picture.getvalue()
    return plots


def colour_of(method: str) -> str:
    """The grid has more methods than matplotlib's ten default colours. The ten dark shades go first."""
    index = list(dict.fromkeys(cell.run.method for cell in all_cells())).index(method)
    return to_hex(colormaps["tab20"](2 * index % 20 + index // 10))


def _draw(axes: Axes, cells: Sequence[Cell], results: Sequence[Result]) -> None:
    measured: dict[str, dict[int, float]] = defaultdict(dict)
    published: dict[str, dict[int, float]] = defaultdict(dict)
    for cell in cells:
        if scores := scores_in(cell, results):
            measured[cell.run.method][cell.run.samples_per_class] = fmean(s.one_shot.mean for s in scores)
        if cell.published:
            published[cell.run.method].setdefault(cell.run.samples_per_class, cell.published)
    for method, points in measured.items():
        colour, theirs = colour_of(method), published[method]
        axes.plot(list(points), list(points.values()), "o-", color=colour, label=method)
        axes.plot(list(theirs), list(theirs.values()), ".--", color=colour, alpha=0.6)
    axes.set_xticks(sorted({cell.run.samples_per_class for cell in cells}))
    axes.grid(alpha=0.3)
