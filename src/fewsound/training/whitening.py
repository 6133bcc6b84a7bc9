"""`--method whiten`: the presets' closed-form fit, on the user's classes. Whisper and ONNX need no torch."""

from pathlib import Path
from typing import TYPE_CHECKING

from fewsound.arrays import Floats
from fewsound.audio import Sound
from fewsound.backbones.names import is_ecapa, source_of
from fewsound.encoders.embedding import embed
from fewsound.encoders.external.onnx_file import read_onnx_file
from fewsound.encoders.external.stored_backbone import StoredBackbone
from fewsound.encoders.external.torch_encoder import store
from fewsound.encoders.whisper.checkpoint import read_config, read_whisper_weights
from fewsound.encoders.whisper.whiten import apply_view, fit_whitening
from fewsound.errors import EncoderError, require_extra
from fewsound.evaluation.accuracy import centroid_accuracy
from fewsound.training.clips import ClipSet, Split, validation_episodes
from fewsound.training.output import Output, Trained
from fewsound.training.settings import Settings

if TYPE_CHECKING:
    from fewsound.backbones.base import Backbone


def whiten(
    split: Split, backbone: "str | Backbone", settings: Settings, folder: Path, overwrite: bool
) -> Trained:
    stored = _stored(backbone, settings) if isinstance(backbone, str) else store(backbone)
    encoder = stored.encoder(backbone if isinstance(backbone, str) else "the module", stored.fingerprint)
    train, validation = (
        ClipSet.load(clips, encoder.sample_rate) for clips in (split.train, split.validation)
    )

    def pooled(clips: ClipSet) -> Floats:
        sounds = [Sound(waveform, encoder.sample_rate) for waveform in clips.waveforms]
        return embed(sounds, encoder).reshape(len(clips), stored.blocks, -1)

    output = Output(folder, settings, stored.fingerprint, [train, validation])
    with output.claim(overwrite) as finished:
        if finished:
            return finished
        view = fit_whitening(pooled(train), train.labels)
        episodes = validation_episodes(validation.labels)
        accuracy = centroid_accuracy(apply_view(view, pooled(validation)), episodes).mean
        trained = output.finish(stored, view, Trained(folder, accuracy, episodes.query.shape[1], 0))
        output.write_log([])
        return trained


def _stored(name: str, settings: Settings) -> StoredBackbone:
    if settings.normalise_variance and not is_ecapa(source_of(name)):
        raise EncoderError(f"only ECAPA can normalise its filterbank's variance, and the backbone is {name}")
    if (path := Path(name).expanduser()).is_file():
        return StoredBackbone.of_onnx(read_onnx_file(path))
    source = source_of(name)
    if not is_ecapa(source) and read_config(source).get("model_type") == "whisper":
        return StoredBackbone.of_whisper(read_whisper_weights(source))
    require_extra("train", "torch", "transformers")
    from fewsound.backbones.loading import load_backbone

    return store(load_backbone(name, settings.normalise_variance))
