"""Single-stage hybrid loss optimisation (Çiğdem, 2024, equation 12), and the ablations of table 5.12."""

from torch import Tensor

from fewsound.training.methods.method import Method, Stage, Step


def supervised_on_both_views(step: Step) -> Tensor:
    return step.cross_entropy(step.clean) + step.cross_entropy(step.augmented)


def hybrid(step: Step) -> Tensor:
    return step.contrastive() + supervised_on_both_views(step)


SSHLO = Method("sshlo", (Stage(hybrid, augments=True),))
SSHLO_WITHOUT_CE = Method("sshlo-without-ce", (Stage(Step.contrastive, augments=True),))
SSHLO_WITHOUT_CL = Method("sshlo-without-cl", (Stage(supervised_on_both_views, augments=True),))
