"""Train and test the grid's runs, in any process that has the backbone and the corpora."""

import threading
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fewsound.arrays import Floats
from fewsound.backbones.base import Backbone
from fewsound.backbones.hardware import Hardware
from fewsound.backbones.loading import load_backbone
from fewsound.data import LabelledClip, in_split
from fewsound.data.episodes import draw_episodes
from fewsound.errors import DataError
from fewsound.evaluation.accuracy import centroid_accuracy
from fewsound.training.clips import ClipSet, split_for_training, validation_episodes
from fewsound.training.corpora import CORPORA, fingerprint, read_corpus
from fewsound.training.heads import Mlp, fit_standardisation
from fewsound.training.loop import Trainer
from fewsound.training.reproduction.grid import BASELINES, WAYS, Run
from fewsound.training.reproduction.results import Result, Score
from fewsound.training.settings import Settings
from fewsound.training.transforms import TRANSFORMS, transform
from fewsound.training.vectors import BackboneVectors, VectorCache


class Experiment:
    """The runs of one corpus and one seed. `settings` gives what the grid does not, such as the epochs."""

    def __init__(
        self, corpus: Sequence[LabelledClip], backbone: Backbone, settings: Settings, episodes: int
    ) -> None:
        self._corpus, self._backbone, self._settings = corpus, backbone, settings
        self._hardware = Hardware.choose(settings.device, settings.precision)
        self._pretrained = VectorCache(augmented={})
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
        trainer = Trainer(vectors, train, self._validation, run.settings(self._settings), TRANSFORMS)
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
        """The backbone's own vectors, as they come or standardised."""
        mlp = Mlp(self._backbone.dimensions).to(self._hardware.device)
        if run.method == "standardised":
            fit_standardisation(mlp, vectors, train, self._validation)
        seen, validation, test = (
            mlp.standardise(vectors.clean(clips)).cpu().numpy()
            for clips in (train, self._validation, self._test)
        )
        episodes, mean = validation_episodes(self._validation.labels), seen.mean(0)
        scores = {}
        for name in TRANSFORMS:
            accuracy = centroid_accuracy(transform(validation, name, mean), episodes).mean
            scores[name] = self._score(transform(test, name, mean), 0, accuracy)
        return scores

    def _score(self, test: Floats, epoch: int, validation_accuracy: float) -> Score:
        return Score(
            epoch, validation_accuracy, *(centroid_accuracy(test, each) for each in self._test_episodes)
        )

    def _load(self, clips: Sequence[LabelledClip]) -> ClipSet:
        return ClipSet.load(clips, self._backbone.sample_rate)


Job = tuple[int, Run]  # the seed and the run

_one_at_a_time = threading.Lock()  # a worker's threads would share torch's random state


@dataclass
class Worker:
    """Keeps the experiment of its last job, whose clips and vectors the next one probably needs."""

    backbone: str
    data: Path | None
    settings: Settings
    episodes: int
    fingerprints: dict[str, str]
    _last: tuple[tuple[int, str], Experiment] | None = None

    def __call__(self, job: Job) -> Result:
        seed, run = job
        with _one_at_a_time:
            if self._last is None or self._last[0] != (seed, run.dataset):
                self._last = None  # free the old one first
                self._last = (seed, run.dataset), self._experiment(seed, run.dataset)
            return Result(run, seed, self.backbone, self._last[1].scores(run))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None}

    def _experiment(self, seed: int, dataset: str) -> Experiment:
        corpus = read_corpus(CORPORA[dataset], self.data)
        if fingerprint(corpus) != self.fingerprints[dataset]:
            raise DataError(
                f"a worker's copy of {dataset} has other clips than the one that the run began with"
            )
        backbone = load_backbone(self.backbone, self.settings.normalise_variance)
        return Experiment(corpus, backbone, replace(self.settings, seed=seed), self.episodes)
