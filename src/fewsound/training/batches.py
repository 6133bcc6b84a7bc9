"""The clips of each step of an epoch, as indices."""

from collections.abc import Sequence

import numpy as np

from fewsound.arrays import Ints
from fewsound.data.episodes import draw_episodes
from fewsound.training.settings import Settings


def draw_steps(labels: Sequence[str], settings: Settings, episodic: bool, seed: int) -> list[Ints]:
    """Shuffled batches, or as many episodes as there would be batches of an episode's size."""
    if episodic:
        ways, shots = settings.ways, settings.episode_shots
        count = -(-len(labels) // (ways * (shots + 1)))
        drawn = draw_episodes(labels, ways=ways, shots=shots, count=count, seed=seed)
        return list(np.concatenate([drawn.support, drawn.query[..., None]], axis=2).reshape(count, -1))
    order = np.random.default_rng(seed).permutation(len(labels))
    # A last clip on its own joins the batch before it: batch norm and NT-Xent need two.
    return np.split(order, range(settings.batch_size, len(labels) - 1, settings.batch_size))
