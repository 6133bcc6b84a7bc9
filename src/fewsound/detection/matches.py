"""What the three ways of matching share: a template, its matches, and a scanner that finds them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.protocol import Encoder

NEAR_MISS_ODDS = -2.2  # a confidence of 0.1
_MAX_NEGATIVES, _MAX_RIVALS = 64, 32


@dataclass(frozen=True, eq=False)
class Match:
    """Times are seconds. `vector` is what was heard, as the template sees it, with length 1."""

    template: "Template"
    start: float
    end: float
    score: float
    vector: Floats

    @property
    def odds(self) -> float:
        """The log odds that this is the template's class."""
        return self.template.slope * (self.score - self.template.threshold)


@dataclass(frozen=True)
class Hearing:
    """How one recording or stream is scanned. `each` is `map`, or a parallel one."""

    encoder: Encoder
    rate: int
    least_odds: float = NEAR_MISS_ODDS
    each: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]] = map
    cached: bool = False


class Scanner(Protocol):
    """Finds the same matches, each label's in order of time, however the samples are split into blocks."""

    def feed(self, samples: Floats, is_last: bool) -> list[Match]: ...

    @property
    def settled(self) -> Mapping[str, float]:
        """For each label, the time before which no later match will start."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Template:
    """What was learnt from a class's examples. Its fields are text, numbers and arrays, so it can be cached.

    A match that scores `threshold` is as likely right as wrong. Matches within `pause_s` are one event.
    `negatives` are the vectors of matches that are known to be something else, and `centroid`, if a kind
    has one, is the class's own.
    """

    label: str
    low_hz: float
    high_hz: float
    threshold: float
    pause_s: float = 0.0
    negatives: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    centroid: Floats = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def scanners(cls, templates: Sequence[Self], hearing: Hearing) -> list[Scanner]:
        raise NotImplementedError

    @property
    def slope(self) -> float:
        """Log odds for each unit of score."""
        raise NotImplementedError

    def least_score(self, least_odds: float = NEAR_MISS_ODDS) -> float:
        return self.threshold + least_odds / self.slope

    def match(self, start: float, end: float, score: float, vector: Floats, likeness: float) -> Match:
        """`likeness` is the vector's cosine with the class. Being nearer to a negative costs the excess."""
        if len(self.negatives):
            score -= max(float((self.negatives @ vector).max()) - likeness, 0)
        return Match(self, start, end, score, vector)

    def settle(self, encoder: Encoder) -> Self:
        """Take in a change to the negatives."""
        return self

    def beside(self, others: Sequence[Self]) -> Self:
        """Know other classes of this kind by their centroids, without searching their examples."""
        rivals = [other.centroid for other in others if other.label != self.label and len(other.centroid)]
        rivals.sort(key=lambda rival: -float(rival @ self.centroid))
        return replace(self, negatives=np.array(rivals[:_MAX_RIVALS], np.float32))

    def refusing(self, wrong: Sequence[Match], highest: float) -> Self:
        """Learn from matches of other sounds. `highest` is the best score that such sounds usually get."""
        # A sound that comes nowhere near is no negative, so that it can sound at the same time as the class.
        near = (match for match in wrong if match.score > self.least_score())
        nearest = sorted(near, key=lambda match: -match.score)[:_MAX_NEGATIVES]
        return replace(
            self, negatives=np.array([*self.negatives, *(each.vector for each in nearest)], np.float32)
        )


class Recent:
    """The latest rows of an array that grows, addressed from its very first row."""

    def __init__(self, *shape: int) -> None:
        self._room: Floats = np.empty((0, *shape), np.float32)  # from `first` on, with space for more
        self.first = self._count = 0

    def __len__(self) -> int:
        return self.first + self._count

    def __getitem__(self, span: slice) -> Floats:
        stop = len(self) if span.stop is None else min(span.stop, len(self))
        return self._room[max(span.start - self.first, 0) : max(stop - self.first, 0)]

    def add(self, rows: Floats) -> None:
        count = self._count + len(rows)
        if count > len(self._room):
            kept, self._room = self._room, np.empty((count + self._count, *rows.shape[1:]), np.float32)
            self._room[: self._count] = kept[: self._count]
        self._room[self._count : count], self._count = rows, count

    def forget(self, before: int) -> None:
        gone = min(max(before - self.first, 0), self._count)
        self._room, self.first, self._count = self._room[gone:], self.first + gone, self._count - gone
