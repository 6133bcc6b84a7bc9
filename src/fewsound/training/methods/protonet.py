"""Prototypical Networks (Snell, Swersky and Zemel, 2017)."""

from torch import Tensor

from fewsound.training.losses import prototype_loss
from fewsound.training.methods.method import Method, Stage, Step


def prototypical(step: Step) -> Tensor:
    return prototype_loss(step.episode(step.clean))


PROTONET = Method("protonet", (Stage(prototypical),), episodic=True)
