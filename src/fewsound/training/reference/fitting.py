"""Fit a preset's views, the mixer that weights them, and the priors that its classifiers start from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.protocol import ViewPrior
from fewsound.encoders.whisper.presets import Preset
from fewsound.encoders.whisper.recipe import WHISPER, Dense, Mixer, Readout, View, unfitted_view
from fewsound.encoders.whisper.reference_file import write_reference
from fewsound.encoders.whisper.spectral import WIDTHS
from fewsound.encoders.whisper.whiten import apply_view, fit_whitening, prior_of
from fewsound.training.reference.atoms import learn_atoms, preset_features
from fewsound.training.reference.material import gather_material, view_examples

# How much each view counts for a clip of each kind, until the user's own clips say otherwise.
_VIEWS = ("words", "sounds", "voices", "timbres", "spectrum", "modulations", "peaks")
_SHARES = {
    "words": (0.94, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01),
    "talk": (0.25, 0.25, 0.30, 0.02, 0.10, 0.07, 0.01),
    "sounds": (0.02, 0.88, 0.02, 0.02, 0.01, 0.04, 0.01),
    "timbres": (0.01, 0.30, 0.01, 0.52, 0.01, 0.14, 0.01),
    "calls": (0.01, 0.55, 0.01, 0.02, 0.01, 0.30, 0.10),
}
_SOFTNESS = {"words": 6.0, "sounds": 6.0, "voices": 2.0, "timbres": 3.0, "spectrum": 2.0, "modulations": 3.0}
_MIXER_SHARPNESS = 8.0
_MIXER_RIDGE = 0.01
_FOLDS = 3


def build_reference(
    preset: Preset, words: Sequence[Path], sounds: Sequence[Path], output: Path, talk: Sequence[Path] = ()
) -> None:
    """Fit on the train classes of sets of words, sounds and talk, each a folder with a `metadata.csv`."""
    items = gather_material(words, sounds, talk)
    atoms = None
    if preset.views.keys() & WIDTHS.keys():
        atoms = learn_atoms([item.samples for item in items if item.kind == "sounds"])
    sources = preset_features(preset, [item.samples for item in items], atoms)
    views, priors, vectors = [], [], []
    for name in preset.views:
        features, (chosen, labels) = sources.get(name, sources[WHISPER]), view_examples(items, name)
        views.append(fit_view(preset, name, features[chosen], labels))
        priors.append(_prior(preset, name, features[chosen], labels, [items[at].distorted for at in chosen]))
        # Only Whisper's views have a say in the kind, since the others hear the room and the microphone.
        vectors.append(apply_view(views[-1], features) * (name not in WIDTHS))
    mixer = _fit_mixer(preset, np.hstack(vectors), [item.kind for item in items])
    write_reference(output, preset.name, Readout(tuple(views), mixer, atoms), priors)


def fit_view(preset: Preset, name: str, features: Floats, labels: Sequence[str]) -> View:
    plan = preset.views[name]
    if name not in _SOFTNESS:
        return replace(unfitted_view(1), source=name)
    blocks = [preset.recipe.blocks.index(block) for block in plan.blocks]
    source = WHISPER if blocks else name
    return fit_whitening(features, labels, blocks or None, plan.dimensions, _SOFTNESS[name], source)


def _fit_mixer(preset: Preset, vectors: Floats, kinds: Sequence[str]) -> Mixer:
    """Ridge regression on the kinds, scaled up to serve as logits."""
    known = [kind for kind in _SHARES if kind in kinds]
    targets = _MIXER_SHARPNESS * (np.array(kinds)[:, None] == np.array(known))
    centred = vectors - vectors.mean(axis=0)
    scatter = centred.T @ centred + _MIXER_RIDGE * len(vectors) * np.eye(vectors.shape[1])
    weight = np.linalg.solve(scatter, centred.T @ targets)
    bias = targets.mean(axis=0) - vectors.mean(axis=0) @ weight
    shares = np.array([[_SHARES[kind][_VIEWS.index(name)] for name in preset.views] for kind in known])
    shares /= shares.sum(axis=1, keepdims=True)
    return Mixer(Dense(weight.astype(np.float32), bias.astype(np.float32)), shares.astype(np.float32))


def _prior(
    preset: Preset, name: str, features: Floats, labels: Sequence[str], distorted: Sequence[bool]
) -> ViewPrior:
    """The mean over folds, each of which leaves some classes out of the fit."""
    class_of, names, folds = np.unique(labels, return_inverse=True)[1], np.array(labels), []
    for fold in range(_FOLDS):
        left_out = class_of % _FOLDS == fold
        tested = left_out & ~np.array(distorted)
        view = fit_view(preset, name, features[~left_out], names[~left_out].tolist())
        folds.append(prior_of(name, apply_view(view, features[tested]), names[tested].tolist()))
    same, other = np.mean([(prior.same, prior.other) for prior in folds], axis=0).round(3).tolist()
    return replace(folds[0], same=same, other=other)
