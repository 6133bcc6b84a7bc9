"""A fitted classifier's numbers: which class, how sure, and whether it is any of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewsound.arrays import Bools, Floats, Ints, dots, softmax, unit
from fewsound.encoders.protocol import ViewPrior
from fewsound.errors import DataError
from fewsound.heads.linear import LinearRule, fit_rule
from fewsound.heads.rejection import Levels, estimate_levels

# These were chosen by cross-validation over train and validation classes.
_KNOWN_SHARPNESS = 6.0
_KNOWN_BIAS = 1.5
_NOISE_LEVEL = 0.7
_RIVAL_WEIGHT = 1.0
_MAX_RIVALS = 512
_DEFAULT_FALSE_ACCEPT = 0.02


@dataclass(frozen=True, eq=False)
class Scores:
    """`probabilities` and `margins` are [clips, classes]. A margin of 0 or more accepts the class."""

    probabilities: Floats
    margins: Floats

    @property
    def closest(self) -> Ints:
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def closest_margins(self) -> Floats:
        return np.asarray(self.margins[np.arange(len(self.margins)), self.closest])

    @property
    def accepted(self) -> Bools:
        return self.closest_margins >= 0


@dataclass(frozen=True, eq=False)
class Head:
    """A margin is `adapted @ detectors.T - thresholds`, less a penalty if a rival is nearer than the class.

    `centroids` and `detectors` are [classes, dimensions]. `rivals` are the user's background and `noises` the
    kinds of plain noise that no class resembles, both as adapted vectors.
    """

    rule: LinearRule
    levels: Levels
    centroids: Floats
    detectors: Floats
    thresholds: Floats
    rivals: Floats
    rival_weight: float
    noises: Floats
    noise_cosine: float
    sharpness: float
    known_sharpness: float
    known_bias: float

    def score(self, vectors: Floats) -> Scores:
        """A row's probabilities add up to the chance that the clip is any of the classes."""
        adapted = self.rule.adapt(vectors)
        return self._score(adapted, dots(adapted, self.rivals))

    def _score(self, adapted: Floats, rival_cosines: Floats) -> Scores:
        nearest_rival = rival_cosines.max(axis=1, keepdims=True, initial=-1)
        margins = dots(adapted, self.detectors) - self.thresholds
        margins -= self.rival_weight * np.maximum(nearest_rival - dots(adapted, self.centroids), 0)
        is_noise = dots(adapted, self.noises).max(axis=1, keepdims=True, initial=-1) > self.noise_cosine
        margins = np.where(is_noise, np.minimum(margins, -1), margins)
        among_classes = softmax(self.sharpness * self.rule.closeness(adapted))
        evidence = self.known_sharpness * margins.max(axis=1, keepdims=True) + self.known_bias
        return Scores(among_classes / (1 + np.exp(-np.clip(evidence, -30, 30))), margins)


def fit_head(
    vectors: Floats,
    class_of: Ints,
    views: Sequence[ViewPrior],
    noises: Floats,
    background: Floats | None = None,
    false_accept: float | None = None,
) -> Head:
    """Fit on `vectors` [clips, dimensions] whose classes are 0, 1, ... `noises` are of plain noise."""
    members = np.eye(class_of.max() + 1, dtype=np.float32)[class_of]
    rule = fit_rule(vectors, members, views)
    adapted, noises = rule.adapt(vectors), rule.adapt(noises)
    sizes = members.sum(axis=0)
    means = (members / sizes).T @ adapted
    levels = estimate_levels(means, sizes, views, rule.shares, noises)
    noise_cosine = levels.other + _NOISE_LEVEL * (1 - levels.other)
    head = Head(
        rule=rule,
        levels=levels,
        centroids=unit(means),
        detectors=means / levels.spans[:, None],
        thresholds=levels.thresholds,
        rivals=noises[:0],
        rival_weight=_RIVAL_WEIGHT / levels.span,
        noises=noises[(noises @ unit(means).T).max(axis=1) < noise_cosine],
        noise_cosine=noise_cosine,
        sharpness=_sharpness(levels.span, has_priors=bool(views)),
        known_sharpness=_KNOWN_SHARPNESS,
        known_bias=_KNOWN_BIAS + float(np.log(len(sizes))),
    )
    return _with_background(head, rule.adapt(vectors[:0] if background is None else background), false_accept)


def _sharpness(span: float, has_priors: bool) -> float:
    """With a preset, tight classes deserve more confidence. Of another encoder, only the scale is known."""
    return float(np.clip(56 * span, 10, 32)) if has_priors else 8 / span


def _with_background(head: Head, background: Floats, false_accept: float | None) -> Head:
    """Make rivals of the background, then move the thresholds to where it is accepted as rarely as asked."""
    if not len(background):
        return head
    picks = np.arange(0, len(background), -(-len(background) // _MAX_RIVALS))
    head = replace(head, rivals=background[picks])
    cosines = background @ head.rivals.T
    cosines[picks, np.arange(len(picks))] = -1  # an unseen negative will not find itself among the rivals
    margins = head._score(background, cosines).closest_margins
    # With these plotting positions, a new negative lands above the quantile at the rate asked, on average.
    shift = float(np.quantile(margins, 1 - (false_accept or _DEFAULT_FALSE_ACCEPT), method="weibull"))
    if false_accept is None:  # a few odd background clips must not shut the classes out
        shift = float(np.clip(shift, 0, 0.25)) if len(background) * _DEFAULT_FALSE_ACCEPT >= 1 else 0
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
