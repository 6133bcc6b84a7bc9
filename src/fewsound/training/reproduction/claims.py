"""The thesis's conclusions, each tested on pairs of runs that differ in one thing.

The pairs of one seed share their train clips and their start, so the seeds are the only independent trials.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from statistics import fmean, stdev
from typing import Any

from fewsound.training.reproduction.grid import Run, all_cells
from fewsound.training.reproduction.results import Result

FEWEST_SEEDS = 3
# Student's t at 97.5%, by the number of seeds. A number between two of these takes the wider interval.
_STUDENT_T = {3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 7: 2.45, 8: 2.36, 9: 2.31, 12: 2.20, 16: 2.13, 30: 2.05}

Accuracies = Mapping[tuple[Run, str], float]  # by run and transform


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
    """A pair is known by the run that should be better. A gain is a difference in 1-shot accuracy."""

    claim: Claim
    dataset: str
    pairs: set[Run]  # those that the gains are over
    gains: list[float]  # one for each seed
    published: dict[Run, float]  # the thesis's gain on each of its pairs

    @property
    def interval(self) -> float | None:
        """Half the 95% interval of the mean gain."""
        if (seeds := len(self.gains)) < FEWEST_SEEDS:
            return None
        return _STUDENT_T[max(n for n in _STUDENT_T if n <= seeds)] * stdev(self.gains) / math.sqrt(seeds)

    @property
    def verdict(self) -> str:
        if self.interval is None:
            return "too few seeds" if self.gains else "not run"
        if abs(gain := fmean(self.gains)) <= self.interval:
            return "no clear difference"
        return "held" if gain > 0 else "failed"


def check_claims(results: Sequence[Result]) -> list[Finding]:
    """Only cells that the thesis has take part."""
    published = {(cell.run, cell.transform): cell.published for cell in all_cells() if cell.published}
    by_seed: dict[int, dict[tuple[Run, str], float]] = defaultdict(dict)
    for result in results:
        for name, score in result.scores.items():
            if (result.run, name) in published:
                by_seed[result.seed][result.run, name] = score.one_shot.mean
    findings = []
    for claim, dataset in product(CLAIMS, sorted({result.run.dataset for result in results})):
        seeds = [_gains(claim, dataset, accuracies) for accuracies in by_seed.values()]
        repeats = Counter(pair for gains in seeds for pair in gains)
        # Pairs with fewer seeds would set those seeds apart, so they count only where there are no others.
        pairs = {pair for pair in repeats if repeats[pair] >= FEWEST_SEEDS} or set(repeats)
        means = [
            fmean(gains[pair] for pair in pairs & gains.keys()) for gains in seeds if pairs & gains.keys()
        ]
        findings.append(Finding(claim, dataset, pairs, means, _gains(claim, dataset, published)))
    return findings


def _gains(claim: Claim, dataset: str, accuracies: Accuracies) -> dict[Run, float]:
    """Each pair's gain, averaged over the transforms."""
    by_pair = defaultdict(list)
    for (run, transform), accuracy in accuracies.items():
        fields: dict[str, Any] = asdict(run) | {"transform": transform}
        if run.dataset == dataset and fields[claim.field] == claim.better:
            fields[claim.field] = claim.worse
            other_transform = fields.pop("transform")
            if (other := accuracies.get((Run(**fields), other_transform))) is not None:
                by_pair[run].append(accuracy - other)
    return {pair: fmean(gains) for pair, gains in by_pair.items()}
