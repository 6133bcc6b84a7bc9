"""How far to even out the dimensions of a backbone that joins many layers.

Whisper's late layers, which hold words, have much larger values than its early ones, which hold timbre.
So words do best with the dimensions as they are, other sounds with them evened out, and the data decides.
"""

import torch

from fewsound.arrays import unit
from fewsound.backbones.mlp import Mlp
from fewsound.evaluation.accuracy import centroid_accuracy
from fewsound.training.clips import ClipSet
from fewsound.training.splits import validation_episodes
from fewsound.training.vectors import BackboneVectors

POWERS = (1.0, 0.5, 0.0)  # of the deviation; the first wins a tie


def fit_standardisation(mlp: Mlp, vectors: BackboneVectors, train: ClipSet, validation: ClipSet) -> None:
    """Take the statistics from the train clips, and the power that is best on all the labelled ones."""
    seen = vectors.clean(train)
    labelled = torch.cat([seen, vectors.clean(validation)])
    episodes = validation_episodes(train.labels + validation.labels)

    def accuracy(power: float) -> float:
        mlp.standardise_on(seen, power)
        return centroid_accuracy(unit(mlp.standardise(labelled).cpu().numpy()), episodes).mean

    mlp.standardise_on(seen, max(POWERS, key=accuracy))
