"""Confidence is the chance that a label is right. Clips and events reach it from log odds, the same way."""

import math

import numpy as np

from fewsound.arrays import Floats, softmax
from fewsound.errors import DataError

ODDS_PER_STRICTNESS = 4.0  # at the strictest, what was 0.98 is 0.5


def confidences(odds: Floats) -> Floats:
    """From each class's log odds against "none of these", which takes what the classes leave of 1."""
    return softmax(np.concatenate([odds, np.zeros_like(odds[..., :1])], axis=-1))[..., :-1]


def confidence(odds: float) -> float:
    """`confidences` of a class on its own, as in an event: another class may be sounding too."""
    return round((1 + math.tanh(odds / 2)) / 2, 3)


def checked_strictness(strictness: float) -> float:
    if not -1 <= strictness <= 1:
        raise DataError(f"strictness is from -1, the loosest, to 1, the strictest; not {strictness}")
    return float(strictness)
