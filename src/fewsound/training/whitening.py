"""`whiten`: the fit that made the presets' views, on the user's classes."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewsound.arrays import Floats
from fewsound.backbones.names import is_ecapa, source_of
from fewsound.encoders.external.onnx_file import read_onnx_file
from fewsound.encoders.external.stored_backbone import StoredBackbone
from fewsound.encoders.external.torch_encoder import store
from fewsound.encoders.whisper.checkpoint import read_config, read_whisper_weights
from fewsound.encoders.whisper.graphs import WhisperGraphs
from fewsound.encoders.whisper.presets import Preset
from fewsound.encoders.whisper.recipe import WHISPER, Dense, Mixer, Readout, View, unfitted_view
from fewsound.encoders.whisper.reference_file import read_readout
from fewsound.encoders.whisper.whiten import apply_view, fit_whitening, prior_of
from fewsound.errors import require_extra
from fewsound.training.clips import ClipSet
from fewsound.training.output import Candidate, Output
from fewsound.training.reference.atoms import preset_features
from fewsound.training.settings import Settings
from fewsound.training.validation import Validation

if TYPE_CHECKING:
    from fewsound.backbones.base import Backbone

# Chosen by cross-validation over train species and speakers.
_DIMENSIONS, _SOFTNESS = 192, 2.0
_WHISPER_WEIGHT = 2  # its trained view's share, against a spectral one's
_TRAINED_SHARES = (0.25, 0.5, 0.75, 0.9)  # of the whole vector; the first wins a tie


class PresetWhitening:
    """A further view of each source that the preset whitens. Validation says what share they take."""

    def __init__(self, preset: Preset) -> None:
        self._preset, self._encoder = preset, preset.load(int8=True)
        self._readout = read_readout(preset.reference)
        stored = StoredBackbone.of_preset(preset.name, self._encoder.graph(), self._encoder.views)
        self.untrained = Candidate(stored, None)

    def run(self, train: ClipSet, validation: ClipSet, output: Output) -> list[Candidate]:
        preset, readout = self._preset, self._readout
        train, choosing = train.with_excerpts(), Validation(validation.with_excerpts())
        seen, unseen = (
            preset_features(preset, clips.waveforms, readout.atoms) for clips in (train, choosing.clips)
        )
        sources = dict.fromkeys(view.source for view in readout.views if view.layers)
        views = [_fitted(seen[source], train, source) for source in sources]
        parts, priors = [choosing.clips.embedded(self._encoder)], [*self._encoder.views]
        for view in views:
            parts.append(apply_view(view, unseen[view.source]))
            priors.append(prior_of(f"trained {view.source}", parts[-1], choosing.clips.labels))

        def accuracy(shares: Floats) -> float:
            gains = np.sqrt([1 - shares.sum(), *shares], dtype=np.float32)
            return choosing.accuracy(np.hstack([a * b for a, b in zip(parts, gains, strict=True)]), priors)

        weights = np.array([_WHISPER_WEIGHT if source == WHISPER else 1 for source in sources])
        shares = max((total * weights / weights.sum() for total in _TRAINED_SHARES), key=accuracy)
        graphs = WhisperGraphs(preset.weights(), preset.recipe, _extended(readout, views, shares), int8=True)
        return [
            Candidate(StoredBackbone.of_preset(preset.name, graphs.clip().SerializeToString(), priors), None)
        ]


class BackboneWhitening:
    """One view of a bare backbone. Whisper and ONNX files need no torch."""

    def __init__(self, backbone: "str | Backbone", settings: Settings) -> None:
        self._stored = stored = _stored(backbone, settings) if isinstance(backbone, str) else store(backbone)
        self._bare = stored.encoder(
            backbone if isinstance(backbone, str) else "the module", stored.fingerprint
        )
        self.untrained = Candidate(stored, unfitted_view(stored.blocks))

    def run(self, train: ClipSet, validation: ClipSet, output: Output) -> list[Candidate]:
        train = train.with_excerpts()
        pooled = train.embedded(self._bare).reshape(len(train), self._stored.blocks, -1)
        return [Candidate(self._stored, _fitted(pooled, train, WHISPER))]


def _fitted(features: Floats, clips: ClipSet, source: str) -> View:
    return fit_whitening(features, clips.labels, None, _DIMENSIONS, _SOFTNESS, source)


def _extended(readout: Readout, views: list[View], shares: Floats) -> Readout:
    """The new views have the same `shares` for every kind of clip, and no say in which kind it is."""
    assert readout.mixer is not None
    kinds, known = readout.mixer.kinds, readout.mixer.shares
    added = sum(view.layers[-1].weight.shape[1] for view in views)
    mixer = Mixer(
        Dense(np.pad(kinds.weight, [(0, added), (0, 0)]), kinds.bias),
        np.hstack([known * (1 - shares.sum()), np.tile(shares, (len(known), 1))]),
    )
    return Readout((*readout.views, *views), mixer, readout.atoms)


def _stored(name: str, settings: Settings) -> StoredBackbone:
    if (path := Path(name).expanduser()).is_file():
        return StoredBackbone.of_onnx(read_onnx_file(path))
    source = source_of(name)
    if not is_ecapa(source) and read_config(source).get("model_type") == "whisper":
        return StoredBackbone.of_whisper(read_whisper_weights(source))
    require_extra("train", "torch", "transformers")
    from fewsound.backbones.loading import load_backbone

    return store(load_backbone(name, settings.normalise_variance))
