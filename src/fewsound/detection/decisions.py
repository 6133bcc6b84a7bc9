"""From candidates to events: one for each occurrence."""

import math
from collections.abc import Iterable
from dataclasses import replace

from fewsound.annotations import Event
from fewsound.detection.detector import NEAR_MISS, Candidate, Detector
from fewsound.detection.foreground import FRAMES_PER_S, to_frames
from fewsound.detection.shapes import LADDER
from fewsound.errors import DataError

_SHARPNESS = 15.0
_SECOND_CLASS_COST = 0.1
_BOUT_GAP = to_frames(1.3)
_SCRAP = LADDER[-1] // 3


def confidence(margin: float) -> float:
    return 1 / (1 + math.exp(-_SHARPNESS * max(margin, -50)))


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
        self._bouts: list[Candidate] = []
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

        undecided = [*self._waiting, *self._bouts]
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
        for bout in [bout for bout in self._bouts if bout.kind == candidate.kind]:
            if candidate.overlap(bout) > -self._bridge(min(candidate, bout, key=lambda c: c.stop)):
                self._bouts.remove(bout)
                candidate = _joined(candidate, bout)
        self._bouts.append(candidate)

    def _bridge(self, earlier: Candidate) -> int:
        """The longest gap that a bout goes on across. A louder sound can hide a steady one for a while."""
        shape = self._detector.shapes[earlier.kind]
        if not shape.is_steady:
            return _BOUT_GAP
        return 2 * max(shape.lengths) if earlier.runs_on else shape.pause

    def _close_bouts(self, now: float) -> None:
        for bout in list(self._bouts):
            shape, bridge = self._detector.shapes[bout.kind], self._bridge(bout)
            next_arrives = 2 * shape.pause if self._live and not bout.runs_on else self._longest
            may_grow = any(c.kind == bout.kind and c.overlap(bout) > -bridge for c in self._waiting)
            if now >= bout.stop + bridge + next_arrives and not may_grow:
                self._bouts.remove(bout)
                self._winners.append(bout)
                self._done.append(bout if shape.is_steady else _without_scraps(bout))

    def _event(self, candidate: Candidate) -> Event:
        frames_per_s = FRAMES_PER_S * self._detector.slowdown
        start, end = round(candidate.start / frames_per_s, 6), round(candidate.stop / frames_per_s, 6)
        return Event(start, end, self._detector.labels[candidate.kind], confidence(candidate.margin))


def _without_scraps(bout: Candidate) -> Candidate:
    """A bout that is barely longer than the longest window is given as the window at its middle."""
    excess = bout.extent - LADDER[-1]
    if not 0 < excess <= _SCRAP:
        return bout
    start = bout.start + excess // 2
    return replace(bout, start=start, stop=start + LADDER[-1])


def _joined(one: Candidate, other: Candidate) -> Candidate:
    last = max(one, other, key=lambda c: c.stop)
    return replace(last, start=min(one.start, other.start), margin=max(one.margin, other.margin))
