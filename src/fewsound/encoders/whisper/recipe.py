"""The choices that turn Whisper's layers into one vector."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fewsound.arrays import Floats

RATE_HZ = 16000
FRAME_SAMPLES = 320
WHISPER = "whisper"


@dataclass(frozen=True)
class Trimming:
    """A clip of up to `untouched_frames` is kept whole. What is kept is padded to `min_frames`."""

    margin_frames: int = 2
    always_quiet_db: float = 50
    min_frames: int = 15
    untouched_frames: int = 0


@dataclass(frozen=True)
class Block:
    """A statistic over time of the stem (layer 0) or a block. `order` is the early part less the late."""

    statistic: Literal["mean", "deviation", "order"]
    layer: int


@dataclass(frozen=True)
class Recipe:
    """With `silence`, attention also sees a stand-in for the padding that Whisper was trained with."""

    blocks: tuple[Block, ...]
    trimming: Trimming = field(default_factory=Trimming)
    piece_frames: int = 300
    silence: bool = True
    merge_after: int | None = None

    @property
    def depth(self) -> int:
        return max(block.layer for block in self.blocks)


def plain_recipe(depth: int) -> Recipe:
    """The pooling that training uses. Stored encoders depend on it: never change it."""
    blocks = (*(Block("mean", layer) for layer in range(depth + 1)), Block("deviation", 0))
    return Recipe(blocks, Trimming(10, 50, 50, untouched_frames=500), piece_frames=500, silence=False)


@dataclass(frozen=True, eq=False)
class Dense:
    """`x @ weight + bias`. Unless it is `exact`, an int8 graph quantises it."""

    weight: Floats
    bias: Floats | None = None
    relu: bool = False
    exact: bool = True


@dataclass(frozen=True, eq=False)
class View:
    """Take some of the recipe's blocks, standardise them, join them and apply `layers`.

    `mean` and `scale` are [blocks, width]: `(x - mean) * scale`. A spectral `source` has one block.
    """

    blocks: tuple[int, ...]
    mean: Floats
    scale: Floats
    layers: tuple[Dense, ...] = ()
    unit_blocks: bool = True
    unit_output: bool = True
    source: str = WHISPER


def unfitted_view(blocks: int) -> View:
    """For an untrained backbone: each block is scaled to length 1, and then the whole."""
    return View(tuple(range(blocks)), np.zeros((blocks, 1)), np.ones((blocks, 1)))


@dataclass(frozen=True, eq=False)
class Mixer:
    """Guesses the kind of a clip from its joined views; `shares` [kinds, views] then weights the views."""

    kinds: Dense
    shares: Floats


@dataclass(frozen=True, eq=False)
class Readout:
    """With no views, the vector is the pooled blocks themselves. Spectral views need `atoms`."""

    views: tuple[View, ...] = ()
    mixer: Mixer | None = None
    atoms: Floats | None = None
