"""Vectors to scores. Arrays in, arrays out."""
