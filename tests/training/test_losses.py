"""Each loss beside its paper's formula, written out in plain Python."""

from math import dist, exp, hypot, log
from statistics import fmean

import pytest
import torch

from fewsound.training.heads import Heads
from fewsound.training.methods import (
    METHODS,
    Step,
    episode_cross_entropy,
    matching_loss,
    nt_xent,
    prototype_loss,
)
from fewsound.training.settings import Settings


def random(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def cosine(u, v):
    return sum(a * b for a, b in zip(u, v, strict=True)) / hypot(*u) / hypot(*v)


def centroid(vectors):
    return [fmean(column) for column in zip(*vectors, strict=True)]


def test_nt_xent_of_orthogonal_clips_with_identical_views():
    assert nt_xent(torch.eye(2), 3 * torch.eye(2), 0.5) == pytest.approx(log(1 + 2 * exp(-2)))


def test_nt_xent_follows_equation_4():
    first, second = random(4, 6), random(4, 6, seed=1)
    z = first.tolist() + second.tolist()
    odds = [[exp(cosine(a, b) / 0.75) for b in z] for a in z]
    expected = fmean(-log(odds[i][(i + 4) % 8] / (sum(odds[i]) - odds[i][i])) for i in range(8))
    assert nt_xent(first, second, 0.75) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("loss", "odds"),
    [
        (prototype_loss, lambda query, support: exp(-(dist(query, centroid(support)) ** 2))),
        (
            matching_loss,
            lambda query, support: sum(exp(hypot(*query) * cosine(query, each)) for each in support),
        ),
        (episode_cross_entropy, lambda query, support: exp(10 * cosine(query, centroid(support)))),
    ],
)
@pytest.mark.parametrize("shots", [1, 3])
def test_episodic_losses(loss, odds, shots):
    episode = random(4, shots + 1, 5)
    ways = episode.tolist()
    expected = fmean(
        -log(odds(own[-1], own[:-1]) / sum(odds(own[-1], way[:-1]) for way in ways)) for own in ways
    )
    assert loss(episode) == pytest.approx(expected, rel=1e-4)


def test_each_method_sums_the_terms_it_should():
    heads, clean, augmented = Heads(8, 3), random(6, 512), random(6, 512, seed=1)
    targets = torch.tensor([0, 0, 1, 1, 2, 2])
    contrastive = nt_xent(heads.projection(clean), heads.projection(augmented), 0.75)
    linear = [-heads.classifier(view).log_softmax(1)[range(6), targets].mean() for view in (clean, augmented)]
    episodic = [episode_cross_entropy(view.reshape(3, 2, 512)) for view in (clean, augmented)]
    expected = {
        "sslo": [linear[0]],
        "tslo": [contrastive, linear[0]],
        "sshlo": [contrastive + sum(linear)],
        "sshlo-without-ce": [contrastive],
        "sshlo-without-cl": [sum(linear)],
        "protonet": [prototype_loss(clean.reshape(3, 2, 512))],
        "matching": [matching_loss(clean.reshape(3, 2, 512))],
        "episodic-sslo": [episodic[0]],
        "episodic-tslo": [contrastive, episodic[0]],
        "episodic-sshlo": [contrastive + sum(episodic)],
    }
    steps = {name: Step(clean, augmented, targets, heads, Settings(name, ways=3)) for name in METHODS}
    losses = {name: [stage.loss(step) for stage in METHODS[name].stages] for name, step in steps.items()}
    torch.testing.assert_close(losses, expected)
