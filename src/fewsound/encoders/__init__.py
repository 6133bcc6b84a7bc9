"""Waveforms to vectors: the protocol, the presets, the Whisper graph and the vector cache."""
