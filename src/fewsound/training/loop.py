"""The one loop that every method runs on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fewsound.arrays import Floats, Ints
from fewsound.data.episodes import draw_episodes
from fewsound.errors import DataError
from fewsound.evaluation.accuracy import centroid_accuracy
from fewsound.progress import progress
from fewsound.training.clips import ClipSet, validation_episodes
from fewsound.training.heads import Heads, fit_standardisation
from fewsound.training.methods import Stage, Step, method_named
from fewsound.training.settings import Settings
from fewsound.training.transforms import transform
from fewsound.training.vectors import BackboneVectors


@dataclass(frozen=True)
class Epoch:
    """`validation_accuracy` is None in the first of two stages."""

    epoch: int
    stage: int
    loss: float
    validation_accuracy: float | None


@dataclass(frozen=True)
class Best:
    """The weights of the epoch that validated best. A fixed backbone's are left out."""

    epoch: int
    accuracy: float
    weights: dict[str, Tensor]


class Trainer:
    """Trains the backbone in place. The best epoch is tracked for each of `transforms`."""

    def __init__(
        self,
        vectors: BackboneVectors,
        train: ClipSet,
        validation: ClipSet,
        settings: Settings,
        transforms: Sequence[str] = (),
    ) -> None:
        self.vectors, self.train, self.validation, self.settings = vectors, train, validation, settings
        self.method = method_named(settings.method)
        self.transforms = transforms or (settings.transform,)
        self.log: list[Epoch] = []
        self.best: dict[str, Best] = {}
        backbone, hardware = vectors.backbone, vectors.hardware
        classes, targets = np.unique(train.labels, return_inverse=True)
        self._targets = torch.from_numpy(targets).to(hardware.device)
        self._episodes = validation_episodes(validation.labels)
        # Each train clip's vector when it was last seen: CL2N's mean, without a second pass each epoch.
        self._latest = vectors.clean(train)
        with _seeded(settings.seed):
            self.heads = Heads(backbone.dimensions, len(classes)).to(hardware.device)
            if backbone.blocks_joined > 1:
                fit_standardisation(self.heads.mlp, vectors, train, validation)
                if not settings.random_mlp:
                    self.heads.mlp.start_from_principal_directions(self._latest)
        adapted = {"backbone": backbone} if settings.adapt_backbone else {}
        self._trained = nn.ModuleDict({"heads": self.heads, **adapted})
        self._optimiser = self._new_optimiser()
        self._scaler = torch.GradScaler(hardware.device.type, enabled=hardware.half == torch.float16)

    @property
    def total_epochs(self) -> int:
        return self.settings.epochs * len(self.method.stages)

    def epochs(self) -> Iterator[Epoch]:
        """Run the epochs that are left, yielding after each."""
        for number in range(len(self.log), self.total_epochs):
            stage, within = divmod(number, self.settings.epochs)
            if stage and not within:
                self._optimiser = self._new_optimiser()
                self._latest = self.vectors.clean(self.train)
            seed = int(np.random.SeedSequence([self.settings.seed, number]).generate_state(1)[0])
            with _seeded(seed):
                loss = self._run_epoch(self.method.stages[stage], seed)
            accuracy = self._validate(number + 1) if stage == len(self.method.stages) - 1 else None
            self.log.append(Epoch(number + 1, stage + 1, loss, accuracy))
            yield self.log[-1]

    def step(self, stage: Stage, indices: list[int], seed: int) -> Tensor:
        """One update on these train clips. Returns the loss."""
        semitones = self.settings.semitones
        if self._adapts(stage):
            pooled = self.vectors.with_gradient(
                self.train, indices, seed if stage.augments else None, semitones
            )
            self._latest[indices] = pooled[: len(indices)].detach()
            self.vectors.weights_changed()
        else:
            pooled = self._latest[indices]
            if stage.augments:
                pooled = torch.cat([pooled, self.vectors.augmented(self.train, indices, seed, semitones)])
        clean, augmented = self.heads.mlp(pooled).tensor_split([len(indices)])
        loss = stage.loss(Step(clean, augmented, self._targets[indices], self.heads, self.settings))
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return loss.detach()

    def restore_best(self, transform_name: str) -> Best:
        best = self.best[transform_name]
        self._load(best.weights)
        return best

    def encode(self, clips: ClipSet) -> Floats:
        """The encoder's vectors under the present weights, before any transform."""
        return self._through_mlp(self.vectors.clean(clips))

    def state(self) -> dict[str, Any]:
        """All that a new trainer on the same clips needs to carry on as this one would."""
        return {
            "weights": self._trained.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "scaler": self._scaler.state_dict(),
            "latest": self._latest,
            "log": [vars(epoch) for epoch in self.log],
            "best": {name: vars(best) for name, best in self.best.items()},
        }

    def resume(self, state: dict[str, Any]) -> None:
        self._load(state["weights"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._scaler.load_state_dict(state["scaler"])
        self._latest.copy_(state["latest"])
        self.log = [Epoch(**epoch) for epoch in state["log"]]
        self.best = {name: Best(**best) for name, best in state["best"].items()}

    def _run_epoch(self, stage: Stage, seed: int) -> float:
        steps = draw_steps(self.train.labels, self.settings, seed)
        description = f"epoch {len(self.log) + 1}"
        losses = [self.step(stage, each.tolist(), seed) for each in progress(steps, len(steps), description)]
        if not np.isfinite(loss := float(torch.stack(losses).mean())):
            raise DataError(f"the loss became {loss} in epoch {len(self.log) + 1}: lower the learning rate")
        return loss

    def _validate(self, epoch: int) -> float:
        vectors, mean = self.encode(self.validation), self._through_mlp(self._latest).mean(0)
        accuracies = {
            name: centroid_accuracy(transform(vectors, name, mean), self._episodes).mean
            for name in self.transforms
        }
        improved = [
            name
            for name in accuracies
            if name not in self.best or accuracies[name] > self.best[name].accuracy
        ]
        if improved:
            weights = {name: value.to("cpu", copy=True) for name, value in self._trained.state_dict().items()}
            self.best |= {name: Best(epoch, accuracies[name], weights) for name in improved}
        return accuracies[self.transforms[0]]

    def _adapts(self, stage: Stage) -> bool:
        return self.settings.adapt_backbone and not stage.freezes_backbone

    def _load(self, weights: dict[str, Tensor]) -> None:
        self._trained.load_state_dict(weights)
        if self.settings.adapt_backbone:
            self.vectors.weights_changed()

    def _through_mlp(self, pooled: Tensor) -> Floats:
        with torch.no_grad():
            vectors: Floats = self.heads.mlp(pooled).cpu().numpy()
        return vectors

    def _new_optimiser(self) -> torch.optim.Adam:
        settings, backbone = self.settings, self.vectors.backbone
        groups = [{"params": self.heads.parameters(), "lr": settings.learning_rate}]
        if settings.adapt_backbone:
            rate = settings.backbone_learning_rate or backbone.learning_rate
            groups.append({"params": backbone.parameters(), "lr": rate})
        return torch.optim.Adam(groups, weight_decay=settings.weight_decay, fused=True)


def draw_steps(labels: Sequence[str], settings: Settings, seed: int) -> list[Ints]:
    """Each step's clips: shuffled batches, or as many episodes as there would be batches of their size."""
    if method_named(settings.method).episodic:
        ways, shots = settings.ways, settings.episode_shots
        count = -(-len(labels) // (ways * (shots + 1)))
        drawn = draw_episodes(labels, ways=ways, shots=shots, count=count, seed=seed)
        return list(np.concatenate([drawn.support, drawn.query[..., None]], axis=2).reshape(count, -1))
    order = np.random.default_rng(seed).permutation(len(labels))
    # A last clip on its own joins the batch before it: batch norm and NT-Xent need two.
    return np.split(order, range(settings.batch_size, len(labels) - 1, settings.batch_size))


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed initial weights and dropout, and leave the caller's random state as it was."""
    repeatable_convolutions = torch.backends.cudnn.flags(enabled=True, deterministic=True)
    with torch.random.fork_rng(range(torch.cuda.device_count())), repeatable_convolutions:
        torch.manual_seed(seed)
        yield
