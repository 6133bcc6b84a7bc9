"""Rebuild the fitted numbers that ship with the presets."""
