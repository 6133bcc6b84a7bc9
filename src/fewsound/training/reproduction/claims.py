"""The thesis's conclusions, each tested on pairs of results that differ in one thing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from fewsound.evaluation.accuracy import Accuracy
from fewsound.training.reproduction.grid import Run, all_cells
from fewsound.training.reproduction.results import Result

FEWEST_PAIRS = 3
# Student's t at 97.5% over the normal's 1.96, by number of pairs; past the last it hardly matters.
_WIDENING = {3: 2.2, 4: 1.63, 5: 1.42, 6: 1.32, 7: 1.25, 8: 1.21, 9: 1.18, 12: 1.13, 16: 1.09, 30: 1.05}

Accuracies = Mapping[tuple[Run, int, str], float]  # by run, seed and transform


@dataclass(frozen=True)
class Claim:
    text: str
    field: str
    better: object
    worse: object


CLAIMS = (
    Claim("SSHLO over SSLO", "method", "sshlo", "sslo"),
    Claim("SSLO over ProtoNets", "method", "sslo", "protonet"),
    Claim("ProtoNets over TSLO", "method", "protonet", "tslo"),
    Claim("Adapted over fixed", "backbone", "adapted", "fixed"),
    Claim("10 clips over 5", "samples_per_class", 10, 5),
    Claim("15 clips over 10", "samples_per_class", 15, 10),
    Claim("Batch 30 over batch 10", "batch_size", 30, 10),
    Claim("CL2N over L2N", "transform", "cl2n", "l2n"),
    Claim("L2N over no transform", "transform", "l2n", "none"),
    Claim("Cross-entropy alone over NT-Xent alone", "method", "sshlo-without-cl", "sshlo-without-ce"),
    Claim("Both losses over cross-entropy alone", "method", "sshlo", "sshlo-without-cl"),
)


@dataclass(frozen=True)
class Finding:
    """`gains` has one difference in 1-shot accuracy for each pair of runs, averaged over the transforms."""

    claim: Claim
    dataset: str
    gains: list[float]
    published_gain: float

    @property
    def interval(self) -> float:
        """Half the 95% interval of the mean gain."""
        widening = _WIDENING[max(pairs for pairs in _WIDENING if pairs <= len(self.gains))]
        return widening * Accuracy.over(np.array(self.gains)).interval

    @property
    def verdict(self) -> str:
        if len(self.gains) < FEWEST_PAIRS:
            return "too few runs" if self.gains else "not run"
        if abs(gain := fmean(self.gains)) <= self.interval:
            return "no clear difference"
        return "held" if gain > 0 else "failed"


def weigh_claims(results: Sequence[Result]) -> list[Finding]:
    """Only cells that the thesis has take part."""
    published = {(cell.run, 0, cell.transform): cell.published for cell in all_cells() if cell.published}
    measured = {
        (result.run, result.seed, name): score.one_shot.mean
        for result in results
        for name, score in result.scores.items()
        if (result.run, 0, name) in published
    }
    return [
        Finding(claim, dataset, _gains(claim, dataset, measured), fmean(_gains(claim, dataset, published)))
        for claim in CLAIMS
        for dataset in sorted({result.run.dataset for result in results})
    ]


def _gains(claim: Claim, dataset: str, accuracies: Accuracies) -> list[float]:
    by_run = defaultdict(list)
    for (run, seed, transform), accuracy in accuracies.items():
        fields: dict[str, Any] = asdict(run) | {"transform": transform}
        if run.dataset == dataset and fields[claim.field] == claim.better:
            fields[claim.field] = claim.worse
            other_transform = fields.pop("transform")
            if (other := accuracies.get((Run(**fields), seed, other_transform))) is not None:
                by_run[run, seed].append(accuracy - other)
    return [fmean(gains) for gains in by_run.values()]
