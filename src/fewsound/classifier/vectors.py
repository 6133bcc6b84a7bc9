"""The vectors of a classifier's examples, kept up to date with as little embedding as possible."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound
from fewsound.audio.band import slowdown_for, slowed
from fewsound.classifier.examples import Example
from fewsound.encoders.embedding import with_embedder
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
        pieces = (
            (example.id, piece)
            for example in missing
            for piece in _pieces(example, slowdown, piece_s, encoder)
        )
        found = defaultdict(list)
        for example_id, vector in with_embedder(
            lambda item, embedder: (item[0], embedder(item[1])), pieces, encoder
        ):
            found[example_id].append(vector)
        rows |= {example_id: np.stack(vectors) for example_id, vectors in found.items()}
    return Vectors(encoder.identity, slowdown, piece_s, rows)


def _pieces(example: Example, slowdown: int, piece_s: int, encoder: Encoder) -> Iterator[Sound]:
    sound = slowed(example.sound(), slowdown, encoder.sample_rate)
    count = 1 if example.label is not None else max(1, int(sound.seconds / piece_s))
    for samples in np.array_split(sound.samples, count):
        yield Sound(samples, sound.rate, sound.name)
