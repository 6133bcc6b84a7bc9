"""The vectors of a classifier's examples, kept up to date with as little embedding as possible."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound
from fewsound.classifier.examples import Example
from fewsound.classifier.slowdown import slowdown_for, slowed
from fewsound.encoders.embedding import embed
from fewsound.encoders.protocol import Encoder

_MAX_PIECE_S = 5


@dataclass(frozen=True, eq=False)
class Vectors:
    """`rows` gives each example's id its vectors: one, or one a piece for a background recording."""

    encoder_identity: str = ""
    slowdown: int = 1
    piece_s: int = 1
    rows: Mapping[str, Floats] = field(default_factory=dict)

    def of(self, examples: Sequence[Example]) -> Floats:
        if not examples:
            return np.empty((0, 0), np.float32)
        return np.concatenate([self.rows[example.id] for example in examples])


def update_vectors(known: Vectors, examples: Sequence[Example], encoder: Encoder) -> Vectors:
    """Embed whatever `known` lacks, or made with another encoder, slowdown or piece length."""
    reaches = defaultdict(list)
    for example in examples:
        if example.label is not None:
            reaches[example.label].append(example.high_reach_hz)
    slowdown = slowdown_for(reaches.values())
    lengths = [example.seconds * slowdown for example in examples if example.label is not None]
    piece_s = int(np.clip(round(np.median(lengths or [1])), 1, _MAX_PIECE_S))

    is_current = (known.encoder_identity, known.slowdown) == (encoder.identity, slowdown)
    rows = {
        example.id: known.rows[example.id]
        for example in examples
        if is_current and example.id in known.rows and (example.label is not None or known.piece_s == piece_s)
    }
    if missing := [example for example in examples if example.id not in rows]:
        counts: list[int] = []

        def pieces() -> Iterator[Sound]:  # one example's audio at a time
            for example in missing:
                sound = example.sound()
                counts.append(1 if example.label else max(1, int(sound.seconds * slowdown / piece_s)))
                yield from (
                    replace(sound, samples=each) for each in np.array_split(sound.samples, counts[-1])
                )

        vectors = embed(pieces(), slowed(encoder, slowdown))
        rows |= zip((each.id for each in missing), np.split(vectors, np.cumsum(counts)[:-1]), strict=True)
    return Vectors(encoder.identity, slowdown, piece_s, rows)
