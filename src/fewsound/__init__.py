"""Teach it a sound from a few clips."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewsound.errors import FewsoundError

if TYPE_CHECKING:
    from fewsound.classifier import Classifier, Prediction
    from fewsound.detection import Event
    from fewsound.detection.searching import search
    from fewsound.encoders.embedding import embed

__all__ = ["Classifier", "Event", "FewsoundError", "Prediction", "embed", "search"]

# ONNX Runtime and the Hub's client report their use, and transformers asks the Hub to convert checkpoints.
# Two of them decide as they are imported, so this comes before any module of the package.
for _switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DISABLE_SAFETENSORS_CONVERSION"):
    os.environ.setdefault(_switch, "1")

# Imported on first use, so that `fewsound --help` does not wait for NumPy and ONNX Runtime.
_HOMES = {
    "Classifier": "classifier",
    "Prediction": "classifier",
    "embed": "encoders.embedding",
    "Event": "annotations",
    "search": "detection.searching",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewsound' has no attribute {name!r}")
    return getattr(import_module(f"fewsound.{_HOMES[name]}"), name)
