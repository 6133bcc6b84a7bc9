"""SSLO, TSLO and SSHLO on episodes, which the thesis proposes in section 6.1 and does not define.

Here a batch becomes an episode, and the linear classifier takes its weights from the support clips.
"""

from torch import Tensor

from fewsound.training.losses import episode_cross_entropy
from fewsound.training.methods.method import Method, Stage, Step


def supervised(step: Step) -> Tensor:
    return episode_cross_entropy(step.episode(step.clean))


def hybrid(step: Step) -> Tensor:
    return step.contrastive() + supervised(step) + episode_cross_entropy(step.episode(step.augmented))


EPISODIC_SSLO = Method("episodic-sslo", (Stage(supervised),), episodic=True)
EPISODIC_TSLO = Method(
    "episodic-tslo",
    (Stage(Step.contrastive, augments=True), Stage(supervised, freezes_backbone=True)),
    episodic=True,
)
EPISODIC_SSHLO = Method("episodic-sshlo", (Stage(hybrid, augments=True),), episodic=True)
