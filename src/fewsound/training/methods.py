"""The methods that learn by gradient descent, and their losses.

An episode is [ways, shots + 1, dimensions], and the last clip of each way is its query.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from fewsound.errors import DataError
from fewsound.training.heads import Heads
from fewsound.training.settings import Settings

COSINE_SCALE = 10.0


def nt_xent(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """SimCLR's loss (Chen et al., 2020) between two views of each clip, each [clips, dimensions]."""
    views = functional.normalize(torch.cat([first, second]), dim=1)
    itself = torch.eye(len(views), dtype=torch.bool, device=views.device)
    logits = (views @ views.T / temperature).masked_fill(itself, -torch.inf)
    return functional.cross_entropy(logits, torch.arange(len(views), device=views.device).roll(len(first)))


def prototype_loss(episode: Tensor) -> Tensor:
    """Softmax over the negative squared distances from a query to the support centroids."""
    centroids, queries = episode[:, :-1].mean(1), episode[:, -1]
    return _own_way_loss(-(queries[:, None] - centroids).square().sum(2))


def matching_loss(episode: Tensor) -> Tensor:
    """A query attends to every unit-length support vector; a class gets the sum of its attention."""
    support, queries = functional.normalize(episode[:, :-1], dim=2), episode[:, -1]
    return _own_way_loss(torch.einsum("qd,wsd->qws", queries, support).logsumexp(2))


def episode_cross_entropy(episode: Tensor) -> Tensor:
    """Cross-entropy of a linear classifier on unit vectors whose weights are the support centroids."""
    centroids = functional.normalize(episode[:, :-1].mean(1), dim=1)
    return _own_way_loss(COSINE_SCALE * functional.normalize(episode[:, -1], dim=1) @ centroids.T)


def _own_way_loss(logits: Tensor) -> Tensor:
    return functional.cross_entropy(logits, torch.arange(len(logits), device=logits.device))


@dataclass(frozen=True)
class Step:
    """The encoder's vectors for one batch or episode, [clips, 512], and the losses on them."""

    clean: Tensor
    augmented: Tensor  # empty unless the stage augments
    targets: Tensor
    heads: Heads
    settings: Settings

    def contrastive(self) -> Tensor:
        project = self.heads.projection
        return nt_xent(project(self.clean), project(self.augmented), self.settings.temperature)

    def clean_cross_entropy(self) -> Tensor:
        return self._cross_entropy(self.clean)

    def augmented_cross_entropy(self) -> Tensor:
        return self._cross_entropy(self.augmented)

    def prototypical(self) -> Tensor:
        return prototype_loss(self._episode(self.clean))

    def matching(self) -> Tensor:
        return matching_loss(self._episode(self.clean))

    def _cross_entropy(self, vectors: Tensor) -> Tensor:
        if METHODS[self.settings.method].episodic:
            return episode_cross_entropy(self._episode(vectors))
        return functional.cross_entropy(self.heads.classifier(vectors), self.targets)

    def _episode(self, vectors: Tensor) -> Tensor:
        return vectors.reshape(self.settings.ways, -1, vectors.shape[1])


@dataclass(frozen=True)
class Stage:
    losses: tuple[Callable[[Step], Tensor], ...]  # summed
    freezes_backbone: bool = False

    @property
    def augments(self) -> bool:
        return Step.contrastive in self.losses or Step.augmented_cross_entropy in self.losses

    def loss(self, step: Step) -> Tensor:
        return torch.stack([loss(step) for loss in self.losses]).sum()


@dataclass(frozen=True)
class Method:
    """The best epoch is chosen from the last stage."""

    stages: tuple[Stage, ...]
    episodic: bool = False


# Single-stage, two-stage and single-stage hybrid loss optimisation: Çiğdem (2024), section 4.7.
_SSLO = (Stage((Step.clean_cross_entropy,)),)
_TSLO = (Stage((Step.contrastive,)), Stage((Step.clean_cross_entropy,), freezes_backbone=True))
_SSHLO = (Stage((Step.contrastive, Step.clean_cross_entropy, Step.augmented_cross_entropy)),)
METHODS = {
    "sslo": Method(_SSLO),
    "tslo": Method(_TSLO),
    "sshlo": Method(_SSHLO),
    "sshlo-without-ce": Method((Stage((Step.contrastive,)),)),
    "sshlo-without-cl": Method((Stage((Step.clean_cross_entropy, Step.augmented_cross_entropy)),)),
    # Prototypical Networks (Snell, Swersky and Zemel, 2017).
    "protonet": Method((Stage((Step.prototypical,)),), episodic=True),
    # Matching Networks (Vinyals et al., 2016), without full-context embeddings: a clip is embedded alone.
    "matching": Method((Stage((Step.matching,)),), episodic=True),
    # The thesis proposes these in section 6.1, and does not define them.
    "episodic-sslo": Method(_SSLO, episodic=True),
    "episodic-tslo": Method(_TSLO, episodic=True),
    "episodic-sshlo": Method(_SSHLO, episodic=True),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise DataError(f"unknown method '{name}': choose from {', '.join(METHODS)}, whiten")
    return METHODS[name]


def unused_settings(settings: Settings) -> dict[str, str]:
    """The fields that have no effect on this run, each with the reason."""
    method, named = method_named(settings.method), f"with --method {settings.method}"
    unused: dict[str, str] = {}
    if not method.episodic:
        unused |= {"ways": named, "shots": named}
    elif settings.shots:
        unused["batch_size"] = "with --shots, which sets an episode's size"
    if not any(Step.contrastive in stage.losses for stage in method.stages):
        unused["temperature"] = f"{named}, which has no contrastive loss"
    if not any(stage.augments for stage in method.stages):
        unused["semitones"] = f"{named}, which has no augmented views"
    if not settings.adapt_backbone:
        unused["backbone_learning_rate"] = "with --fixed"
    return unused
