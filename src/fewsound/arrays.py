"""Array types, and the vector arithmetic that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_FEW_ROWS = 128

# Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands each block's
# working arrays back to the system, and fetching their pages again takes as long as the work.
np.empty(16 << 20, np.uint8)


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length 1. A zero vector stays zero."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def dots(rows: Floats, others: Floats) -> Floats:
    """[..., rows, others]. A few rows avoid BLAS, whose own threads would spin against the encoder's."""
    if rows.ndim == 2 and len(rows) <= _FEW_ROWS:
        return np.asarray(np.einsum("rd,od->ro", rows, others))
    return rows @ others.swapaxes(-1, -2)


def softmax(logits: Floats) -> Floats:
    """Probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities
