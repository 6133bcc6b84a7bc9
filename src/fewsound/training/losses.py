"""The losses. An episode is [ways, shots + 1, dimensions], and the last clip of each way is its query."""

import torch
from torch import Tensor
from torch.nn import functional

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
