"""Encoders that others made: ONNX files and torch backbones."""
