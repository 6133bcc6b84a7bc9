"""Clips to vectors, on all cores and through the cache."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from operator import length_hint
from typing import TypeVar

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Clip, Sound, as_clips, read
from fewsound.encoders.cache import VectorCache, content_key
from fewsound.encoders.generated import plain_noises
from fewsound.encoders.loading import EncoderLike, load_encoder
from fewsound.encoders.protocol import Encoder
from fewsound.errors import AudioError, EncoderError
from fewsound.parallel import map_ordered
from fewsound.progress import progress

T = TypeVar("T")
R = TypeVar("R")
Embedder = Callable[[Sound], Floats]


def embed(clips: Clip | Iterable[Clip], encoder: EncoderLike = "default") -> Floats:
    """float32 [clips, dimensions]. A clip is a path or `(samples, rate)`; a folder stands for its audio."""
    loaded = load_encoder(encoder)
    vectors = list(with_embedder(lambda clip, embedder: embedder(read(clip)), as_clips(clips), loaded))
    if not vectors:
        return np.empty((0, len(loaded.vector(np.zeros(loaded.sample_rate, np.float32)))), np.float32)
    return np.stack(vectors)


@lru_cache(maxsize=8)
def noise_vectors(encoder: Encoder) -> Floats:
    return embed([Sound(noise, encoder.sample_rate) for noise in plain_noises(encoder.sample_rate)], encoder)


def embed_each(clips: Iterable[Clip], encoder: Encoder) -> Iterator[tuple[Clip, Floats | AudioError]]:
    """Yield each clip with its vector, or with the reason that it has none."""
    return for_each_sound(lambda sound, embedder: embedder(sound), clips, encoder)


def for_each_sound(
    work: Callable[[Sound, Embedder], R], clips: Iterable[Clip], encoder: Encoder
) -> Iterator[tuple[Clip, R | AudioError]]:
    def attempt(clip: Clip, embedder: Embedder) -> tuple[Clip, R | AudioError]:
        try:
            return clip, work(read(clip), embedder)
        except AudioError as error:
            return clip, error

    return with_embedder(attempt, clips, encoder)


def with_embedder(work: Callable[[T, Embedder], R], items: Iterable[T], encoder: Encoder) -> Iterator[R]:
    """Run `work` on each item, in parallel and in order, handing it the function that embeds one sound.

    Each sound is its own call: int8 scales are taken from the input, so a batch would couple its clips.
    """
    with VectorCache() as cache:

        def embedder(sound: Sound) -> Floats:
            key = content_key(encoder.identity, sound)
            if (vector := cache.get(key)) is None:
                samples = sound.at_rate(encoder.sample_rate).samples
                vector = encoder.vector(samples if len(samples) else np.zeros(1, np.float32))
                if not np.isfinite(vector).all():
                    raise EncoderError(f"{sound.name}: the encoder {encoder.source} gave NaN or infinite values")
                cache.put(key, vector)
            return vector

        results = map_ordered(lambda item: work(item, embedder), items)
        yield from progress(results, length_hint(items) or None, "embedding")
