"""The report's confusion matrix and map, as markup. Every name is escaped where it is written."""

from collections.abc import Collection
from html import escape

import numpy as np

from fewsound.classifier.check import CheckResult

_MATRIX_CLASSES = 40
_PAIRS = 8
_LEGEND_CLASSES = 60
_MAP_WIDTH, _MAP_HEIGHT, _MAP_MARGIN = 520, 380, 24


def confusion_matrix(result: CheckResult) -> str:
    if not result.tested:
        return '<p class="soft">No class has a second clip to test with yet.</p>'
    mistakes = result.confusion - np.diag(result.confusion.diagonal())
    shown = np.sort(np.argsort(-mistakes.sum(axis=0) - mistakes.sum(axis=1), kind="stable")[:_MATRIX_CLASSES])
    names = [f'<span title="{escape(result.labels[i])}">{escape(result.labels[i])}</span>' for i in shown]
    head = "".join(f'<th scope="col">{name}</th>' for name in names)
    rows = "".join(
        f'<tr><th scope="row">{name}</th>{"".join(_cell(result, row, column) for column in shown)}</tr>'
        for name, row in zip(names, shown, strict=True)
    )
    some = f" These are the {len(shown)} most confused classes." if len(shown) < len(result.labels) else ""
    cell_pixels = np.clip(320 // len(shown), 24, 64)
    return (
        f'<p class="soft small">A row shows what that class’s left-out clips were closest to.{some}</p>'
        f'<div class="scroll" tabindex="0"><table class="matrix" style="--cell:{cell_pixels}px">'
        f"<thead><tr><th></th>{head}</tr></thead><tbody>{rows}</tbody></table></div>{_pairs(result)}"
    )


def clip_map(result: CheckResult, linked_ids: Collection[str]) -> str:
    """The clips in `linked_ids` are ringed, and lead to their place on the page."""
    numbers = {label: number for number, label in enumerate(result.labels)}
    places = _MAP_MARGIN + result.positions * (np.array([_MAP_WIDTH, _MAP_HEIGHT]) - 2 * _MAP_MARGIN)
    radius = 7 if len(places) <= 100 else 4.5
    plain, ringed = [], []
    for example, (x, y) in zip(result.examples, places, strict=True):
        circle = (
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" style="--class:{numbers[str(example.label)]}">'
            f"<title>{escape(f'{example.name} ({example.label})')}</title></circle>"
        )
        if example.id in linked_ids:
            ringed.append(f'<a href="#clip-{escape(example.id)}">{circle}</a>')
        else:
            plain.append(circle)
    legend = "".join(
        f'<span class="one-line"><i class="dot" style="--class:{number}"></i> {escape(label)}</span>'
        for number, label in enumerate(result.labels[:_LEGEND_CLASSES])
    )
    return (
        '<p class="soft small">Clips that sound alike lie together. Point at one for its name.'
        f"{' Ringed ones are worth a listen.' if ringed else ''}</p>"
        f'<svg class="map" viewBox="0 0 {_MAP_WIDTH} {_MAP_HEIGHT}" aria-label="A map of the clips">'
        f'{"".join(plain + ringed)}</svg><div class="row legend small">{legend}</div>'
    )


def _cell(result: CheckResult, row: int, column: int) -> str:
    if not (count := result.confusion[row, column]):
        return "<td></td>"
    share = count / result.confusion[row].sum()
    return (
        f'<td class="{"right" if row == column else "wrong"}" style="--share:{share**0.5:.2f}">{count}</td>'
    )


def _pairs(result: CheckResult) -> str:
    items = "".join(
        f"<li><b>{escape(pair.label)}</b> was taken for <b>{escape(pair.taken_for)}</b> "
        f"{'once' if pair.count == 1 else f'{pair.count} times'}</li>"
        for pair in result.confused_pairs[:_PAIRS]
    )
    return f'<ul class="pairs small">{items}</ul>' if items else ""
