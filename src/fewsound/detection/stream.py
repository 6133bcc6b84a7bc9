"""Feed samples, get events."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fewsound.annotations import Event
from fewsound.audio import Sound, read
from fewsound.encoders.protocol import Encoder
from fewsound.heads.head import Head


class Stream:
    def __init__(self, encoder: Encoder, head: Head, labels: Sequence[str], rate: int, min_confidence: float) -> None:
        self._encoder, self._head, self._labels, self._rate = encoder, head, labels, rate
        self._min_confidence = min_confidence
        self.reset()

    def reset(self) -> None:
        self._samples, self._at, self._free_at = np.empty(0, np.float32), 0.0, 0.0
        self.scores = dict.fromkeys(self._labels, 0.0)

    def feed(self, samples: ArrayLike) -> list[Event]:
        self._samples = np.concatenate([self._samples, read((samples, self._rate)).samples])
        events = []
        while len(self._samples) >= self._rate:
            events += self._look()
            self._samples, self._at = self._samples[self._rate // 4 :], self._at + 0.25
        return events

    def flush(self) -> list[Event]:
        events = self._look() if len(self._samples) > self._rate // 10 else []
        self.reset()
        return events

    def _look(self) -> list[Event]:
        sound = Sound(self._samples[: self._rate], self._rate).at_rate(self._encoder.sample_rate)
        scores = self._head.score(self._encoder.vector(sound.samples)[None]).probabilities[0]
        self.scores = dict(zip(self._labels, scores.tolist(), strict=True))
        if scores.max() < self._min_confidence or self._at < self._free_at or sound.is_silent:
            return []
        self._free_at = self._at + 1.5
        return [Event(self._at, self._at + sound.seconds, self._labels[int(scores.argmax())], float(scores.max()))]
