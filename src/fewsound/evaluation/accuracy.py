"""Accuracy over episodes, with its interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewsound.arrays import Floats
from fewsound.data.episodes import Episodes
from fewsound.encoders.protocol import ViewPrior
from fewsound.scoring.linear import fit_rule

Z_95 = 1.96
_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Accuracy:
    """`interval` is the half-width of the 95% interval of `mean` over the drawing of episodes."""

    mean: float
    interval: float

    @classmethod
    def over(cls, episode_accuracies: Floats) -> Self:
        count = len(episode_accuracies)
        interval = Z_95 * episode_accuracies.std(ddof=1) / np.sqrt(count) if count > 1 else 1.0
        return cls(float(episode_accuracies.mean()), float(interval))

    def __str__(self) -> str:
        return f"{self.mean:.3f} ± {self.interval:.3f}"


def centroid_accuracy(vectors: Floats, episodes: Episodes) -> Accuracy:
    """Give each query the class of the nearest support centroid, by Euclidean distance."""

    def closeness(support: Floats, queries: Floats) -> Floats:
        centroids = support.mean(axis=2)
        return np.asarray(2 * queries @ centroids.swapaxes(1, 2) - (centroids**2).sum(axis=2)[:, None])

    return _accuracy(vectors, episodes, closeness)


def classifier_accuracy(vectors: Floats, episodes: Episodes, views: Sequence[ViewPrior]) -> Accuracy:
    """Give each query the `closest` class of the rule that `Classifier.fit` would learn from the support."""
    _, ways, shots = episodes.support.shape
    members = np.repeat(np.eye(ways, dtype=np.float32), shots, axis=0)

    def closeness(support: Floats, queries: Floats) -> Floats:
        rule = fit_rule(support.reshape(len(support), ways * shots, -1), members, views)
        return rule.closeness(rule.adapt(queries))

    return _accuracy(vectors, episodes, closeness)


def wilson_interval(right: float, total: int) -> tuple[float, float]:
    """The 95% interval of a proportion, which stays honest near 0 and 1."""
    centre = (right + Z_95**2 / 2) / (total + Z_95**2)
    reach = Z_95 * np.sqrt(right * (total - right) / total + Z_95**2 / 4) / (total + Z_95**2)
    return max(0.0, float(centre - reach)), min(1.0, float(centre + reach))


def _accuracy(vectors: Floats, episodes: Episodes, closeness: Callable[[Floats, Floats], Floats]) -> Accuracy:
    """`closeness` takes [episodes, ways, shots, d] and [episodes, ways, d] to [episodes, queries, ways]."""
    count, ways, shots = episodes.support.shape
    step = max(1, _VALUES_AT_ONCE // (ways * shots * vectors.shape[1]))

    def batch(start: int) -> Floats:
        support, queries = (
            vectors[part[start : start + step]] for part in (episodes.support, episodes.query)
        )
        return np.asarray((closeness(support, queries).argmax(axis=2) == np.arange(ways)).mean(axis=1))

    return Accuracy.over(np.concatenate([batch(start) for start in range(0, count, step)]))
