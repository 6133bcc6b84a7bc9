"""Torch networks that turn a waveform into one vector, and the thesis's MLP above them."""
