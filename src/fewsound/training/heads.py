"""The layers that are trained above a backbone, and how they start."""

import torch
from torch import Tensor, nn

from fewsound.arrays import unit
from fewsound.evaluation.accuracy import centroid_accuracy
from fewsound.training.clips import ClipSet, validation_episodes
from fewsound.training.vectors import BackboneVectors

HIDDEN_WIDTH = 256
OUTPUT_WIDTH = 512
PROJECTION_WIDTH = 128
# Whisper's late layers, which hold words, have much larger values than its early ones, which hold timbre.
# So words do best with the dimensions as they are, other sounds with them evened out, and the data decides.
DEVIATION_POWERS = (1.0, 0.5, 0.0)  # the first wins a tie
_MOST_CLIPS_FOR_DIRECTIONS = 4096


class Mlp(nn.Module):
    """The thesis's MLP (section 4.2), 256 then 512 units with ReLU, after a fixed standardisation."""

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


def fit_standardisation(mlp: Mlp, vectors: BackboneVectors, train: ClipSet, validation: ClipSet) -> None:
    """Take the statistics from the train clips, and the power that is best on all the labelled ones."""
    seen = vectors.clean(train)
    labelled = torch.cat([seen, vectors.clean(validation)])
    episodes = validation_episodes(train.labels + validation.labels)

    def accuracy(power: float) -> float:
        mlp.standardise_on(seen, power)
        return centroid_accuracy(unit(mlp.standardise(labelled).cpu().numpy()), episodes).mean

    mlp.standardise_on(seen, max(DEVIATION_POWERS, key=accuracy))
