"""A backbone from its name, or from what training saved."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download

from fewsound.backbones.base import Backbone, could_not_load
from fewsound.backbones.ecapa import EcapaBackbone, EcapaShape
from fewsound.backbones.names import ECAPA, ECAPA_FILE, REVISIONS, is_ecapa, source_of
from fewsound.errors import EncoderError

ECAPA_SHA256 = "ab750d5c06d713477045fa798fab5d33e959dbc0dfe4de510a9a47844c79a19a"


def load_backbone(name: str, normalise_variance: bool = False) -> Backbone:
    """A short name, a Hub id, or a folder that holds a transformers model or ECAPA's checkpoint."""
    source = source_of(name)
    if is_ecapa(source):
        return _load_ecapa(source, normalise_variance).eval()
    if normalise_variance:
        raise EncoderError(f"only ECAPA can normalise its filterbank's variance, and the backbone is {name}")
    from fewsound.backbones.pretrained import load_pretrained  # transformers takes seconds to import

    return load_pretrained(source).eval()


def restore_backbone(
    kind: str, configuration: dict[str, Any], weights: Mapping[str, torch.Tensor]
) -> Backbone:
    backbone: Backbone
    if kind == EcapaBackbone.kind:
        backbone = EcapaBackbone(EcapaShape(**configuration["shape"]), configuration["normalise_variance"])
    else:
        from fewsound.backbones.pretrained import build_empty

        backbone = build_empty(configuration)
    backbone.load_state_dict(weights)
    return backbone.eval()


def _load_ecapa(source: str, normalise_variance: bool) -> EcapaBackbone:
    try:
        path = Path(source) / ECAPA_FILE
        if not path.is_file():
            path = Path(hf_hub_download(ECAPA, ECAPA_FILE, revision=REVISIONS[ECAPA]))
            if hashlib.sha256(path.read_bytes()).hexdigest() != ECAPA_SHA256:
                raise ValueError(f"{path} has the wrong checksum, so delete it")
        weights = torch.load(path, map_location="cpu", weights_only=True)
        sized_by = ("blocks.0.conv", "asp.tdnn.conv", "blocks.1.se_block.conv1", "fc")
        backbone = EcapaBackbone(
            EcapaShape(*(len(weights[f"{n}.conv.weight"]) for n in sized_by)), normalise_variance
        )
        backbone.load_state_dict(weights)
    except Exception as error:  # the Hub's client and the unpickler each have errors of their own
        raise could_not_load(source, error) from error
    return backbone
