"""Accuracy, open-set and event metrics."""
