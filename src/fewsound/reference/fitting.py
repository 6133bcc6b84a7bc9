"""Fit a preset's views, the mixer that weights them, and the priors that its classifiers start from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.presets import Preset
from fewsound.encoders.protocol import ViewPrior
from fewsound.encoders.recipe import Dense, Mixer, Readout, View
from fewsound.encoders.reference_file import write_reference
from fewsound.encoders.whiten import apply_view, fit_whitening
from fewsound.reference.material import Item, pool_material, view_examples

# How much each view counts for a clip of each kind, until the user's own clips say otherwise.
_SHARES = {
    "words": {"words": 0.96, "sounds": 0.01, "voices": 0.01, "timbres": 0.01, "calls": 0.01},
    "sounds": {"words": 0.02, "sounds": 0.90, "voices": 0.02, "timbres": 0.02, "calls": 0.04},
    "timbres": {"words": 0.01, "sounds": 0.30, "voices": 0.01, "timbres": 0.66, "calls": 0.02},
    "calls": {"words": 0.01, "sounds": 0.60, "voices": 0.01, "timbres": 0.02, "calls": 0.36},
}
_SOFTNESS = {"words": 6.0, "sounds": 6.0, "voices": 2.0, "timbres": 3.0, "calls": 6.0}
_MIXER_SHARPNESS = 8.0
_MIXER_RIDGE = 0.01
_FOLDS = 3


def build_reference(preset: Preset, words: Sequence[Path], sounds: Sequence[Path], output: Path) -> None:
    """Fit on the train classes of sets of words and of sounds, each a folder with a `metadata.csv`."""
    items = pool_material(preset, words, sounds)
    priors = [_prior(preset, name, *view_examples(items, name)) for name in preset.views]
    write_reference(output, preset.name, fit_readout(preset, items), priors)


def fit_readout(preset: Preset, items: Sequence[Item]) -> Readout:
    views = tuple(_fit_view(preset, name, *view_examples(items, name)) for name in preset.views)
    pooled = _pooled(items)
    joined = np.hstack([apply_view(view, pooled) for view in views])
    shares = np.array([[_SHARES[kind][name] for name in preset.views] for kind in _SHARES], np.float32)
    return Readout(views, Mixer(_fit_kinds(joined, [item.kind for item in items]), shares))


def _pooled(items: Sequence[Item]) -> Floats:
    return np.stack([item.pooled for item in items])


def _fit_view(preset: Preset, name: str, items: Sequence[Item], labels: Sequence[str]) -> View:
    plan = preset.views[name]
    blocks = [preset.recipe.blocks.index(block) for block in plan.blocks]
    return fit_whitening(_pooled(items), labels, blocks, plan.dimensions, _SOFTNESS[name])


def _fit_kinds(vectors: Floats, kinds: Sequence[str]) -> Dense:
    """Ridge regression on the kinds, scaled up to serve as logits."""
    targets = _MIXER_SHARPNESS * (np.array(kinds)[:, None] == np.array(list(_SHARES)))
    centred = vectors - vectors.mean(axis=0)
    scatter = centred.T @ centred + _MIXER_RIDGE * len(vectors) * np.eye(vectors.shape[1])
    weight = np.linalg.solve(scatter, centred.T @ targets)
    return Dense(
        weight.astype(np.float32), (targets.mean(axis=0) - vectors.mean(axis=0) @ weight).astype(np.float32)
    )


def _prior(preset: Preset, name: str, items: Sequence[Item], labels: Sequence[str]) -> ViewPrior:
    """Cosines on classes left out of the fit, since the fitted ones look far tighter than a user's will."""
    class_of = np.unique(labels, return_inverse=True)[1]
    is_clean = np.array([not item.distorted for item in items])
    same, other = [], []
    for fold in range(_FOLDS):
        left_out = class_of % _FOLDS == fold
        kept, tested = np.flatnonzero(~left_out).tolist(), np.flatnonzero(left_out & is_clean).tolist()
        view = _fit_view(preset, name, [items[i] for i in kept], [labels[i] for i in kept])
        vectors = apply_view(view, _pooled([items[i] for i in tested]))
        first, second = np.triu_indices(len(tested), 1)
        cosines, is_same = (
            (vectors @ vectors.T)[first, second],
            class_of[tested][first] == class_of[tested][second],
        )
        same.append(cosines[is_same].mean())
        other.append(cosines[~is_same].mean())
    return ViewPrior(
        name, preset.views[name].dimensions, round(float(np.mean(same)), 3), round(float(np.mean(other)), 3)
    )
