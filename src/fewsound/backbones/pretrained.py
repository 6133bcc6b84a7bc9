"""Backbones from transformers: out of a checkpoint, or empty from a saved configuration."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from fewsound.backbones.base import Backbone, could_not_load, full_precision
from fewsound.backbones.names import REVISIONS
from fewsound.backbones.whisper import WhisperBackbone
from fewsound.errors import EncoderError


class ExtractedBackbone(Backbone):
    """A model of transformers behind its own feature extractor."""

    learning_rate = 1e-5

    def __init__(self, model: Any, extractor: Any) -> None:
        super().__init__()
        self.model, self.extractor = model, extractor
        self.sample_rate = extractor.sampling_rate

    def configuration(self) -> dict[str, Any]:
        model = self.model.config.to_dict() | {"_name_or_path": ""}  # it may be a path of the user's
        return {"model": model, "extractor": self.extractor.to_dict()}

    def features(self, waveforms: Tensor, **options: str) -> Tensor:
        with full_precision(waveforms):
            batch = self.extractor(
                list(waveforms.cpu().numpy()), sampling_rate=self.sample_rate, return_tensors="pt", **options
            )
        features: Tensor = batch[self.extractor.model_input_names[0]]
        return features.to(waveforms.device, torch.float32)


class Wav2VecBackbone(ExtractedBackbone):
    """The mean over time of every layer: the last one of a speech recogniser is poor for other sounds."""

    kind = "wav2vec"

    def __init__(self, model: Any, extractor: Any) -> None:
        super().__init__(model, extractor)
        self.blocks_joined = model.config.num_hidden_layers + 1
        self.dimensions = model.config.hidden_size * self.blocks_joined
        model.feature_extractor._freeze_parameters()  # as its authors fine-tune it

    def forward(self, waveforms: Tensor) -> Tensor:
        layers = self.model(self.features(waveforms), output_hidden_states=True).hidden_states
        return torch.cat([frames.float().mean(1) for frames in layers], dim=1)


class AstBackbone(ExtractedBackbone):
    kind = "ast"

    def __init__(self, model: Any, extractor: Any) -> None:
        super().__init__(model, extractor)
        self.dimensions = model.config.hidden_size
        self.longest_s = extractor.max_length / 100  # the extractor would silently cut the rest

    def forward(self, waveforms: Tensor) -> Tensor:
        vectors: Tensor = self.model(self.features(waveforms)).pooler_output
        return vectors


class ClapBackbone(ExtractedBackbone):
    kind = "clap"

    def __init__(self, model: Any, extractor: Any) -> None:
        super().__init__(model, extractor)
        if model.config.enable_fusion:
            raise EncoderError(
                "a fused CLAP treats a random clip of each batch differently: use an unfused one"
            )
        self.dimensions = model.config.projection_dim
        self.longest_s = extractor.max_length_s  # the extractor would crop the rest at random

    def forward(self, waveforms: Tensor) -> Tensor:
        vectors = self.model(self.features(waveforms, truncation="rand_trunc")).audio_embeds
        return functional.normalize(vectors.float(), dim=1)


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
