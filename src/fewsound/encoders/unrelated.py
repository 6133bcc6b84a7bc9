"""What a preset makes of talk and everyday sound in general. Detection measures each class against it."""

import math
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from fewsound.arrays import Floats, unit
from fewsound.audio import Sound
from fewsound.encoders.embedding import embed
from fewsound.encoders.generated import assorted_sounds
from fewsound.encoders.protocol import Encoder, view_of
from fewsound.encoders.whisper.presets import PRESETS, REFERENCE_FOLDER
from fewsound.storage import atomic_write

# Whole steps either side of zero, for each matrix. Coarse ones keep the package small.
_LEVELS = {"projection": 31, "directions": 31, "under_talk": 63}
_SOUND_SHARES = {"words": 0.1, "sounds": 0.55, "modulations": 0.35}
_RIDGE, _GENERATED_DIRECTIONS = 1.6, 48


def has_unrelated(encoder: Encoder) -> bool:
    return encoder.source in PRESETS


def file_name(preset: str) -> str:
    return f"{preset}-unrelated.npz"


@cache
def unrelated(preset: str, name: str) -> Floats:
    """One of these, read when first needed:

    `centre` and `projection` take Whisper's states to frames, and `under_talk`, whose last row is a bias,
    says what other talk makes of those. Vectors of a second of any sound have this `mean`, and `variances`
    along their strongest `directions`; the last is that of each of the others.
    """
    with np.load(REFERENCE_FOLDER / file_name(preset)) as arrays:
        return np.asarray(arrays[name] * arrays.get(f"{name}.step", 1), np.float32)


def write_unrelated(path: Path, arrays: Mapping[str, Floats]) -> None:
    stored: dict[str, Any] = {name: array.astype(np.float32) for name, array in arrays.items()}
    for name in sorted(_LEVELS.keys() & arrays.keys()):
        step = np.abs(stored[name]).max(axis=1, keepdims=True) / _LEVELS[name]
        stored |= {name: np.rint(stored[name] / step).astype(np.int8), f"{name}.step": step}
    with atomic_write(path) as file:
        np.savez_compressed(file, **stored)


def as_sound(encoder: Encoder, vectors: Floats) -> Floats:
    """Unit vectors of the views that tell everyday sounds apart, in fixed shares."""
    views = [
        unit(view_of(encoder, view.name, vectors)) * math.sqrt(_SOUND_SHARES[view.name])
        for view in encoder.views
        if view.name in _SOUND_SHARES
    ]
    return unit(np.concatenate(views, axis=-1) if views else vectors)


def sound_statistics(encoder: Encoder, vectors: Floats, count: int) -> dict[str, Floats]:
    """The mean of some seconds' vectors, their `count` strongest directions, and their variances."""
    mean = (vectors := as_sound(encoder, vectors)).mean(axis=0)
    _, lengths, directions = np.linalg.svd(vectors - mean, full_matrices=False)
    variances = lengths**2 / len(vectors)
    rest = variances[count:].sum() / max(len(mean) - count, 1)
    return {"mean": mean, "directions": directions[:count].T, "variances": np.append(variances[:count], rest)}


class GeneralSound:
    """Seconds of any sound, as an encoder hears them. Without shipped numbers, generated ones stand in."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, rate = encoder, encoder.sample_rate
        if has_unrelated(encoder):
            known = {name: unrelated(encoder.source, name) for name in ("mean", "directions", "variances")}
        else:
            vectors = embed([Sound(each, rate) for each in assorted_sounds(rate)], encoder)
            known = sound_statistics(encoder, vectors, _GENERATED_DIRECTIONS)
        self._mean, self._directions = known["mean"], np.linalg.qr(known["directions"])[0].T.copy()
        variances, others = known["variances"], len(self._mean) - len(self._directions)
        ridge = _RIDGE * (variances[:-1].sum() + others * variances[-1]) / len(self._mean) + 1e-12
        gains = (variances[-1] + ridge) / (variances + ridge)
        self._gains, self._variances = np.sqrt(gains[:-1]), variances * gains + 1e-12
        self._variances /= self._variances[:-1].sum() + others * self._variances[-1]

    def whiten(self, vectors: Floats) -> Floats:
        """Unit vectors in which what all sounds vary by counts less."""
        centred = as_sound(self._encoder, vectors) - self._mean
        along = centred @ self._directions.T * (self._gains - 1)
        return unit(centred + along @ self._directions).astype(np.float32)

    def spread_along(self, direction: Floats) -> float:
        """The deviation of whitened vectors along a unit direction."""
        rest = self._variances[-1]
        return float(np.sqrt(rest + (self._variances[:-1] - rest) @ (self._directions @ direction) ** 2))


general_sound = lru_cache(maxsize=8)(GeneralSound)
