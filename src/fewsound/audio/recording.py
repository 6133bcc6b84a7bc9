"""Any clip as a recording of any length: read in blocks, or cut into excerpts in one pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio.clock import time_at
from fewsound.audio.reading import Clip, clip_name, opened
from fewsound.audio.sound import Sound

_BLOCK_SAMPLES = 1 << 18


class Recording:
    """`rate`, `seconds`, `damaged`, `expansion` and `start` describe what has been read so far."""

    def __init__(self, clip: Clip) -> None:
        self._clip, self.name = clip, clip_name(clip)
        self.rate, self.seconds, self.damaged, self.expansion = 0, 0.0, False, 1.0
        self.start: datetime | None = None

    def time_at(self, seconds: float) -> datetime | None:
        return time_at(self.start, seconds)

    def blocks(self) -> Iterator[Floats]:
        """Mono blocks, at the recording's own rate."""
        self.seconds = 0.0
        samples = 0
        for block in self._blocks():
            samples += len(block)
            self.seconds = samples / self.rate
            yield block

    def measure(self) -> float:
        """Its seconds, by reading it all: a header's length can be wrong."""
        for _ in self.blocks():
            pass
        return self.seconds

    def excerpts(self, spans: Sequence[tuple[float, float]]) -> list[Sound]:
        """One sound for each (start, end) in seconds. Past the recording's end it is short, or empty."""
        sounds = dict(self.each_excerpt(spans))
        return [sounds[index] for index in range(len(spans))]

    def each_excerpt(self, spans: Sequence[tuple[float, float]]) -> Iterator[tuple[int, Sound]]:
        """As `excerpts`, with each span's index, as soon as it is whole: only the open ones are held."""
        pieces: dict[int, list[Floats]] = defaultdict(list)
        times, at = np.array(spans, float).reshape(-1, 2), 0
        is_open = np.ones(len(spans), bool)

        def closed(index: int) -> tuple[int, Sound]:
            is_open[index] = False
            samples = np.concatenate([np.empty(0, np.float32), *pieces.pop(index, [])])
            return index, Sound(samples, self.rate, f"{self.name} at {spans[index][0]:.2f} s")

        for block in self.blocks():
            starts, stops = (np.round(times * self.rate).clip(0, 2**62).astype(np.int64) - at).T
            for index in np.flatnonzero((starts < len(block)) & (stops > 0)).tolist():
                pieces[index].append(block[max(starts[index], 0) : stops[index]].copy())
            at += len(block)
            yield from map(closed, np.flatnonzero(is_open & (stops <= len(block))).tolist())
            if not is_open.any():
                break
        yield from map(closed, np.flatnonzero(is_open).tolist())

    def _blocks(self) -> Iterator[Floats]:
        source = opened(self._clip)
        self.rate = source.rate
        if isinstance(source, Sound):
            for start in range(0, len(source.samples), _BLOCK_SAMPLES):
                yield np.ascontiguousarray(source.samples[start : start + _BLOCK_SAMPLES], np.float32)
            return
        with source:
            self.expansion, self.start = source.expansion, source.start
            yield from source.blocks()
            self.damaged = source.damaged
