"""Train and test the runs of one corpus and one seed, sharing whatever they have in common."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from fewsound.arrays import Floats
from fewsound.backbones.base import Backbone
from fewsound.backbones.hardware import Hardware
from fewsound.backbones.mlp import Mlp
from fewsound.data import LabelledClip, in_split
from fewsound.data.episodes import draw_episodes
from fewsound.encoders.transforms import TRANSFORMS, transform
from fewsound.evaluation.accuracy import centroid_accuracy
from fewsound.training.clips import ClipSet
from fewsound.training.loop import Trainer
from fewsound.training.reproduction.grid import BASELINES, WAYS, Run
from fewsound.training.reproduction.results import Score
from fewsound.training.settings import Settings
from fewsound.training.splits import split_for_training, validation_episodes
from fewsound.training.standardisation import fit_standardisation
from fewsound.training.vectors import BackboneVectors, Remembered


class Experiment:
    """`settings` gives what the grid does not: the seed, epochs, learning rates and hardware."""

    def __init__(
        self, corpus: Sequence[LabelledClip], backbone: Backbone, settings: Settings, episodes: int
    ) -> None:
        self._corpus, self._backbone, self._settings = corpus, backbone, settings
        self._hardware = Hardware.choose(settings.device, settings.precision)
        self._pretrained = Remembered(augmented={})
        self._train: dict[int, ClipSet] = {}
        self._validation = self._load(split_for_training(corpus, None, settings.seed).validation)
        self._test = self._load(in_split(corpus, "test"))
        # The same test episodes for every run and seed, so that differences are paired.
        self._test_episodes = [
            draw_episodes(self._test.labels, ways=WAYS, shots=shots, count=episodes) for shots in (1, 5)
        ]

    def scores(self, run: Run) -> dict[str, Score]:
        if run.samples_per_class not in self._train:
            split = split_for_training(self._corpus, run.samples_per_class, self._settings.seed)
            self._train[run.samples_per_class] = self._load(split.train)
        backbone = deepcopy(self._backbone) if run.backbone == "adapted" else self._backbone
        vectors = BackboneVectors(backbone, self._hardware, self._pretrained)
        score = self._baseline if run.method in BASELINES else self._trained
        return score(run, vectors, self._train[run.samples_per_class])

    def _trained(self, run: Run, vectors: BackboneVectors, train: ClipSet) -> dict[str, Score]:
        settings = replace(
            self._settings,
            method=run.method,
            adapt_backbone=run.backbone == "adapted",
            batch_size=run.batch_size,
            ways=WAYS,
            shots=None,
        )
        trainer = Trainer(vectors, train, self._validation, settings, TRANSFORMS)
        for _ in trainer.epochs():
            pass
        scores, encoded = {}, {}
        for name, best in trainer.best.items():
            if best.epoch not in encoded:
                trainer.restore_best(name)
                encoded[best.epoch] = trainer.encode(self._test), trainer.encode(train).mean(0)
            test, mean = encoded[best.epoch]
            scores[name] = self._score(transform(test, name, mean), best.epoch, best.accuracy)
        return scores

    def _baseline(self, run: Run, vectors: BackboneVectors, train: ClipSet) -> dict[str, Score]:
        """The backbone's own vectors, as they come or as the MLP receives them."""
        mlp = Mlp(self._backbone.dimensions).to(self._hardware.device)
        if run.method == "standardised":
            fit_standardisation(mlp, vectors, train, self._validation)
        seen, validation, test = (
            mlp.standardise(vectors.clean(clips)).cpu().numpy()
            for clips in (train, self._validation, self._test)
        )
        episodes, mean = validation_episodes(self._validation.labels), seen.mean(0)
        return {
            name: self._score(
                transform(test, name, mean),
                0,
                centroid_accuracy(transform(validation, name, mean), episodes).mean,
            )
            for name in TRANSFORMS
        }

    def _score(self, test: Floats, epoch: int, validation_accuracy: float) -> Score:
        return Score(
            epoch, validation_accuracy, *(centroid_accuracy(test, each) for each in self._test_episodes)
        )

    def _load(self, clips: Sequence[LabelledClip]) -> ClipSet:
        return ClipSet.load(clips, self._backbone.sample_rate)
