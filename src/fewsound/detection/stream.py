"""Feed samples, get events."""

import numpy as np
from numpy.typing import ArrayLike

from fewsound.annotations import Event
from fewsound.arrays import Floats
from fewsound.audio.mixing import Mixer
from fewsound.audio.sound import checked_rate
from fewsound.detection.detector import Detector, Tracker
from fewsound.detection.matches import Hearing
from fewsound.scoring.confidence import confidence

_TICK_S, _SCORES_LAST_S = 0.16, 0.6  # most of a stream's cost is for each tick, not for its samples


class Stream:
    """Detects in live audio. The events are `detect`'s, however the samples are split into blocks.

    Times count from the first sample since the last `reset`. Use a stream from one thread at a time.
    """

    def __init__(self, detector: Detector, rate: int, min_confidence: float = 0.5) -> None:
        self._detector, self._min_confidence = detector, min_confidence
        self.rate = checked_rate(rate, "stream")
        detector.warn_if_too_low("stream", self.rate)
        self.reset()

    @property
    def seconds(self) -> float:
        """How much has been fed."""
        return self._fed / self.rate

    @property
    def active(self) -> list[Event]:
        """The events that are sure and not yet over, with their ends so far. `feed` returns each later."""
        return self._tracker.active

    @property
    def scores(self) -> dict[str, float]:
        """Each class's confidence for what has just been heard."""
        scores = dict.fromkeys((template.label for template in self._detector.templates), 0.0)
        for _, label, odds in self._recent:
            scores[label] = max(scores[label], confidence(odds))
        return scores

    def reset(self) -> None:
        """Forget everything heard, including sounds that have not yet given their event."""
        hearing = Hearing(self._detector.encoder, self.rate)
        self._tracker = Tracker(self._detector.templates, hearing, self._min_confidence)
        self._held: Floats = np.empty(0, np.float32)
        self._recent: list[tuple[float, str, float]] = []
        self._mixer, self._fed, self._ticks = Mixer(self.rate), 0, 0

    def feed(self, samples: ArrayLike) -> list[Event]:
        """`samples` are [samples] or [samples, channels], float or integer. Returns the events that ended."""
        held = np.concatenate([self._held, self._mixer.feed(samples)])
        self._fed += len(np.atleast_1d(samples))
        tick = round(_TICK_S * self.rate)
        whole = len(held) // tick * tick
        self._held = held[whole:].copy()
        return [event for piece in held[:whole].reshape(-1, tick) for event in self._tick(piece)]

    def flush(self) -> list[Event]:
        """End the audio: return the events still held back, and `reset`."""
        events = self._tracker.feed(np.concatenate([self._held, self._mixer.flush()]), is_last=True)
        self.reset()
        return events

    def _tick(self, samples: Floats) -> list[Event]:
        events = self._tracker.feed(samples)
        self._ticks += 1
        now = self._ticks * _TICK_S
        self._recent = [each for each in self._recent if each[0] > now - _SCORES_LAST_S]
        self._recent += [(now, match.template.label, match.odds) for match in self._tracker.latest]
        return events
