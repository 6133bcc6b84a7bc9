"""Each occurrence of a sound, told once when it is recognised and once when it is over."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fewsound.annotations import Event
from fewsound.arrays import Floats
from fewsound.classifier import Classifier

REPLAYED_S = 10.0  # more than a sound takes to be recognised


class RingBuffer:
    """The latest `seconds` of a stream. Times count from the first sample that was added."""

    def __init__(self, rate: int, seconds: float) -> None:
        self.rate, self._ring, self._count = rate, np.zeros(round(seconds * rate), np.float32), 0

    @property
    def seconds(self) -> float:
        return self._count / self.rate

    def add(self, samples: Floats) -> None:
        self._count += len(samples)
        self._ring[self._places(self._count - len(samples), self._count)] = samples[-len(self._ring) :]

    def between(self, start: float, end: float) -> Floats:
        """As much of that stretch as is still held."""
        return self._ring[self._places(round(start * self.rate), min(round(end * self.rate), self._count))]

    def _places(self, first: int, stop: int) -> np.typing.NDArray[np.intp]:
        return np.arange(max(first, self._count - len(self._ring), 0), stop) % len(self._ring)


@dataclass(frozen=True)
class Notice:
    """When it has `started`, the event's end and confidence are those so far."""

    state: Literal["started", "ended"]
    event: Event


class Occurrences:
    """Follows one unbroken stretch of mono audio, through changes of classifier."""

    def __init__(self, classifier: Classifier, rate: int, min_confidence: float, kept_s: float = 0) -> None:
        self.heard = RingBuffer(rate, max(kept_s, REPLAYED_S))
        self._classifier, self._min_confidence = classifier, min_confidence
        self._stream, self._stream_start = classifier.stream(rate, min_confidence=min_confidence), 0.0
        self._sounding: dict[str, Event] = {}
        self._last_ends: dict[str, float] = {}
        self._told_until: dict[str, float] = {}  # by earlier classifiers

    def feed(self, samples: Floats, classifier: Classifier) -> list[Notice]:
        notices = [] if classifier is self._classifier else self._hand_over(classifier)
        self.heard.add(samples)
        return notices + self._notices(self._stream.feed(samples))

    def flush(self) -> list[Notice]:
        return self._notices(self._stream.flush())

    def _hand_over(self, classifier: Classifier) -> list[Notice]:
        """The new classifier hears the latest audio again, so that a sound under way is not lost."""
        heard = self.heard
        self._classifier, self._told_until = classifier, dict(self._last_ends)
        self._stream = classifier.stream(heard.rate, min_confidence=self._min_confidence)
        self._stream_start = max(heard.seconds - REPLAYED_S, 0)
        self._stream.feed(heard.between(self._stream_start, heard.seconds))
        going_on = {event.label for event in self._stream.active}
        notices = [self._end(event) for label, event in list(self._sounding.items()) if label not in going_on]
        self._told_until |= {notice.event.label: notice.event.end for notice in notices}
        return notices

    def _notices(self, ended: list[Event]) -> list[Notice]:
        notices = []
        for events, is_over in ((ended, True), (self._stream.active, False)):
            for found in events:
                start, end = found.start + self._stream_start, found.end + self._stream_start
                if before := self._sounding.get(found.label):
                    start = min(start, before.start)
                elif (start + end) / 2 < self._told_until.get(found.label, 0):
                    continue
                event = self._sounding[found.label] = replace(found, start=start, end=end)
                if not before:
                    notices.append(Notice("started", event))
                if is_over:
                    notices.append(self._end(event))
        return notices

    def _end(self, event: Event) -> Notice:
        del self._sounding[event.label]
        self._last_ends[event.label] = event.end
        return Notice("ended", event)
