"""One run as a job that any process can do, given the backbone and the corpora."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fewsound.audio import clip_name
from fewsound.backbones.loading import load_backbone
from fewsound.data import LabelledClip
from fewsound.errors import DataError
from fewsound.training.corpora import CORPORA, read_corpus
from fewsound.training.reproduction.experiment import Experiment
from fewsound.training.reproduction.grid import Run
from fewsound.training.reproduction.results import Result
from fewsound.training.settings import Settings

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


def fingerprint(corpus: Sequence[LabelledClip]) -> str:
    names = "\n".join(f"{clip.label}/{Path(clip_name(clip.clip)).name}" for clip in corpus)
    return f"{len(corpus)} clips, {hashlib.sha256(names.encode(errors='surrogateescape')).hexdigest()[:12]}"
