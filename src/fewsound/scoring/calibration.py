"""What a cosine with a class is worth in log odds, given how the user's classes lie."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.protocol import ViewPrior

_PRIOR_CLIPS, _PRIOR_CLASSES, _MOST_CLIPS = 4.0, 0.25, 14
UNTAUGHT_SHARE = 0.4
# A logistic regression over episodes of real sets, in which that share of the clips were of no taught class.
# Its inputs: 1, 1 / clips a class, 1 / classes, the words view's share, how alike all the classes are, and
# the voices view's share over the classes, since any two sentences are alike.
_LOG_SHARPNESS = (3.09, 0, -1.06, 0.28, -2.13, 0)
_LOG_SLOPE = (1.65, -0.72, 0, 0.8, -2.24, 0)
_EVEN_AT = (1.32, -0.17, -0.62, -0.14, -0.72, 1.44)
_CLOSENESS_WEIGHT = (1.47, 0, 0, 0, -0.51, 0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A clip's height is 0 at the mean cosine `other` of strangers, and 1 at a class's `spans` above it.

    The log odds that it is taught are `slope * (height + closeness_weight * closeness - even_at)`, for the
    closest class. Those between classes are `sharpness * closeness`.
    """

    other: float
    spans: Floats
    sharpness: float
    slope: float
    even_at: float
    closeness_weight: float


def calibrate(
    means: Floats, sizes: Floats, views: Sequence[ViewPrior], shares: Floats, noises: Floats
) -> Calibration:
    """From each class's mean unit vector and size. The fewer the clips, the more the prior counts."""
    classes = len(sizes)
    lengths = (means * means).sum(axis=1)
    within = (sizes * lengths - 1) / np.maximum(sizes - 1, 1)
    between = ((means.sum(axis=0) ** 2).sum() - lengths.sum()) / max(classes * (classes - 1), 1)
    evidence = np.minimum(sizes - 1, _MOST_CLIPS)
    if views:
        priors = np.array(
            [[view.same, view.other, view.name == "words", view.name == "voices"] for view in views]
        )
        prior_same, prior_other, words, voices = shares @ priors
    else:
        prior_other = between if classes > 1 else (means @ noises.T).mean()
        prior_same, words, voices = (1 + prior_other) / 2, 0, 0
    tightness = (prior_same - prior_other) / (1 - prior_other + 1e-6)
    # Many clips that are all alike have near strangers. Not so a word, which other voices will say too.
    implied = 1 - (1 - within @ evidence / max(evidence.sum(), 1)) / (1 - tightness)
    weights = [classes - 1, _PRIOR_CLASSES, evidence.mean() / _MOST_CLIPS * (1 - words)]
    other = float(np.average([between, prior_other, implied], weights=weights))
    room = max(1 - other, 1e-4)
    same = (evidence * within + _PRIOR_CLIPS * (other + room * tightness)) / (evidence + _PRIOR_CLIPS)

    alike = max(other - prior_other, 0) / (1 - prior_other + 1e-6)
    inputs = np.array([1, np.mean(1 / sizes), 1 / classes, words, alike, voices / classes])
    return Calibration(
        other=other,
        spans=np.maximum(same - other, 0.1 * room).astype(np.float32),
        sharpness=float(np.exp(inputs @ _LOG_SHARPNESS)),
        slope=float(np.exp(inputs @ _LOG_SLOPE)),
        even_at=float(inputs @ _EVEN_AT),
        closeness_weight=float(inputs @ _CLOSENESS_WEIGHT),
    )
