"""How well "none of these" works: enrol some classes, and query with those and with all the others."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Bools, Floats, Ints
from fewsound.data.episodes import group_numbers
from fewsound.encoders.protocol import ViewPrior
from fewsound.errors import DataError
from fewsound.evaluation.accuracy import Accuracy
from fewsound.scoring.calibration import UNTAUGHT_SHARE
from fewsound.scoring.head import fit_head

FALSE_ACCEPT_RATES = (0.05, 0.01)
_CALIBRATION_BINS = 15


@dataclass(frozen=True)
class OpenSet:
    """Means over trials.

    At the default threshold, `kept` is the share of enrolled classes' clips that get their right label and
    `rejected` the share of other clips that get none. `accuracy_at` is `kept` at the threshold that lets
    through a given share of the other clips. `calibration_error` is that of `confidence`, when two clips in
    five are of the other classes.
    """

    kept: Accuracy
    rejected: Accuracy
    accuracy_at: Mapping[float, Accuracy]
    auroc: Accuracy
    calibration_error: float


def open_set_trials(
    vectors: Floats,
    labels: Sequence[str],
    views: Sequence[ViewPrior],
    noises: Floats,
    *,
    enrol: int | Collection[str],
    shots: int,
    trials: int,
    seed: int = 0,
    groups: Sequence[str | None] | None = None,
) -> OpenSet:
    """`enrol` names the classes, or says how many to draw. No query shares a group with the support."""
    label_of = np.array(labels)
    candidates, ways = _candidates(label_of, enrol, shots)
    group_of = group_numbers(groups, len(labels))
    random = np.random.default_rng(seed)
    rows, confidences, outcomes, weights = [], [], [], []
    for _ in range(trials):
        classes = random.permutation(candidates)[:ways]
        support = np.concatenate(
            [random.permutation(np.flatnonzero(label_of == name))[:shots] for name in classes]
        )
        queries = np.flatnonzero(~np.isin(group_of, group_of[support]))
        is_known = np.isin(label_of[queries], classes)
        if is_known.all() or not is_known.any():
            raise DataError("too few groups: none are left to query once the support's are set aside")
        head = fit_head(vectors[support], np.repeat(np.arange(ways), shots), views, noises)
        scores = head.score(vectors[queries])
        is_right = classes[scores.closest] == label_of[queries]
        rows.append(_trial(scores.closest_odds[is_known], is_right[is_known], scores.closest_odds[~is_known]))
        confidences.append(scores.probabilities.max(axis=1))
        outcomes.append(is_right)
        weights.append(
            np.where(is_known, (1 - UNTAUGHT_SHARE) / is_known.sum(), UNTAUGHT_SHARE / (~is_known).sum())
        )
    kept, rejected, area, *at_rates = map(Accuracy.over, np.array(rows).T)
    error = calibration_error(np.concatenate(confidences), np.concatenate(outcomes), np.concatenate(weights))
    return OpenSet(kept, rejected, dict(zip(FALSE_ACCEPT_RATES, at_rates, strict=True)), area, error)


def auroc(positives: Floats, negatives: Floats) -> float:
    """The chance that a positive outscores a negative, ties counting half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(below.mean() / 2 / len(negatives))


def calibration_error(confidences: Floats, is_right: Bools, weights: Floats) -> float:
    """The gap between confidence and accuracy, averaged over bins of equal width."""
    bins: Ints = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, weights * (confidences - is_right))).sum() / weights.sum())


def _trial(known: Floats, is_right: Bools, unknown: Floats) -> list[float]:
    thresholds = np.quantile(unknown, 1 - np.array(FALSE_ACCEPT_RATES), method="higher")
    at_rates = [float(np.mean(is_right & (known > threshold))) for threshold in thresholds]
    return [
        float(np.mean(is_right & (known >= 0))),
        float(np.mean(unknown < 0)),
        auroc(known, unknown),
        *at_rates,
    ]


def _candidates(
    label_of: np.typing.NDArray[np.str_], enrol: int | Collection[str], shots: int
) -> tuple[list[str], int]:
    names, sizes = np.unique(label_of, return_counts=True)
    candidates = names[sizes > shots].tolist()
    if not isinstance(enrol, int):
        if missing := set(enrol) - set(candidates):
            raise DataError(f"cannot enrol '{min(missing)}': it takes a class of at least {shots + 1} clips")
        candidates, enrol = sorted(set(enrol)), len(set(enrol))
    if len(candidates) < enrol or len(names) <= enrol:
        raise DataError(
            f"this needs {enrol} classes of at least {shots + 1} clips and one more class to reject; "
            f"there are {len(names)} classes, and {len(candidates)} have enough clips"
        )
    return candidates, enrol
