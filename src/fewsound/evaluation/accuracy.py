"""Accuracy over episodes, with its interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewsound.arrays import Floats
from fewsound.data.episodes import Episodes

Z_95 = 1.96
_SIMILARITIES_AT_ONCE = 1 << 22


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
    count, ways, shots = episodes.support.shape
    step = max(1, _SIMILARITIES_AT_ONCE // (ways * shots * vectors.shape[1]))
    accuracies = []
    for start in range(0, count, step):
        centroids = vectors[episodes.support[start : start + step]].mean(axis=2)
        queries = vectors[episodes.query[start : start + step]]
        closeness = 2 * queries @ centroids.transpose(0, 2, 1) - (centroids**2).sum(axis=2)[:, None]
        accuracies.append((closeness.argmax(axis=2) == np.arange(ways)).mean(axis=1))
    return Accuracy.over(np.concatenate(accuracies))
