"""What a preset makes of talk and everyday sound in general. Detection measures each class against it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.presets import PRESETS, REFERENCE_FOLDER
from fewsound.encoders.protocol import Encoder
from fewsound.storage import atomic_write

# Whole steps either side of zero, for each matrix. Coarse ones keep the package small.
_LEVELS = {"projection": 31, "talk": 4, "directions": 31, "under_talk": 63}


def has_unrelated(encoder: Encoder) -> bool:
    return encoder.source in PRESETS


def file_name(preset: str) -> str:
    return f"{preset}-unrelated.npz"


@cache
def unrelated(preset: str, name: str) -> Floats:
    """One of these, read when first needed:

    `centre` and `projection` take Whisper's states to frames, and `under_talk`, whose last row is a bias,
    says what other talk makes of those. Vectors of a second of any sound have this `mean`, and `variances`
    along their strongest `directions`; the last variance is that of all the others. The "gate" has `talk`
    [frames, dimensions], which is four minutes of speech.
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
