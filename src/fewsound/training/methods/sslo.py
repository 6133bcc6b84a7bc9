"""Single-stage loss optimisation (Çiğdem, 2024, section 4.7.1): cross-entropy alone."""

from torch import Tensor

from fewsound.training.methods.method import Method, Stage, Step


def supervised(step: Step) -> Tensor:
    return step.cross_entropy(step.clean)


SSLO = Method("sslo", (Stage(supervised),))
