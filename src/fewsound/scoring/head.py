"""A fitted classifier's numbers: which class, how sure, and whether it is any of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewsound.arrays import Bools, Floats, Ints, dots, unit
from fewsound.encoders.protocol import ViewPrior
from fewsound.errors import DataError
from fewsound.scoring.calibration import Calibration, calibrate
from fewsound.scoring.confidence import ODDS_PER_STRICTNESS, confidences
from fewsound.scoring.linear import LinearRule, fit_rule

NOISE_ODDS = -5.0
_NOISE_LEVEL = 0.7
_MAX_RIVALS = 512
_DEFAULT_FALSE_ACCEPT, _MOST_DEFAULT_SHIFT = 0.02, 0.25


@dataclass(frozen=True, eq=False)
class Scores:
    """`odds` [clips, classes] are the log odds of each class against "none of these"."""

    odds: Floats

    @property
    def probabilities(self) -> Floats:
        return confidences(self.odds)

    @property
    def closest(self) -> Ints:
        return np.asarray(self.odds.argmax(axis=1))

    @property
    def closest_odds(self) -> Floats:
        return np.asarray(self.odds.max(axis=1))

    @property
    def accepted(self) -> Bools:
        return self.closest_odds >= 0


@dataclass(frozen=True, eq=False)
class Head:
    """The log odds that a clip is taught are `adapted @ detectors.T - thresholds` for its closest class.

    They fall if a rival is nearer than the class. `centroids` and `detectors` are [classes, dimensions].
    `rivals` are the user's background and `noises` the kinds of plain noise that no class resembles, both as
    adapted vectors.
    """

    rule: LinearRule
    calibration: Calibration
    centroids: Floats
    detectors: Floats
    thresholds: Floats
    rivals: Floats
    rival_weight: float
    noises: Floats
    noise_cosine: float

    def score(self, vectors: Floats) -> Scores:
        adapted = self.rule.adapt(vectors)
        return self._score(adapted, dots(adapted, self.rivals))

    def _score(self, adapted: Floats, rival_cosines: Floats) -> Scores:
        nearest_rival = rival_cosines.max(axis=1, keepdims=True, initial=-1)
        taught = dots(adapted, self.detectors) - self.thresholds
        taught -= self.rival_weight * np.maximum(nearest_rival - dots(adapted, self.centroids), 0)
        is_noise = dots(adapted, self.noises).max(axis=1, keepdims=True, initial=-1) > self.noise_cosine
        taught = np.where(is_noise, np.minimum(taught, NOISE_ODDS), taught)
        logits = self.calibration.sharpness * self.rule.closeness(adapted)
        among_classes = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return Scores(among_classes + np.take_along_axis(taught, logits.argmax(axis=1, keepdims=True), 1))


def fit_head(
    vectors: Floats,
    class_of: Ints,
    views: Sequence[ViewPrior],
    noises: Floats,
    background: Floats | None = None,
    false_accept: float | None = None,
    strictness: Sequence[float] | float = 0,
) -> Head:
    """Fit on `vectors` [clips, dimensions] whose classes are 0, 1, ... `noises` are of plain noise."""
    members = np.eye(class_of.max() + 1, dtype=np.float32)[class_of]
    rule = fit_rule(vectors, members, views)
    adapted, noises = rule.adapt(vectors), rule.adapt(noises)
    sizes = members.sum(axis=0)
    means = (members / sizes).T @ adapted
    fitted = calibrate(means, sizes, views, rule.shares, noises)
    noise_cosine = fitted.other + _NOISE_LEVEL * (1 - fitted.other)
    heights = fitted.even_at + fitted.other / fitted.spans - fitted.closeness_weight * rule.bias
    head = Head(
        rule=rule,
        calibration=fitted,
        centroids=unit(means),
        detectors=fitted.slope * (means / fitted.spans[:, None] + fitted.closeness_weight * rule.weights),
        thresholds=fitted.slope * heights,
        rivals=noises[:0],
        rival_weight=fitted.slope / float(fitted.spans.mean()),
        noises=noises[(noises @ unit(means).T).max(axis=1) < noise_cosine],
        noise_cosine=noise_cosine,
    )
    head = _with_background(head, rule.adapt(vectors[:0] if background is None else background), false_accept)
    return replace(head, thresholds=head.thresholds + ODDS_PER_STRICTNESS * np.array(strictness, np.float32))


def _with_background(head: Head, background: Floats, false_accept: float | None) -> Head:
    """Make rivals of the background, then move the thresholds to where it is accepted as rarely as asked."""
    if not len(background):
        return head
    picks = np.arange(0, len(background), -(-len(background) // _MAX_RIVALS))
    head = replace(head, rivals=background[picks])
    cosines = background @ head.rivals.T
    cosines[picks, np.arange(len(picks))] = -1  # an unseen negative will not find itself among the rivals
    odds = head._score(background, cosines).closest_odds
    # With these plotting positions, a new negative lands above the quantile at the rate asked, on average.
    shift = float(np.quantile(odds, 1 - (false_accept or _DEFAULT_FALSE_ACCEPT), method="weibull"))
    if false_accept is None:  # a few odd background clips must not shut the classes out
        is_enough = len(background) >= pieces_needed(_DEFAULT_FALSE_ACCEPT)
        shift = is_enough * float(np.clip(shift, 0, _MOST_DEFAULT_SHIFT * head.calibration.slope))
    elif len(background) < pieces_needed(false_accept):  # too few to show that a lower threshold is safe
        shift = max(shift, 0)
    return replace(head, thresholds=head.thresholds + shift)


def pieces_needed(false_accept: float) -> float:
    return float(np.ceil(1 / false_accept - 1e-9))


def check_false_accept(false_accept: float, pieces: int) -> None:
    if not 0 < false_accept < 1:
        raise DataError(f"the false-accept rate is a share between 0 and 1, such as 0.01, not {false_accept}")
    if pieces < (needed := pieces_needed(false_accept)):
        raise DataError(
            f"too little background for a false-accept rate of {false_accept:g}: it takes at least "
            f"{needed:,.0f} clips or clip-length pieces of a recording, and there are {pieces:,}"
        )
