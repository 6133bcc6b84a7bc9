"""How much each view of a vector counts, learnt from the user's own clips.

Shapes may have leading axes, so that thousands of episodes are fitted at once.
"""

from collections.abc import Sequence

import numpy as np

from fewsound.arrays import Floats, Ints, softmax, unit
from fewsound.encoders.protocol import ViewPrior

# What each view is worth, before the evidence, where the encoder's guess does not part the classes.
_WORTH = {"words": 0.4, "voices": 2.5, "spectrum": 0.4, "peaks": 2.5}
_EVIDENCE_WEIGHT, _MOST_EVIDENCE_CLIPS = 2.0, 80
_GOOD_FIT, _FIT_SLOPE = 0.72, 20
# This view was fitted to part broad kinds of sound, so it has little to say within one kind.
_BROAD_VIEW, _NARROWNESS_POWER = "sounds", 2.5  # for each other view that can take its place
_MAX_PROBES, _FEWEST_PROBES_EACH = 240, 4
_RIDGE = 0.3


def split_views(vectors: Floats, widths: Sequence[int]) -> list[Floats]:
    return np.split(vectors, np.cumsum(widths)[:-1], axis=-1)


def reweight(vectors: Floats, widths: Sequence[int], shares: Floats) -> Floats:
    """Unit vectors [..., clips, dimensions] in which each view has its share [..., views] of the energy."""
    starts = np.cumsum([0, *widths[:-1]])
    energies = np.add.reduceat(vectors * vectors, starts, axis=-1)
    gains = np.sqrt(shares[..., None, :] / np.maximum(energies, 1e-24)).astype(np.float32)
    weighted: Floats = vectors * np.repeat(gains, widths, axis=-1)
    return weighted


def learn_shares(vectors: Floats, members: Floats, views: Sequence[ViewPrior]) -> Floats:
    """[..., views] from `vectors` [..., clips, dimensions] and one-hot `members` [clips, classes].

    They start as the encoder's guess. If that already tells each clip's class from the other clips, it stays,
    since another view may only be hearing who spoke or where. If not, the views that do better take over.
    """
    if len(views) < 2:
        return np.ones((*vectors.shape[:-2], 1), np.float32)
    probes = _probes(members.argmax(axis=1))
    members = members[probes][:, members[probes].any(axis=0)]
    parts = split_views(vectors[..., probes, :], [view.width for view in views])
    guess = _as_shares(np.stack([np.einsum("...nd,...nd->...", part, part) for part in parts], axis=-1))
    clips, classes = members.shape
    if classes == 1:
        return guess
    cosines = np.stack([(unit_part := unit(part)) @ unit_part.swapaxes(-1, -2) for part in parts], axis=-3)
    strangers = 1 - members @ members.T
    apart = np.clip(1 - (cosines * strangers).sum(axis=(-1, -2)) / strangers.sum(), 0.3, 1)
    powers = [_NARROWNESS_POWER * (len(views) - 1) * (view.name == _BROAD_VIEW) for view in views]
    guess = _as_shares(guess * apart**powers)
    if clips == classes:
        return guess

    fits, trust = _left_out_fits(cosines, members), (classes / clips) ** 1.5
    evidence = _EVIDENCE_WEIGHT * np.sqrt(min(clips - classes, _MOST_EVIDENCE_CLIPS)) * fits
    worth = np.log([_WORTH.get(view.name, 1) for view in views])
    moved = softmax(trust * np.log(guess) + (1 - trust) * worth + evidence)
    stay = 1 / (1 + np.exp(_FIT_SLOPE * (_GOOD_FIT - (guess * fits).sum(axis=-1, keepdims=True))))
    return np.asarray(stay * guess + (1 - stay) * moved, np.float32)


def _as_shares(amounts: Floats) -> Floats:
    return np.asarray((amounts + 1e-12) / (amounts + 1e-12).sum(axis=-1, keepdims=True), np.float32)


def _probes(class_of: Ints) -> Ints:
    """Some clips of some classes, evenly spread, so that the cost does not grow with the classifier."""
    classes = np.arange(class_of.max() + 1)
    classes = classes[:: -(-len(classes) * _FEWEST_PROBES_EACH // _MAX_PROBES)]
    own = [np.flatnonzero(class_of == number) for number in classes]
    return np.concatenate([clips[:: -(-len(clips) // (_MAX_PROBES // len(classes)))] for clips in own])


def _left_out_fits(cosines: Floats, members: Floats) -> Floats:
    """[..., views]: how well ridge regression on the other clips tells each clip's class, up to 1."""
    clips = len(members)
    centred = cosines - cosines.mean(axis=-1, keepdims=True)
    centred -= centred.mean(axis=-2, keepdims=True)
    spread = np.trace(centred, axis1=-2, axis2=-1)[..., None, None] / clips + 1e-6
    inverse = np.linalg.inv(centred / spread + (1 + _RIDGE * np.eye(clips, dtype=np.float32)))
    targets = members - 1 / members.shape[1]
    answers = targets - inverse @ targets / np.diagonal(inverse, axis1=-2, axis2=-1)[..., None]
    # Every class weighs the same, and one with a single clip cannot be tested.
    sizes = members @ members.sum(axis=0)
    weights = np.sqrt((sizes > 1) / sizes)[:, None]
    answers, targets = answers * weights, targets * weights
    lengths = np.sqrt((answers**2).sum(axis=(-1, -2)) * (targets**2).sum())
    return np.asarray((answers * targets).sum(axis=(-1, -2)) / (lengths + 1e-9))
