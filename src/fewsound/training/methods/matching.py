"""Matching Networks (Vinyals et al., 2016), without full-context embeddings: a clip is embedded alone."""

from torch import Tensor

from fewsound.training.losses import matching_loss
from fewsound.training.methods.method import Method, Stage, Step


def matching(step: Step) -> Tensor:
    return matching_loss(step.episode(step.clean))


MATCHING = Method("matching", (Stage(matching),), episodic=True)
