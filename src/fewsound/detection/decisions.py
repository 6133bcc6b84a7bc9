"""From candidates to events: one for each occurrence."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fewsound.annotations import Event
from fewsound.detection.detector import NEAR_MISS, Candidate, Detector
from fewsound.detection.foreground import FRAMES_PER_S
from fewsound.detection.shapes import LADDER
from fewsound.errors import DataError

_SHARPNESS = 15.0
_SECOND_CLASS_COST = 0.1
_SCRAP = LADDER[-1] // 3


def confidence(margin: float) -> float:
    return 1 / (1 + math.exp(-_SHARPNESS * max(margin, -50)))


@dataclass
class _Bout:
    """Neighbouring windows of one class: the extent of them `all`, and of the `best` that fit one window."""

    all: Candidate
    best: Candidate

    def absorb(self, other: "_Bout") -> None:
        self.all = _joined(self.all, other.all)
        both = _joined(self.best, other.best)
        self.best = both if both.extent <= LADDER[-1] else max(self.best, other.best, key=lambda c: c.margin)


class Decider:
    """Holds each candidate until no better one can come. A `live` decider waits as little as it can."""

    def __init__(self, detector: Detector, min_confidence: float, live: bool) -> None:
        if not 0 <= min_confidence <= 1:
            raise DataError(f"the least confidence is a number from 0 to 1, not {min_confidence}")
        self._detector, self._min_confidence, self._live = detector, min_confidence, live
        self._centroids = detector.templates.centroids
        self._longest = max(max(lane.lengths) + lane.pause for lane in detector.lanes)
        self._waiting: list[Candidate] = []
        self._winners: list[Candidate] = []
        self._bouts: list[_Bout] = []
        self._done: list[Candidate] = []

    def decide(self, arrived: Iterable[Candidate], now: float) -> list[Event]:
        """`now` is the frame up to which the audio has been searched."""
        queue, self._waiting = sorted([*self._waiting, *arrived], key=lambda c: -c.margin), []
        for candidate in queue:
            if now < self._ripe_at(candidate) or any(
                candidate.overlap(better) > 0 for better in self._waiting
            ):
                self._waiting.append(candidate)
            elif (judged := self._against_winners(candidate)).margin > NEAR_MISS:
                self._admit(judged)
        self._close_bouts(now)
        self._winners = [winner for winner in self._winners if winner.stop > now - 4 * self._longest]

        undecided = [*self._waiting, *(bout.all for bout in self._bouts)]
        settled = math.inf if self._live else min([now - self._longest, *(c.start for c in undecided)])
        ready = sorted((c for c in self._done if c.start < settled), key=lambda c: (c.start, c.stop, c.kind))
        self._done = [c for c in self._done if c.start >= settled]
        return [event for event in map(self._event, ready) if event.confidence >= self._min_confidence]

    def finish(self, arrived: Iterable[Candidate], seconds: float) -> list[Event]:
        """The last events of audio that lasted `seconds`."""
        return [replace(event, end=min(event.end, seconds)) for event in self.decide(arrived, math.inf)]

    def _ripe_at(self, candidate: Candidate) -> int:
        shape = self._detector.shapes[candidate.kind]
        if not self._live:
            return candidate.stop + self._longest
        if candidate.runs_on and not shape.is_spoken:  # wait for the longest window that could hold it
            return max(candidate.stop, candidate.start + max(shape.lengths)) + shape.pause * 3 // 2
        return candidate.stop + shape.pause + candidate.runs_on * shape.pause // 2

    def _against_winners(self, candidate: Candidate) -> Candidate:
        """Where a sound already has a class, another must be there in its own right."""
        shape, cost = self._detector.shapes[candidate.kind], 0.0
        for winner in self._winners:
            overlap = candidate.overlap(winner)
            if winner.margin < 0 <= candidate.margin or overlap <= -shape.pause / 3:
                continue
            if winner.kind == candidate.kind:
                is_new = shape.is_steady or overlap < 0
                cost = cost if shape.joins and is_new and candidate.margin >= 0 else math.inf
            elif shape.is_steady == self._detector.shapes[winner.kind].is_steady:
                alike = max(float(self._centroids[winner.kind] @ self._centroids[candidate.kind]), 0)
                cost = max(
                    cost, overlap / min(winner.extent, candidate.extent) * (_SECOND_CLASS_COST + alike / 2)
                )
        return replace(candidate, margin=candidate.margin - cost)

    def _admit(self, candidate: Candidate) -> None:
        self._winners.append(candidate)
        shape = self._detector.shapes[candidate.kind]
        if not shape.joins or candidate.margin < 0:
            self._done.append(candidate)
            return
        bout = _Bout(candidate, candidate)
        for other in [b for b in self._bouts if b.all.kind == candidate.kind]:
            earlier = min(candidate, other.all, key=lambda c: c.stop)
            if candidate.overlap(other.all) > -self._bridge(earlier):
                self._bouts.remove(other)
                bout.absorb(other)
        self._bouts.append(bout)

    def _bridge(self, earlier: Candidate) -> int:
        """The longest gap that a bout goes on across. A louder sound can hide a steady one for a while."""
        shape = self._detector.shapes[earlier.kind]
        return 2 * max(shape.lengths) if shape.is_steady and earlier.runs_on else shape.pause

    def _close_bouts(self, now: float) -> None:
        for bout in list(self._bouts):
            whole, shape = bout.all, self._detector.shapes[bout.all.kind]
            bridge, is_over = self._bridge(whole), self._live and not whole.runs_on
            if now < whole.stop + bridge + (0 if is_over else self._longest):
                continue
            if any(c.kind == whole.kind and c.overlap(whole) > -bridge for c in self._waiting):
                continue
            self._bouts.remove(bout)
            self._winners.append(whole)
            barely_longer = not shape.is_steady and LADDER[-1] < whole.extent <= LADDER[-1] + _SCRAP
            self._done.append(bout.best if barely_longer else whole)

    def _event(self, candidate: Candidate) -> Event:
        frames_per_s = FRAMES_PER_S * self._detector.slowdown
        start, end = round(candidate.start / frames_per_s, 6), round(candidate.stop / frames_per_s, 6)
        return Event(start, end, self._detector.labels[candidate.kind], confidence(candidate.margin))


def _joined(one: Candidate, other: Candidate) -> Candidate:
    last = max(one, other, key=lambda c: c.stop)
    return replace(last, start=min(one.start, other.start), margin=max(one.margin, other.margin))
