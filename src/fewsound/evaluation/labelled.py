"""Evaluate an encoder on labelled clips, which are embedded once."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from fewsound.arrays import Floats
from fewsound.data import Data, in_split, read_labelled
from fewsound.data.episodes import draw_episodes
from fewsound.data.names import classes_named
from fewsound.encoders.embedding import embed, noise_vectors
from fewsound.encoders.loading import EncoderLike, load_encoder
from fewsound.encoders.protocol import Encoder
from fewsound.errors import DataError
from fewsound.evaluation.accuracy import Accuracy, centroid_accuracy, classifier_accuracy
from fewsound.evaluation.open_set import OpenSet, open_set_trials


@dataclass(frozen=True, eq=False)
class EmbeddedSet:
    encoder: Encoder
    vectors: Floats
    labels: list[str]
    groups: list[str | None]

    @classmethod
    def of(
        cls,
        data: Data,
        encoder: EncoderLike = "default",
        *,
        split: str | None = None,
        label_column: str | None = None,
        exclude: Collection[str] = (),
    ) -> Self:
        clips = in_split(read_labelled(data, label_column), split)
        excluded = classes_named(exclude, (clip.label for clip in clips), "exclude")
        if not (clips := [clip for clip in clips if clip.label not in excluded]):
            raise DataError("every class is excluded")
        loaded = load_encoder(encoder)
        vectors = embed([clip.clip for clip in clips], loaded)
        return cls(loaded, vectors, [clip.label for clip in clips], [clip.group for clip in clips])

    def accuracy(
        self,
        ways: int = 5,
        shots: int = 1,
        episodes: int = 10_000,
        seed: int = 0,
        groups_apart: bool = False,
        centroid: bool = False,
    ) -> Accuracy:
        """Of the classifier that `fit` would make from each episode, or of the plain nearest centroid."""
        groups = self._groups(groups_apart)
        drawn = draw_episodes(self.labels, ways=ways, shots=shots, count=episodes, seed=seed, groups=groups)
        if centroid:
            return centroid_accuracy(self.vectors, drawn)
        return classifier_accuracy(self.vectors, drawn, self.encoder.views)

    def open_set(
        self,
        enrol: int | Collection[str] = 5,
        shots: int = 5,
        trials: int = 200,
        seed: int = 0,
        groups_apart: bool = False,
    ) -> OpenSet:
        return open_set_trials(
            self.vectors,
            self.labels,
            self.encoder.views,
            noise_vectors(self.encoder),
            enrol=enrol if isinstance(enrol, int) else classes_named(enrol, self.labels, "enrol"),
            shots=shots,
            trials=trials,
            seed=seed,
            groups=self._groups(groups_apart),
        )

    def _groups(self, apart: bool) -> list[str | None] | None:
        if apart and not any(self.groups):
            raise DataError("to keep groups apart, the data needs a manifest with a 'group' column")
        return self.groups if apart else None
