"""How alike a class's clips are, how alike strangers are, and where between them to say "none of these"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.protocol import ViewPrior

_PRIOR_CLIPS = 4.0
_POOLED_CLIPS = 2.0
_PRIOR_CLASSES = 2.0
_TIGHTEST = 0.8  # clips from one sitting are more alike than those to come
# How far from strangers towards its own clips a class accepts. Words part more cleanly than sounds do.
_ACCEPT_AT = {"words": 0.555, "sounds": 0.705, "voices": 0.66, "timbres": 0.72, "calls": 0.70}
_ACCEPT_AT_UNKNOWN_VIEW = 0.58
_STRICTEST = 0.72


@dataclass(frozen=True, eq=False)
class Levels:
    """Mean cosines between two clips: `same` [classes] within each class, `other` between classes."""

    same: Floats
    other: float
    accept_at: float

    @property
    def spans(self) -> Floats:
        return np.asarray(np.maximum(self.same - self.other, 0.1 * (1 - self.other) + 1e-6), np.float32)

    @property
    def span(self) -> float:
        return float(self.spans.mean())

    @property
    def thresholds(self) -> Floats:
        """In spans."""
        return self.other / self.spans + self.accept_at


def estimate_levels(
    means: Floats, sizes: Floats, views: Sequence[ViewPrior], shares: Floats, noises: Floats
) -> Levels:
    """From each class's mean unit vector and size. The fewer the clips, the more the prior counts."""
    classes = len(sizes)
    lengths = (means * means).sum(axis=1)
    within = (sizes * lengths - 1) / np.maximum(sizes - 1, 1)
    between = ((means.sum(axis=0) ** 2).sum() - lengths.sum()) / max(classes * (classes - 1), 1)
    if views:
        priors = np.array([[view.same, view.other, _ACCEPT_AT[view.name]] for view in views])
        prior_same, prior_other, accept_at = shares @ priors
    else:
        prior_other = between if classes > 1 else (means @ noises.T).mean()
        prior_same, accept_at = (1 + prior_other) / 2, _ACCEPT_AT_UNKNOWN_VIEW
    evidence = np.minimum(sizes - 1, 14)
    pooled = (evidence @ within + _PRIOR_CLIPS * prior_same) / (evidence.sum() + _PRIOR_CLIPS)
    same = (evidence * within + _POOLED_CLIPS * pooled) / (evidence + _POOLED_CLIPS)
    other = ((classes - 1) * between + _PRIOR_CLASSES * prior_other) / (classes - 1 + _PRIOR_CLASSES)
    # Tight classes can afford to be strict, and each further class is another chance of a false accept.
    accept_at = min(accept_at + 1.5 * max(pooled - prior_same, 0) / (1 - prior_other + 1e-6), _STRICTEST)
    accept_at += 0.04 * min(np.log(classes / 5), 0.5)
    return Levels(np.minimum(same, other + _TIGHTEST * (1 - other)), float(other), float(accept_at))
