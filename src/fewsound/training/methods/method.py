"""What a training method is: stages, each a loss on one step's vectors."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from fewsound.training.heads import Heads
from fewsound.training.losses import nt_xent
from fewsound.training.settings import Settings


@dataclass(frozen=True)
class Step:
    """The encoder's vectors for one batch or episode, [clips, 512], with what a loss needs beside them."""

    clean: Tensor
    augmented: Tensor  # empty unless the stage augments
    targets: Tensor
    heads: Heads
    settings: Settings

    def cross_entropy(self, vectors: Tensor) -> Tensor:
        return functional.cross_entropy(self.heads.classifier(vectors), self.targets)

    def contrastive(self) -> Tensor:
        project = self.heads.projection
        return nt_xent(project(self.clean), project(self.augmented), self.settings.temperature)

    def episode(self, vectors: Tensor) -> Tensor:
        """[ways, shots + 1, 512]"""
        return vectors.reshape(self.settings.ways, -1, vectors.shape[1])


@dataclass(frozen=True)
class Stage:
    loss: Callable[[Step], Tensor]
    augments: bool = False
    freezes_backbone: bool = False


@dataclass(frozen=True)
class Method:
    """The best epoch is chosen from the last stage."""

    name: str
    stages: tuple[Stage, ...]
    episodic: bool = False
