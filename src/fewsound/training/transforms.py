"""The feature transforms of SimpleShot (Wang et al., 2019)."""

from fewsound.arrays import Floats, unit
from fewsound.errors import DataError

TRANSFORMS = ("none", "l2n", "cl2n")


def transform(vectors: Floats, name: str, train_mean: Floats) -> Floats:
    """`l2n` scales each vector to length 1; `cl2n` first subtracts the train classes' mean."""
    if name not in TRANSFORMS:
        raise DataError(f"unknown transform '{name}': choose from {', '.join(TRANSFORMS)}")
    if name == "none":
        return vectors
    return unit(vectors - train_mean if name == "cl2n" else vectors)
