"""From a stretch of audio to the windows in it that may be occurrences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewsound.arrays import Bools, Floats
from fewsound.detection.chunks import Chunk
from fewsound.detection.foreground import band_power, frame_samples
from fewsound.detection.shapes import Shape
from fewsound.detection.templates import Templates
from fewsound.detection.windows import Lane, Stretches, Windows, propose
from fewsound.encoders.protocol import Encoder

NEAR_MISS = -0.16
_SECOND_LOOK = -0.12
_SECOND_LOOK_AT_SPEECH = -0.24  # the words around a word change its frames more
_FINALISTS = 2
_MOSTLY_ALONE = 0.7
_LONG_ENOUGH = 75
_LIVE_SLACK = 3


@dataclass(frozen=True)
class Candidate:
    """`start` and `stop` are frames of the recording. If the sound `runs_on`, a better window may follow."""

    start: int
    stop: int
    kind: int
    margin: float
    runs_on: bool = False
    vector: Floats | None = field(default=None, compare=False)

    @property
    def extent(self) -> int:
        return self.stop - self.start

    def overlap(self, other: "Candidate") -> int:
        """Negative for a gap."""
        return min(self.stop, other.stop) - max(self.start, other.start)


@dataclass(frozen=True, eq=False)
class Detector:
    """Works on audio at the encoder's rate, played `slowdown` times slower than it was recorded."""

    encoder: Encoder
    slowdown: int
    labels: Sequence[str]
    shapes: Sequence[Shape]
    templates: Templates

    @property
    def hop(self) -> int:
        return frame_samples(self.encoder.sample_rate)

    @property
    def source_rate(self) -> int:
        """The rate at which a recording is read."""
        return self.encoder.sample_rate * self.slowdown

    def heard_hz(self, rate: int) -> float:
        """The highest frequency that counts in a recording made at `rate`."""
        return min(rate, self.source_rate) / 2

    @cached_property
    def lanes(self) -> dict[Lane, Bools]:
        """Each lane, and which classes use it."""
        ways = [(shape.is_steady, shape.pause) for shape in self.shapes]
        lanes = {}
        for way in sorted(set(ways)):
            shapes = [shape for shape, own in zip(self.shapes, ways, strict=True) if own == way]
            lengths = tuple(sorted({length for shape in shapes for length in shape.lengths}))
            lane = Lane(*way, lengths, min(shape.shortest for shape in shapes))
            lanes[lane] = np.array([own == way for own in ways])
        return lanes

    def candidates(self, chunk: Chunk, live: bool = False) -> list[Candidate]:
        """A `live` chunk has no audio ahead, so its windows are those that ended a pause ago."""
        power = band_power(chunk.samples, self.encoder.sample_rate)
        found: list[Candidate] = []
        for lane in self.lanes:
            first, last = _live_range(chunk, lane) if live else (chunk.first, chunk.last)
            if first >= last:
                continue
            foreground = lane.foreground(power)
            windows = propose(foreground, lane, first - chunk.origin, last - chunk.origin, chunk.origin)
            stretches = Stretches(self.encoder, chunk.samples, foreground)
            for group, vectors in stretches.pooled(windows.spans):
                found += self._judge(lane, stretches, windows[group], vectors, chunk.origin)
        return found

    def _judge(
        self, lane: Lane, stretches: Stretches, windows: Windows, vectors: Floats, origin: int
    ) -> Iterator[Candidate]:
        """Take a second look at the best of a group: alone, and against the background beside it."""
        extent = np.ptp(windows.spans)
        first_margins = self._margins(lane, windows, vectors)
        backgrounds: dict[tuple[int, int], Floats | None] = {}
        for at in self._finalists(windows, first_margins):
            window, vector, margins = windows[at : at + 1], vectors[at : at + 1], first_margins[at]
            if not lane.is_steady and np.ptp(window.spans) < min(_MOSTLY_ALONE * extent, _LONG_ENOUGH):
                vector = stretches.vectors(window.spans)
                margins = self._margins(lane, window, vector)[0]
            if not lane.is_steady and margins.max() > NEAR_MISS:
                background = _background_of(window, stretches, backgrounds)
                margins = self._margins(lane, window, vector, background)[0]
            start, stop = (window.spans[0] + origin).tolist()
            for kind in np.flatnonzero(margins > NEAR_MISS).tolist():
                yield Candidate(start, stop, kind, float(margins[kind]), bool(window.runs_on[0]), vector[0])

    def _finalists(self, windows: Windows, margins: Floats) -> list[int]:
        """The promising windows, less those that mostly repeat better ones of the same class."""
        best, kinds, spans = margins.max(axis=1), margins.argmax(axis=1), windows.spans
        chosen: list[int] = []
        for at in np.argsort(-best, kind="stable").tolist():
            if best[at] <= (_SECOND_LOOK_AT_SPEECH if self.shapes[kinds[at]].is_spoken else _SECOND_LOOK):
                continue
            shared = np.minimum(spans[chosen, 1], spans[at, 1]) - np.maximum(spans[chosen, 0], spans[at, 0])
            repeats = (shared > 0.5 * np.ptp(spans[at])) & (kinds[chosen] == kinds[at])
            if repeats.sum() < _FINALISTS or self.shapes[kinds[at]].is_steady:
                chosen.append(at)
        return chosen

    def _margins(
        self, lane: Lane, windows: Windows, vectors: Floats, background: Floats | None = None
    ) -> Floats:
        extents = np.diff(windows.spans)
        shortest, longest = self._extent_limits
        fits = self.lanes[lane] & (extents >= shortest) & (extents <= longest)
        return np.where(fits, self.templates.margins(vectors, windows, background), -np.inf)

    @cached_property
    def _extent_limits(self) -> Floats:
        return np.array([[shape.shortest, 1.5 * max(shape.lengths)] for shape in self.shapes]).T


def _background_of(
    window: Windows, stretches: Stretches, known: dict[tuple[int, int], Floats | None]
) -> Floats | None:
    """Windows that overlap share one, which is kept in `known`."""
    start, stop = window.spans[0].tolist()
    for (begin, end), background in known.items():
        if begin < stop and start < end:
            return background
    return known.setdefault((start, stop), stretches.background((start, stop)))


def _live_range(chunk: Chunk, lane: Lane) -> tuple[int, int]:
    """A lane with a long pause is in no hurry, so it looks less often."""
    first, last = (frame // lane.period * lane.period - lane.pause for frame in (chunk.first, chunk.last))
    # More audio can move a window's end, so look a little further back.
    return first - _LIVE_SLACK * (first < last), last
