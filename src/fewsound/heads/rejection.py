"""How alike a class's clips are, how alike strangers are, and where between the two to say "none of these"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.protocol import ViewPrior

_PRIOR_CLIPS = 4.0
_POOLED_CLIPS = 6.0
_PRIOR_CLASSES = 2.0
_ACCEPT_AT = 0.5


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
    """From each class's mean unit vector and size. The fewer the clips, the more the encoder's prior counts."""
    classes = len(sizes)
    lengths = (means * means).sum(axis=1)
    within = (sizes * lengths - 1) / np.maximum(sizes - 1, 1)
    between = ((means.sum(axis=0) ** 2).sum() - lengths.sum()) / max(classes * (classes - 1), 1)
    if views:
        prior_same, prior_other = shares @ np.array([[view.same, view.other] for view in views])
    else:
        prior_other = between if classes > 1 else (means @ noises.T).mean()
        prior_same = (1 + prior_other) / 2
    evidence = np.minimum(sizes - 1, 14)
    pooled = (evidence @ within + _PRIOR_CLIPS * prior_same) / (evidence.sum() + _PRIOR_CLIPS)
    same = (evidence * within + _POOLED_CLIPS * pooled) / (evidence + _POOLED_CLIPS)
    other = ((classes - 1) * between + _PRIOR_CLASSES * prior_other) / (classes - 1 + _PRIOR_CLASSES)
    return Levels(same, float(other), _ACCEPT_AT)
