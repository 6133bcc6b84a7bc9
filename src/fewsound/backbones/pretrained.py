"""Backbones from transformers: out of a checkpoint, or empty from a saved configuration."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from fewsound.backbones.base import Backbone, could_not_load
from fewsound.backbones.extracted import AstBackbone, ClapBackbone, ExtractedBackbone, Wav2VecBackbone
from fewsound.backbones.names import REVISIONS
from fewsound.backbones.whisper import WhisperBackbone
from fewsound.errors import EncoderError


@dataclass(frozen=True)
class _Family:
    """transformers' classes go by name, since each takes time to import."""

    backbone: type[ExtractedBackbone]
    model: str
    extractor: str
    options: dict[str, Any] = field(default_factory=dict)


# Masking would hide parts of a short clip, and layer drop would leave out layers that are pooled.
_WHOLE = {"apply_spec_augment": False, "mask_time_prob": 0.0, "mask_feature_prob": 0.0, "layerdrop": 0.0}
_CLAP = _Family(ClapBackbone, "ClapAudioModelWithProjection", "ClapFeatureExtractor")
_FAMILIES = {
    "wav2vec2": _Family(Wav2VecBackbone, "Wav2Vec2Model", "Wav2Vec2FeatureExtractor", _WHOLE),
    "hubert": _Family(Wav2VecBackbone, "HubertModel", "Wav2Vec2FeatureExtractor", _WHOLE),
    "wavlm": _Family(Wav2VecBackbone, "WavLMModel", "Wav2Vec2FeatureExtractor", _WHOLE),
    "audio-spectrogram-transformer": _Family(AstBackbone, "ASTModel", "ASTFeatureExtractor"),
    "clap": _CLAP,
    "clap_audio_model": _CLAP,
}
# At a clip's own length plain attention is as fast as the fused kernels, and its gradient is repeatable.
_WHISPER = {"attn_implementation": "eager", "key_mapping": {r"^(model\.)?encoder\.": ""}}


def load_pretrained(source: str) -> Backbone:
    """`source` is a Hub id or a folder."""
    with _quiet():
        model_type = _fetch(transformers.AutoConfig, source, trust_remote_code=False).model_type
        if model_type == "whisper":
            return WhisperBackbone(_model(WhisperEncoder, source, _WHISPER))
        if (family := _FAMILIES.get(model_type)) is None:
            raise EncoderError(
                f"{source} is a {model_type} model, and fewsound runs Whisper, wav2vec2, HuBERT, WavLM, AST "
                "and CLAP; bring any other as an ONNX file or a torch module"
            )
        model = _model(getattr(transformers, family.model), source, family.options)
        return family.backbone(model, _fetch(getattr(transformers, family.extractor), source))


def build_empty(configuration: dict[str, Any]) -> Backbone:
    """The network that an `ExtractedBackbone.configuration` describes, with random weights."""
    family = _FAMILIES[configuration["model"]["model_type"]]
    model_class = getattr(transformers, family.model)
    with _quiet():
        model = model_class(model_class.config_class.from_dict(configuration["model"]))
        return family.backbone(
            model, getattr(transformers, family.extractor).from_dict(configuration["extractor"])
        )


def _model(model_class: Any, source: str, options: dict[str, Any]) -> Any:
    model, report = _fetch(model_class, source, dtype=torch.float32, output_loading_info=True, **options)
    if missing := report["missing_keys"]:  # transformers would leave them random
        raise EncoderError(f"{source}: the checkpoint lacks {len(missing)} tensors, such as {min(missing)}")
    return model


def _fetch(loadable: Any, source: str, **options: Any) -> Any:
    """Use the network only for what was never downloaded."""
    options["revision"] = REVISIONS.get(source, "main")
    try:
        try:
            return loadable.from_pretrained(source, local_files_only=True, **options)
        except OSError:
            if Path(source).exists():
                raise
            return loadable.from_pretrained(source, **options)
    except Exception as error:  # transformers passes on the errors of every library under it
        raise could_not_load(source, error) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Without this, transformers lists every tensor of the heads and decoders that are left out."""
    logging: Any = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "At least one mel filter")  # true of AST's own settings
            yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
