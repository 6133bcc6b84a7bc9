"""Teach it a sound from a few clips."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewsound.errors import FewsoundError

if TYPE_CHECKING:
    from fewsound.classifier import Classifier, Prediction
    from fewsound.detection import Event
    from fewsound.detection.searching import search
    from fewsound.encoders.embedding import embed

__all__ = ["Classifier", "Event", "FewsoundError", "Prediction", "embed", "search"]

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
