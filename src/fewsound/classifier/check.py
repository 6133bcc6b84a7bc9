"""How good a classifier is, judged from its own examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from fewsound.arrays import Floats, Ints
from fewsound.classifier.examples import Example
from fewsound.classifier.state import State
from fewsound.data.episodes import group_numbers
from fewsound.evaluation.accuracy import wilson_interval
from fewsound.evaluation.layout import map_in_2d
from fewsound.evaluation.left_out import LeftOut, rounds_by_clip, rounds_by_group, score_left_out, testable

MIN_TESTED_CLIPS = 6
_MISLABELLED_ODDS = 4.0
_COPY_LEVEL = 0.85
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Suspect:
    """`detail` completes a sentence that starts with the clip's name."""

    example: Example
    problem: Literal["mislabelled", "duplicate", "clipped", "nearly silent"]
    detail: str
    likely_label: str | None = None


@dataclass(frozen=True)
class ConfusedPair:
    """`count` left-out clips of `label` got the label `taken_for`."""

    label: str
    taken_for: str
    count: int


@dataclass(frozen=True)
class Miss:
    """A clip that would not get its label if it were new. `got` is None for "none of these"."""

    example: Example
    got: str | None


@dataclass(frozen=True, eq=False)
class CheckResult:
    """`confusion` [true class, label given] counts left-out clips, in the order of `labels`.

    Another `rejected` got "none of these". A clip and its copies count once. `examples` are in the order of
    `positions`.
    """

    labels: Sequence[str]
    examples: Sequence[Example] = field(repr=False)
    left_out: Literal["clip", "group"]
    confusion: Ints = field(repr=False)
    rejected: int
    missed: Sequence[Miss]
    suspects: Sequence[Suspect]
    neediest_class: str
    _adapted: Floats = field(repr=False)

    @property
    def tested(self) -> int:
        return int(self.confusion.sum()) + self.rejected

    @property
    def accuracy(self) -> float | None:
        """The share of left-out clips that `predict` gives their label. None if they are too few."""
        if self.tested < MIN_TESTED_CLIPS:
            return None
        return float(self.confusion.trace() / self.tested)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of `accuracy`."""
        return None if self.accuracy is None else wilson_interval(self.confusion.trace(), self.tested)

    @property
    def confused_pairs(self) -> list[ConfusedPair]:
        pairs = [
            ConfusedPair(self.labels[row], self.labels[column], int(self.confusion[row, column]))
            for row, column in np.argwhere(self.confusion)
            if row != column
        ]
        return sorted(pairs, key=lambda pair: -pair.count)

    @cached_property
    def positions(self) -> Floats:
        """[examples, 2] between 0 and 1: clips that sound alike lie together."""
        return map_in_2d(self._adapted)

    @property
    def summary(self) -> str:
        if self.accuracy is not None and self.interval is not None:
            low, high = self.interval
            text = (
                f"{self.accuracy:.0%} of the clips would get their label (95% interval {low:.0%} to "
                f"{high:.0%}), leaving out one {self.left_out} at a time"
            )
            if self.tested < len(self.examples):
                untested = f"{len(self.examples) - self.tested} of {len(self.examples)}"
                text += f"; {untested} are copies, or alone in their class, and are not counted"
        elif len(self.labels) == 1 and self.tested:
            text = f"{self.tested - self.rejected} of {self.tested} left-out clips are recognised"
        else:
            text = "Too few clips to estimate accuracy; three or more a class give a first estimate"
        if count := len({suspect.example.id for suspect in self.suspects}):
            text += f"; {count} {'clip is' if count == 1 else 'clips are'} worth a listen"
        return f"{text}."


def check(state: State) -> CheckResult:
    head, class_of, examples = state.head, state.class_of, state.examples
    adapted = head.rule.adapt(state.example_vectors)
    original_of = _originals(examples, adapted, _COPY_LEVEL + (1 - _COPY_LEVEL) * head.calibration.other)
    # A copy is left out with its original, or it would vouch for it.
    rounds, groups = rounds_by_clip(class_of, original_of), [example.group for example in examples]
    group_rounds = rounds_by_group(group_numbers(groups, len(groups)))[original_of]
    by_group = any(groups) and 2 * testable(class_of, group_rounds).sum() > testable(class_of, rounds).sum()
    round_of = group_rounds if by_group else rounds
    left_out = score_left_out(state.example_vectors, class_of, round_of, state.head_for)

    is_copy = (original_of != np.arange(len(examples))) & (class_of[original_of] == class_of)
    counted, answers = left_out.tested & ~is_copy, left_out.answers
    counts = np.zeros((len(state.labels), len(state.labels) + 1), int)  # -1, for none, is the last column
    np.add.at(counts, (class_of[counted], answers[counted]), 1)
    # With one imagined miss and one hit, a class of few clips ranks below a class of many.
    certainty = np.bincount(class_of, counted * (answers == class_of) * left_out.probabilities.max(axis=1))
    neediest = ((certainty + 1) / (counts.sum(axis=1) + 2)).argmin()
    return CheckResult(
        labels=state.labels,
        examples=examples,
        left_out="group" if by_group else "clip",
        confusion=counts[:, :-1],
        rejected=int(counts[:, -1].sum()),
        missed=[
            Miss(examples[at], (*state.labels, None)[answers[at]])
            for at in np.flatnonzero(counted & (answers != class_of))
        ],
        suspects=[each for each in _suspects(state, left_out, original_of) if not each.example.dismissed],
        neediest_class=state.labels[neediest],
        _adapted=adapted,
    )


def _originals(examples: Sequence[Example], adapted: Floats, alike_cosine: float) -> Ints:
    """For each clip, the first clip that it is a copy of, which is usually itself.

    Vectors propose the nearest earlier clip, and the waveforms decide.
    """
    original_of = np.arange(len(examples))
    for start in range(0, len(examples), _ROWS_AT_ONCE):
        stop = start + _ROWS_AT_ONCE
        for index, cosines in enumerate(np.tril(adapted[start:stop] @ adapted[:stop].T, start - 1), start):
            nearest = int(cosines.argmax())
            if (
                nearest < index
                and cosines[nearest] > alike_cosine
                and examples[index].is_copy_of(examples[nearest])
            ):
                original_of[index] = original_of[nearest]
    return original_of


def _suspects(state: State, left_out: LeftOut, original_of: Ints) -> Iterator[Suspect]:
    for index, example in enumerate(state.examples):
        probabilities = left_out.probabilities[index]
        if probabilities.max() > _MISLABELLED_ODDS * probabilities[state.class_of[index]]:
            likely = state.labels[probabilities.argmax()]
            yield Suspect(
                example, "mislabelled", f"sounds more like '{likely}' than '{example.label}'", likely
            )
        if (original := state.examples[original_of[index]]) is not example:
            yield Suspect(example, "duplicate", f"looks like a copy of {original.name} in '{original.label}'")
        if example.fault:
            yield Suspect(example, example.fault, f"is {example.fault}")
