"""A classifier as one ONNX file, from waveform to answer, without its example audio."""

from fewsound.export.model import export_onnx

__all__ = ["export_onnx"]
