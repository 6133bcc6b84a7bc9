"""wav2vec2, HuBERT, WavLM, AST and CLAP: transformers' models behind their own feature extractors."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from fewsound.backbones.base import Backbone, full_precision
from fewsound.errors import EncoderError


class ExtractedBackbone(Backbone):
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
