"""How much each view of a vector counts, learnt from the user's own clips.

Shapes may have leading axes, so that thousands of episodes are fitted at once.
"""

from collections.abc import Sequence

import numpy as np

from fewsound.arrays import Floats, softmax, unit

_STEPS = np.array([0.3, 0.6, 0.9, 0.99])
_STEP_COST = 4.0  # in nats: the evidence needed to leave the prior entirely
_SHARPNESS = 18.0
_EVIDENCE_WEIGHT = 0.7
_MAX_PROBES = 512


def split_views(vectors: Floats, widths: Sequence[int]) -> list[Floats]:
    return np.split(vectors, np.cumsum(widths)[:-1], axis=-1)


def reweight(vectors: Floats, widths: Sequence[int], shares: Floats) -> Floats:
    """Unit vectors [..., clips, dimensions] in which each view has its share [..., views] of the energy."""
    starts = np.cumsum([0, *widths[:-1]])
    energies = np.add.reduceat(vectors * vectors, starts, axis=-1)
    gains = np.sqrt(shares[..., None, :] / np.maximum(energies, 1e-24)).astype(np.float32)
    weighted: Floats = vectors * np.repeat(gains, widths, axis=-1)
    return weighted


def learn_shares(vectors: Floats, members: Floats, widths: Sequence[int]) -> Floats:
    """[..., views] from `vectors` [..., clips, dimensions] and one-hot `members` [clips, classes].

    The prior is the share that the encoder gave each view. Steps from it towards each view are averaged by
    how well they classify each clip from the others. If the prior already gets them right, it stays.
    """
    views = split_views(vectors, widths)
    prior = np.stack([np.einsum("...nd,...nd->...", view, view) for view in views], axis=-1) + 1e-12
    prior /= prior.sum(axis=-1, keepdims=True)
    probes = np.flatnonzero(members @ members.sum(axis=0) > 1)
    if len(widths) == 1 or members.shape[1] == 1 or not len(probes):
        return np.asarray(prior)
    probes = probes[:: -(-len(probes) // _MAX_PROBES)]
    cosines = np.stack([_left_out_cosines(unit(view), members, probes) for view in views], axis=-3)

    steps = np.concatenate([[0], np.repeat(_STEPS, len(widths))]).astype(np.float32)[:, None]
    towards = np.vstack([np.zeros(len(widths)), *[np.eye(len(widths))] * len(_STEPS)]).astype(np.float32)
    candidates = (1 - steps) * prior[..., None, :] + steps * towards
    mixed = (candidates @ cosines.reshape(*prior.shape, -1)).reshape(*candidates.shape[:-1], len(probes), -1)
    right = (softmax(_SHARPNESS * mixed) * members[probes]).sum(axis=-1)
    evidence = np.log(right + 0.01).sum(axis=-1)  # the floor limits the say of a mislabelled clip
    belief = softmax(_EVIDENCE_WEIGHT * evidence - _STEP_COST * steps[:, 0])
    return np.asarray((belief[..., None] * candidates).sum(axis=-2))


def _left_out_cosines(vectors: Floats, members: Floats, probes: np.typing.NDArray[np.intp]) -> Floats:
    """[..., probes, classes]: each probe's cosine with each centroid, its own made without it."""
    sums = members.T @ vectors
    dots, own = vectors[..., probes, :] @ sums.swapaxes(-1, -2), members[probes]
    squared_lengths = np.einsum("...cd,...cd->...c", sums, sums)[..., None, :] - own * (2 * dots - 1)
    return np.asarray((dots - own) / np.sqrt(np.maximum(squared_lengths, 1e-6)))
