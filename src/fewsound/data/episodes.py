"""Seeded N-way K-shot episodes, as indices into a list of clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Ints
from fewsound.errors import DataError

MAX_EPISODES = 1_000_000
_MAX_REDRAWS = 200


@dataclass(frozen=True)
class Episodes:
    """`support` is [episodes, ways, shots]; `query` is [episodes, ways], one clip of each way."""

    support: Ints
    query: Ints


def draw_episodes(
    labels: Sequence[str],
    *,
    ways: int,
    shots: int,
    count: int,
    seed: int = 0,
    groups: Sequence[str | None] | None = None,
) -> Episodes:
    """Draw from the classes with more than `shots` clips. A clip is never both support and query.

    With `groups`, no group is on both sides of an episode. A clip without one is its own group.
    """
    if min(ways, shots, count) < 1 or count > MAX_EPISODES:
        raise DataError(f"ways, shots and episodes must be at least 1, and episodes at most {MAX_EPISODES:,}")
    _, class_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members = [np.flatnonzero(class_of == index) for index in np.flatnonzero(sizes > shots)]
    if len(members) < ways:
        raise DataError(
            f"{ways}-way {shots}-shot episodes need {ways} classes with at least {shots + 1} clips each, "
            f"and {len(members)} of the {len(sizes)} classes have that many"
        )
    group_of = group_numbers(groups, len(labels))
    random = np.random.default_rng(seed)
    drawn = np.stack([_draw_one(members, group_of, ways, shots, random) for _ in range(count)])
    return Episodes(support=drawn[:, :, 1:], query=drawn[:, :, 0])


def group_numbers(groups: Sequence[str | None] | None, clips: int) -> Ints:
    """Number the groups from 0. A clip without a group is its own."""
    names = [f"group {group}" if group else f"clip {i}" for i, group in enumerate(groups or [None] * clips)]
    return np.asarray(np.unique(names, return_inverse=True)[1])


def _draw_one(
    members: Sequence[Ints], group_of: Ints, ways: int, shots: int, random: np.random.Generator
) -> Ints:
    """[ways, 1 + shots], the query first."""
    for _ in range(_MAX_REDRAWS):
        shuffled = [random.permutation(members[index]) for index in random.permutation(len(members))[:ways]]
        queries = [clips[0] for clips in shuffled]
        is_free = np.ones(len(group_of), bool)
        is_free[group_of[queries]] = False
        support = [clips[is_free[group_of[clips]]][:shots] for clips in shuffled]
        if all(len(clips) == shots for clips in support):
            return np.column_stack([queries, np.stack(support)])
    raise DataError(f"the classes have too few groups to keep them apart in {ways}-way {shots}-shot episodes")
