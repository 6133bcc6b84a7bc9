"""Feed samples, get events."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

from fewsound.annotations import Event
from fewsound.arrays import Floats
from fewsound.audio.band import warn_if_too_low
from fewsound.audio.mixing import Mixer
from fewsound.audio.sound import checked_rate
from fewsound.detection.chunks import Chunk, Chunker
from fewsound.detection.decisions import Decider, confidence
from fewsound.detection.detector import Candidate, Detector
from fewsound.detection.foreground import FRAMES_PER_S, to_frames

_TICK, _SCORES_LAST = to_frames(0.1), to_frames(0.6)


class Stream:
    """Detects in live audio. The events do not depend on how the samples are split into blocks.

    Times count from the first sample since the last `reset`. Use a stream from one thread at a time.
    """

    def __init__(self, detector: Detector, rate: int, min_confidence: float = 0.5) -> None:
        self._detector, self._min_confidence = detector, min_confidence
        self.rate = checked_rate(rate, "stream")
        warn_if_too_low("stream", self.rate, detector.slowdown)
        self.reset()

    @property
    def seconds(self) -> float:
        """How much has been fed."""
        return self._fed / self.rate

    @property
    def scores(self) -> dict[str, float]:
        """Each class's confidence for what has just been heard."""
        scores = dict.fromkeys(self._detector.labels, 0.0)
        for _, candidate in self._recent:
            label = self._detector.labels[candidate.kind]
            scores[label] = max(scores[label], confidence(candidate.margin))
        return scores

    def reset(self) -> None:
        """Forget everything heard, including sounds that have not yet given their event."""
        detector = self._detector
        tick = _TICK * detector.slowdown
        behind = max(lane.reach + lane.pause + lane.period for lane in detector.lanes) + 2 * tick
        self._chunker = Chunker(detector.hop, tick, behind, 0)
        self._decider = Decider(detector, self._min_confidence, live=True)
        needs_resampling = self.rate != detector.source_rate
        self._resampler = (
            soxr.ResampleStream(self.rate, detector.source_rate, 1) if needs_resampling else None
        )
        self._unsampled: Floats = np.empty(0, np.float32)
        self._recent: list[tuple[int, Candidate]] = []
        self._mixer, self._fed = Mixer(self.rate), 0

    def feed(self, samples: ArrayLike) -> list[Event]:
        """`samples` are [samples] or [samples, channels], float or integer. Returns the new events."""
        mono = self._mixer.feed(samples)
        self._fed += len(np.atleast_1d(samples))
        chunks = (chunk for block in self._resampled(mono) for chunk in self._chunker.feed(block))
        return [event for chunk in chunks for event in self._decider.decide(self._search(chunk), chunk.last)]

    def flush(self) -> list[Event]:
        """End the audio: return the events still held back, and `reset`."""
        rest = list(self._resampled(self._mixer.flush()))
        rest += [self._resampler.resample_chunk(self._unsampled, last=True)] if self._resampler else []
        beyond = max(lane.pause + lane.period for lane in self._detector.lanes)
        events = self._last_events(self._chunker.over(rest, beyond))
        self.reset()
        return events

    def _last_events(self, chunks: Iterable[Chunk]) -> list[Event]:
        return self._decider.finish(
            [found for chunk in chunks for found in self._search(chunk)], self.seconds
        )

    def _search(self, chunk: Chunk) -> list[Candidate]:
        found = self._detector.candidates(chunk, live=True)
        since = chunk.last - _SCORES_LAST * self._detector.slowdown
        self._recent = [each for each in self._recent if each[0] > since] + [
            (chunk.last, each) for each in found
        ]
        return found

    def _resampled(self, samples: Floats) -> Iterator[Floats]:
        """The resampler always gets the same pieces, whatever the caller's blocks."""
        if self._resampler is None:
            yield samples
            return
        held, piece = np.concatenate([self._unsampled, samples]), self.rate // FRAMES_PER_S
        whole = len(held) // piece * piece
        self._unsampled = held[whole:].copy()
        yield from map(self._resampler.resample_chunk, held[:whole].reshape(-1, piece))
