"""The score by which encoders are compared: the classifier's own rule, at 1 shot, on held-out classes."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fewsound.arrays import Floats
from fewsound.data.episodes import Episodes, draw_episodes
from fewsound.encoders.protocol import Encoder, ViewPrior
from fewsound.errors import DataError
from fewsound.evaluation.accuracy import classifier_accuracy
from fewsound.training.clips import ClipSet, validation_episodes


class Validation:
    """Where the clips allow it, a query never shares its group with the support, or failing that its clip."""

    def __init__(self, clips: ClipSet) -> None:
        self.clips, self._episodes = clips, validation_episodes(clips.labels)
        for groups in (clips.groups, list(map(str, clips.keys))):
            with suppress(DataError):
                self._episodes = self._kept_apart(groups)
                break

    @property
    def ways(self) -> int:
        return int(self._episodes.query.shape[1])

    def accuracy(self, vectors: Floats, views: Sequence[ViewPrior]) -> float:
        return classifier_accuracy(vectors, self._episodes, views).mean

    def accuracy_of(self, encoder: Encoder) -> float:
        return self.accuracy(self.clips.embedded(encoder), encoder.views)

    def _kept_apart(self, groups: Sequence[str]) -> Episodes:
        labels, groups_of = self.clips.labels, defaultdict(set)
        for label, group in zip(labels, groups, strict=True):
            groups_of[label].add(group)
        usable = [at for at, label in enumerate(labels) if len(groups_of[label]) > 1]
        labels, groups = [labels[at] for at in usable], [groups[at] for at in usable]
        drawn = draw_episodes(labels, ways=self.ways, shots=1, count=len(self._episodes.query), groups=groups)
        return Episodes(np.take(usable, drawn.support), np.take(usable, drawn.query))
