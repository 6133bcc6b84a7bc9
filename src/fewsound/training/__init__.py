"""Train an encoder on labelled classes. Importing this package does not import torch."""

from fewsound.training.output import Trained
from fewsound.training.run import train
from fewsound.training.settings import Settings

__all__ = ["Settings", "Trained", "train"]
