"""What a training run is told. The defaults are the thesis's, but for `semitones`."""

import math
from dataclasses import dataclass

from fewsound.errors import DataError
from fewsound.training.transforms import TRANSFORMS

PRECISIONS = ("auto", "mixed", "full")
WHITEN_SETTINGS = {"method", "samples_per_class", "seed"}
_LEAST = {"epochs": 1, "batch_size": 2, "ways": 2, "shots": 1, "samples_per_class": 1, "seed": 0}


@dataclass(frozen=True)
class Settings:
    """`ways` and `shots` shape the episodes of the methods that train on episodes."""

    method: str = "sshlo"
    adapt_backbone: bool = True
    samples_per_class: int | None = None  # None takes every clip
    epochs: int = 20  # of each stage
    batch_size: int = 10
    ways: int = 5
    shots: int | None = None  # None takes as many as fill a batch
    learning_rate: float = 3e-4
    backbone_learning_rate: float | None = None  # None takes the backbone's own
    weight_decay: float = 1e-4
    temperature: float = 0.75
    transform: str = "cl2n"
    random_mlp: bool = False  # even on a backbone whose MLP would start from its principal directions
    normalise_variance: bool = False  # of ECAPA's filterbank, whose checkpoint was trained without
    seed: int = 0
    device: str = "auto"
    precision: str = "auto"
    semitones: float = 1.0  # the most that an augmented view's pitch moves, up or down

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None and not least <= value < 2**63:
                raise DataError(f"{name.replace('_', ' ')} must be at least {least}, not {value}")
        for name in ("learning_rate", "backbone_learning_rate", "temperature"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise DataError(f"{name.replace('_', ' ')} must be above 0, not {value}")
        if not 0 <= self.weight_decay < math.inf:
            raise DataError(f"weight decay must be 0 or more, not {self.weight_decay}")
        if not 0 <= self.semitones <= 24:
            raise DataError(f"semitones must be from 0 to 24, not {self.semitones}")
        for name, choices in (("transform", TRANSFORMS), ("precision", PRECISIONS)):
            if (value := getattr(self, name)) not in choices:
                raise DataError(f"unknown {name} '{value}': choose from {', '.join(choices)}")

    @property
    def episode_shots(self) -> int:
        """The thesis sets 5-way 1-shot beside batch 10, and 5-way 5-shot beside batch 30."""
        return self.shots or max(1, self.batch_size // self.ways - 1)
