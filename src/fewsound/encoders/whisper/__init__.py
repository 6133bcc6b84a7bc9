"""Whisper as ONNX graphs, and the presets that are built on it."""
