"""The thesis's MLP (section 4.2), which turns a backbone's vector into the encoder's."""

import torch
from torch import Tensor, nn

HIDDEN_WIDTH = 256
OUTPUT_WIDTH = 512
_MOST_CLIPS_FOR_DIRECTIONS = 4096


class Mlp(nn.Module):
    """[batch, dimensions] to 256 to 512, each with ReLU, after a fixed standardisation."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(dimensions))
        self.register_buffer("deviation", torch.ones(dimensions))
        self.hidden = nn.Linear(dimensions, HIDDEN_WIDTH)
        self.output = nn.Linear(HIDDEN_WIDTH, OUTPUT_WIDTH)

    def standardise_on(self, vectors: Tensor, power: float = 1.0) -> None:
        """Centre, divide each dimension by its deviation to this power, and scale the whole to 1."""
        deviation = vectors.std(0)
        # The floor keeps a dimension that barely moved on these clips from swamping the rest.
        divisor = deviation.clamp_min(0.01 * deviation.median()).clamp_min(1e-6) ** power
        self.mean.copy_(vectors.mean(0))
        self.deviation.copy_(divisor * (deviation / divisor).square().mean().sqrt().clamp_min(1e-6))

    def standardise(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.deviation

    @torch.no_grad()
    def start_from_principal_directions(self, vectors: Tensor) -> None:
        """Begin as a rotation of the vectors' strongest directions.

        Random weights lose more of a wide vector than a few hundred clips can teach back.
        """
        sample = vectors[:: -(-len(vectors) // _MOST_CLIPS_FOR_DIRECTIONS)]
        standard = self.standardise(sample).cpu()
        directions = torch.linalg.svd(standard, full_matrices=False).Vh[: HIDDEN_WIDTH // 2]
        first = nn.init.orthogonal_(torch.empty(HIDDEN_WIDTH // 2, len(directions))) @ directions
        second = 0.5 * nn.init.orthogonal_(torch.empty(OUTPUT_WIDTH // 2, HIDDEN_WIDTH // 2))
        # Each unit has a twin of the opposite sign, and relu(x) - relu(-x) is x.
        for layer, weight in ((self.hidden, first), (self.output, torch.cat([second, -second], dim=1))):
            layer.weight.copy_(torch.cat([weight, -weight]))
            layer.bias.zero_()

    def forward(self, vectors: Tensor) -> Tensor:
        hidden = torch.relu(self.hidden(self.standardise(vectors)))
        return torch.relu(self.output(hidden))
