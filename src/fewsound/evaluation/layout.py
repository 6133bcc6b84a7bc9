"""A map of vectors in two dimensions, by t-SNE (van der Maaten and Hinton, 2008)."""

import numpy as np

from fewsound.arrays import Floats, softmax

_MAX_LANDMARKS = 500
_NEIGHBOURS = 8
_STEPS = 300


def map_in_2d(vectors: Floats) -> Floats:
    """[clips, 2] between 0 and 1, for unit vectors. Past 500 clips, the rest sit beside their nearest."""
    step = -(-len(vectors) // _MAX_LANDMARKS)
    landmarks = vectors[::step]
    if len(landmarks) < 3:
        return np.linspace([0.25, 0.5], [0.75, 0.5], len(vectors))
    placed = _arrange(landmarks)
    places = softmax(40 * vectors @ landmarks.T) @ placed
    places[::step] = placed
    places -= places.min(axis=0)
    return np.asarray(places / np.maximum(places.max(axis=0), 1e-9))


def _arrange(vectors: Floats) -> Floats:
    count = len(vectors)
    distances = 1 - vectors @ vectors.T + 1e6 * np.eye(count)
    ordered = np.sort(distances, axis=1)
    reach = ordered[:, [min(_NEIGHBOURS, count - 2)]] - ordered[:, :1] + 1e-3
    affinity = softmax(-2 * distances / reach)
    affinity = (affinity + affinity.T) / (2 * count)
    centred = vectors - vectors.mean(axis=0)
    places = 0.01 * np.linalg.eigh(centred @ centred.T)[1][:, -2:]
    speed = np.zeros_like(places)
    for step in range(_STEPS):
        lengths = (places**2).sum(axis=1)
        nearness = 1 / (1 + lengths[:, None] + lengths - 2 * places @ places.T) - np.eye(count)
        pull = ((4 if step < _STEPS // 4 else 1) * affinity - nearness / nearness.sum()) * nearness
        speed = 0.8 * speed + count / 4 * (pull @ places - pull.sum(axis=1, keepdims=True) * places)
        places = places + speed
    return np.asarray(places)
