"""Clips to vectors: `embed` gathers `embed_each`, which runs `embedder_for` on all cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from operator import length_hint
from typing import TypeVar

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Clip, Sound, as_clips, read
from fewsound.encoders.generated import plain_noises
from fewsound.encoders.loading import EncoderLike, load_encoder
from fewsound.encoders.protocol import Encoder
from fewsound.errors import AudioError, EncoderError
from fewsound.parallel import map_ordered, thread_count
from fewsound.progress import progress
from fewsound.storage import Cache, cache_key

R = TypeVar("R")
Embedder = Callable[[Sound], Floats]

_BATCH_CLIPS = 12
_READ_AHEAD_SAMPLES = 1 << 19
_TURN_WAIT_S = 0.004


def embed(clips: Clip | Iterable[Clip], encoder: EncoderLike = "default") -> Floats:
    """float32 [clips, dimensions]. A clip is a path or `(samples, rate)`; a folder stands for its audio."""
    loaded = load_encoder(encoder)
    vectors = all_or_raise(embed_each(as_clips(clips), loaded, lambda _, vector: vector))
    if not vectors:
        return np.empty((0, len(loaded.vector(np.zeros(loaded.sample_rate, np.float32)))), np.float32)
    return np.stack(vectors)


@lru_cache(maxsize=8)
def noise_vectors(encoder: Encoder) -> Floats:
    return embed([Sound(noise, encoder.sample_rate) for noise in plain_noises(encoder.sample_rate)], encoder)


def embed_each(
    clips: Iterable[Clip], encoder: Encoder, answer: Callable[[Sound, Floats], R], cache: bool = True
) -> Iterator[tuple[Clip, R | AudioError]]:
    """Yield each clip with `answer(sound, vector)`, or with the reason that it cannot be read.

    Many clips go to a thread a few at a time, to keep CPU caches warm.
    """

    def run(batch: list[Clip]) -> list[tuple[Clip, R | AudioError]]:
        results = (
            sound if isinstance(sound, AudioError) else answer(sound, embedder(sound))
            for sound in _read_ahead(batch, turns)
        )
        return list(zip(batch, results, strict=True))

    total, remaining, turns = length_hint(clips), iter(clips), threading.Lock()
    size = min(_BATCH_CLIPS, 1 + total // (_BATCH_CLIPS * thread_count()))
    embedder = embedder_for(encoder, cache)
    results = map_ordered(run, iter(lambda: list(islice(remaining, size)), []))
    yield from progress(chain.from_iterable(results), total or None, "embedding")


def all_or_raise(results: Iterable[tuple[Clip, R | AudioError]]) -> list[R]:
    found = []
    for _, result in results:
        if isinstance(result, AudioError):
            raise result
        found.append(result)
    return found


def embedder_for(encoder: Encoder, cached: bool = True) -> Embedder:
    """Each sound is its own call: int8 scales are taken from the input, so a batch would couple its clips."""
    cache = Cache(limit_mb=None if cached else 0)

    def embedder(sound: Sound) -> Floats:
        key = cache_key("vector", encoder.identity, sound.rate, np.ascontiguousarray(sound.samples).data)
        if known := cache.get(key):
            return np.frombuffer(known, "<f4")
        samples = sound.at_rate(encoder.sample_rate).samples
        vector = encoder.vector(samples if len(samples) else np.zeros(1, np.float32))
        if not np.isfinite(vector).all():
            raise EncoderError(f"{sound.name}: the encoder {encoder.source} gave NaN or infinite values")
        cache.put(key, vector.astype("<f4", copy=False).tobytes())
        return vector

    return embedder


def _read_ahead(clips: list[Clip], turns: threading.Lock) -> Iterator[Sound | AudioError]:
    """Decode several clips in a row, unless they are long.

    Short files are mostly Python work, and two threads at it pass the GIL to and fro. So they take turns,
    but do not wait for a long file.
    """
    waiting = clips[::-1]
    while waiting:
        ready: list[Sound | AudioError] = []
        has_turn, samples = turns.acquire(timeout=_TURN_WAIT_S), 0
        try:
            while waiting and samples < _READ_AHEAD_SAMPLES:
                try:
                    ready.append(sound := read(waiting.pop()))
                    samples += len(sound.samples)
                except AudioError as error:
                    ready.append(error)
        finally:
            if has_turn:
                turns.release()
        yield from ready
