"""A recording of any length as overlapping chunks, in constant memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats


@dataclass(frozen=True, eq=False)
class Chunk:
    """`samples` begin at the recording's frame `origin`. It owns windows that end in (`first`, `last`]."""

    samples: Floats
    origin: int
    first: int
    last: int


class Chunker:
    """Chunks own `step` frames each, with context `behind` and `ahead`, whatever the blocks' sizes."""

    def __init__(self, hop: int, step: int, behind: int, ahead: int) -> None:
        self._hop, self._step, self._behind, self._ahead = hop, step, behind, ahead
        self._blocks: list[Floats] = []
        self._origin = self._first = self.samples_seen = 0

    def feed(self, samples: Floats) -> Iterator[Chunk]:
        self._blocks.append(samples)
        self.samples_seen += len(samples)
        while self.samples_seen >= (self._first + self._step + self._ahead) * self._hop:
            yield self._cut()

    def finish(self, beyond: int = 0) -> Iterator[Chunk]:
        """The last chunks, until they own `beyond` frames past the end."""
        while self.samples_seen and self.samples_seen > (self._first - beyond) * self._hop:
            yield self._cut()

    def over(self, blocks: Iterable[Floats], beyond: int = 0) -> Iterator[Chunk]:
        for block in blocks:
            yield from self.feed(block)
        yield from self.finish(beyond)

    def _cut(self) -> Chunk:
        held = self._blocks[0] if len(self._blocks) == 1 else np.concatenate(self._blocks)
        last = self._first + self._step
        chunk = Chunk(
            held[: (last + self._ahead - self._origin) * self._hop], self._origin, self._first, last
        )
        origin = max(last - self._behind, 0)
        self._blocks, self._origin, self._first = [held[(origin - self._origin) * self._hop :]], origin, last
        return chunk
