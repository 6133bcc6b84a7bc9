"""Score each example with a classifier that was fitted without it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Bools, Floats, Ints, softmax
from fewsound.scoring.head import Head

MAX_ROUNDS = 15


@dataclass(frozen=True, eq=False)
class LeftOut:
    """For each clip. One whose class has no other clip outside its round is not `tested`.

    `probabilities` are among the classes alone.
    """

    tested: Bools
    probabilities: Floats
    answers: Ints  # -1 for "none of these"


def rounds_by_clip(class_of: Ints, unit_of: Ints) -> Ints:
    """Each round leaves out one clip of every class, with the others of its unit (its copies)."""
    _, firsts, unit_index = np.unique(unit_of, return_index=True, return_inverse=True)
    taken = np.zeros(class_of.max() + 1, int)
    rounds = np.empty(len(firsts), int)
    for index, clip in enumerate(firsts):
        rounds[index] = taken[class_of[clip]] % MAX_ROUNDS
        taken[class_of[clip]] += 1
    return rounds[unit_index]


def rounds_by_group(group_of: Ints) -> Ints:
    """Each round leaves out a whole group, or several when there are many."""
    return np.asarray(np.unique(group_of, return_inverse=True)[1] % MAX_ROUNDS)


def testable(class_of: Ints, round_of: Ints) -> Bools:
    """Whether each clip's class is still taught when its round is left out."""
    classes_by_round = np.unique(np.stack([class_of, round_of]), axis=1)[0]
    return np.asarray(np.bincount(classes_by_round)[class_of] > 1)


def score_left_out(
    vectors: Floats, class_of: Ints, round_of: Ints, fit: Callable[[Floats, Ints], Head]
) -> LeftOut:
    tested = testable(class_of, round_of)
    probabilities = np.zeros((len(vectors), class_of.max() + 1), np.float32)
    answers = np.full(len(vectors), -1)
    for number in np.unique(round_of[tested]):
        is_out = tested & (round_of == number)
        scores = fit(vectors[~is_out], class_of[~is_out]).score(vectors[is_out])
        probabilities[is_out] = softmax(scores.odds)
        answers[is_out] = np.where(scores.accepted, scores.closest, -1)
    return LeftOut(tested, probabilities, answers)
