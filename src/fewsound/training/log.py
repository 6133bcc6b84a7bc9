"""The record of a training run, epoch by epoch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    """`validation_accuracy` is None in the first of two stages."""

    epoch: int
    stage: int
    loss: float
    validation_accuracy: float | None
