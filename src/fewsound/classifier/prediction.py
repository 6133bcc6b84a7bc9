"""A classifier's answer for one clip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from fewsound.scoring.head import Scores


@dataclass(frozen=True)
class Prediction:
    """`label` is None for "none of these"; `closest` is always a class.

    `confidence` is the probability that `closest` is right. `scores` has that probability for every class,
    and falls short of 1 in total by the chance that the clip is none of them. `label` is None exactly when
    that chance is above `confidence`.
    """

    label: str | None
    closest: str
    confidence: float
    scores: Mapping[str, float] = field(repr=False)

    @classmethod
    def from_scores(cls, scores: Scores, labels: Sequence[str], is_silent: bool) -> Self:
        """From the scores of a single clip."""
        probabilities = [0.0] * len(labels) if is_silent else scores.probabilities[0].tolist()
        index = int(scores.closest[0])
        label = labels[index] if scores.accepted[0] and not is_silent else None
        return cls(label, labels[index], probabilities[index], dict(zip(labels, probabilities, strict=True)))
