"""Two-stage loss optimisation (Çiğdem, 2024, section 4.7.2): NT-Xent, then cross-entropy on the MLP."""

from fewsound.training.methods.method import Method, Stage, Step
from fewsound.training.methods.sslo import supervised

TSLO = Method("tslo", (Stage(Step.contrastive, augments=True), Stage(supervised, freezes_backbone=True)))
