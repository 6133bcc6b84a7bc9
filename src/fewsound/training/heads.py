"""The layers that are trained above a backbone."""

from torch import nn

from fewsound.backbones.mlp import OUTPUT_WIDTH, Mlp

PROJECTION_WIDTH = 128


class Heads(nn.Module):
    """The encoder's MLP, and the two heads on it that only training uses."""

    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__()
        self.mlp = Mlp(dimensions)
        self.projection = nn.Sequential(
            nn.Linear(OUTPUT_WIDTH, OUTPUT_WIDTH),
            nn.ReLU(),
            nn.Linear(OUTPUT_WIDTH, PROJECTION_WIDTH),
            nn.ReLU(),
        )
        self.classifier = nn.Linear(OUTPUT_WIDTH, classes)
