"""A torch backbone as an encoder. torch is imported only when one is asked for."""

import threading
from typing import TYPE_CHECKING

import numpy as np

from fewsound.arrays import Floats
from fewsound.backbones.names import source_of
from fewsound.encoders.external.onnx_file import OnnxEncoder
from fewsound.encoders.external.piecewise import PiecewiseEncoder
from fewsound.encoders.external.stored_backbone import StoredBackbone, ViewedEncoder
from fewsound.encoders.protocol import Encoder
from fewsound.encoders.runtime import is_gpu_allowed
from fewsound.encoders.whisper.presets import PRESETS
from fewsound.encoders.whisper.recipe import unfitted_view
from fewsound.errors import EncoderError, require_extra

if TYPE_CHECKING:
    from fewsound.backbones.base import Backbone
    from fewsound.backbones.module import ModuleBackbone


class TorchEncoder(PiecewiseEncoder):
    def __init__(self, backbone: "Backbone", source: str, fingerprint: str) -> None:
        from fewsound.backbones.hardware import Hardware

        self.source, self.identity = source, f"{backbone.kind}-bare-{fingerprint[:24]}"
        self.sample_rate, self.longest_s = backbone.sample_rate, min(self.longest_s, backbone.longest_s)
        self._device = Hardware.choose("auto" if is_gpu_allowed() else "cpu").device
        self._backbone = backbone.eval().to(self._device)
        self._lock = threading.Lock()  # torch spreads one clip over the cores by itself

    def encode(self, samples: Floats) -> Floats:
        import torch

        with self._lock, torch.inference_mode():
            clip = torch.tensor(samples, dtype=torch.float32, device=self._device)
            vector: Floats = self._backbone.embed([clip])[0].cpu().numpy()
        return vector


def load_backbone_encoder(name: str) -> Encoder:
    """An untrained backbone. Each layer that it joins is scaled to length 1, and then the whole."""
    source_of(name, also=PRESETS)  # a mistyped name should not ask for torch
    require_extra("train", "torch", "transformers")
    from fewsound.backbones.loading import load_backbone

    backbone = load_backbone(name)
    stored = store(backbone)
    bare = TorchEncoder(backbone, name, stored.fingerprint)
    return ViewedEncoder(bare, unfitted_view(stored.blocks), f"{stored.kind}-{stored.fingerprint[:24]}")


def restore_encoder(stored: StoredBackbone, source: str) -> TorchEncoder:
    require_extra("train", "torch", "transformers")
    import torch

    from fewsound.backbones.loading import restore_backbone

    weights = {name: torch.tensor(value) for name, value in stored.weights.items()}
    return TorchEncoder(
        restore_backbone(stored.kind, stored.configuration, weights), source, stored.fingerprint
    )


def store(backbone: "Backbone") -> StoredBackbone:
    """On the CPU, the arrays share the backbone's memory."""
    from fewsound.backbones.module import ModuleBackbone

    if isinstance(backbone, ModuleBackbone):
        return StoredBackbone.of_onnx(_checked_export(backbone))
    weights = {name: value.cpu().numpy() for name, value in backbone.state_dict().items()}
    if backbone.kind == "whisper":
        return StoredBackbone.of_whisper(
            {name.removeprefix("model."): each for name, each in weights.items()}
        )
    return StoredBackbone(backbone.kind, backbone.blocks_joined, backbone.configuration(), weights)


def _checked_export(backbone: "ModuleBackbone") -> bytes:
    """An export can succeed and still differ, above all at a length that it was not traced with."""
    import torch

    model, seconds = backbone.cpu().to_onnx(), min(1.5 * backbone.shortest_s, backbone.longest_s)
    clip = np.random.default_rng(0).normal(0, 0.1, round(seconds * backbone.sample_rate)).astype(np.float32)
    with torch.no_grad():
        expected = backbone.embed([torch.from_numpy(clip)])[0].numpy()
    exported = OnnxEncoder(model, "the module's ONNX export").encode(clip)
    if not np.linalg.norm(exported - expected) <= 0.01 * np.linalg.norm(expected):
        raise EncoderError("the module cannot be saved: its ONNX export gives other vectors than it does")
    return model
