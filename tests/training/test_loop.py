from collections import Counter

import numpy as np
import pytest
import torch
from tone_classes import CountingSpectrum, tone_classes

from fewsound.backbones.hardware import Hardware
from fewsound.backbones.module import ModuleBackbone
from fewsound.data import LabelledClip, read_labelled
from fewsound.errors import DataError
from fewsound.training.clips import ClipSet, loudest_stretch, split_for_training
from fewsound.training.heads import Mlp
from fewsound.training.loop import Trainer, draw_steps
from fewsound.training.methods import METHODS
from fewsound.training.settings import Settings
from fewsound.training.vectors import BackboneVectors, VectorCache

SPLIT = split_for_training(read_labelled(tone_classes(classes=7, clips=4)), None, 0)
TRAIN, VALIDATION = ClipSet.load(SPLIT.train, 16_000), ClipSet.load(SPLIT.validation, 16_000)


def trainer_for(cache=None, **settings):
    backbone = ModuleBackbone(CountingSpectrum(), 16_000, shortest_s=0.1)
    backbone.module.clips_seen = 0
    vectors = BackboneVectors(backbone, Hardware.choose("cpu", "full"), cache)
    return Trainer(vectors, TRAIN, VALIDATION, Settings(**settings))


def backbone_weights(trainer):
    return trainer.vectors.backbone.module.linear.weight.detach().clone()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_lowers_its_loss_and_adapts_the_backbone(method):
    trainer = trainer_for(method=method, epochs=6, learning_rate=1e-3)
    before = backbone_weights(trainer)
    log = list(trainer.epochs())
    assert len(log) == 6 * len(METHODS[method].stages)
    assert log[-1].loss < log[-6].loss
    assert not torch.equal(before, backbone_weights(trainer))


def test_a_fixed_backbone_is_unchanged_and_embeds_each_clean_clip_once():
    trainer = trainer_for(method="sshlo", adapt_backbone=False, epochs=3)
    before = {name: value.clone() for name, value in trainer.vectors.backbone.state_dict().items()}
    list(trainer.epochs())
    torch.testing.assert_close(
        trainer.vectors.backbone.state_dict(), before, atol=0, rtol=0
    )  # batch norm too
    assert trainer.vectors.backbone.module.clips_seen == len(VALIDATION) + (1 + 3) * len(TRAIN)


def test_runs_on_one_fixed_backbone_share_views_without_changing_results():
    shared = VectorCache(augmented={})
    list(trainer_for(shared, method="tslo", adapt_backbone=False, epochs=2, batch_size=7).epochs())
    list(trainer_for(shared, method="sshlo", adapt_backbone=True, epochs=1).epochs())
    second, alone = (
        trainer_for(each, method="sshlo", adapt_backbone=False, epochs=2) for each in (shared, None)
    )
    assert [e.loss for e in second.epochs()] == pytest.approx([e.loss for e in alone.epochs()], rel=1e-3)
    assert second.vectors.backbone.module.clips_seen == 0


def test_tslo_freezes_the_backbone_in_its_second_stage():
    trainer = trainer_for(method="tslo", epochs=2)
    weights = [backbone_weights(trainer) for _ in trainer.epochs()]
    assert not torch.equal(weights[0], weights[1])
    assert torch.equal(weights[1], weights[3])
    assert [epoch.validation_accuracy is None for epoch in trainer.log] == [True, True, False, False]


def test_the_best_epochs_weights_come_back():
    trainer = trainer_for(method="sslo", epochs=5)
    vectors = [trainer.encode(VALIDATION) for _ in trainer.epochs()]
    best = trainer.restore_best("cl2n")
    assert best.epoch == 1 + np.argmax([epoch.validation_accuracy for epoch in trainer.log]) < 5
    np.testing.assert_array_equal(trainer.encode(VALIDATION), vectors[best.epoch - 1])


def test_the_callers_random_state_is_left_alone():
    before = torch.get_rng_state()
    list(trainer_for(epochs=1).epochs())
    assert torch.equal(before, torch.get_rng_state())


def test_a_loss_that_blows_up_stops_the_run():
    with pytest.raises(DataError, match="lower the learning rate"):
        list(trainer_for(method="protonet", learning_rate=1e30).epochs())


def test_batches_cover_each_clip_once_and_none_is_alone():
    batches = draw_steps(["a"] * 21, Settings(), seed=0)
    assert [len(batch) for batch in batches] == [10, 11]
    assert sorted(np.concatenate(batches)) == list(range(21))


def test_an_epoch_has_as_many_episodes_as_batches_of_their_size():
    labels = np.repeat(list("abcdefg"), 10)
    episodes = draw_steps(labels, Settings("protonet", batch_size=30), seed=0)
    assert len(episodes) == 3
    for episode in episodes:
        assert len(set(episode)) == 30
        assert [len(set(way)) for way in labels[episode].reshape(5, 6)] == [1] * 5


def test_the_mlp_can_start_as_a_rotation():
    vectors = torch.randn(40, 300, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 301)
    mlp = Mlp(300)
    mlp.standardise_on(vectors)
    mlp.start_from_principal_directions(vectors)
    positive, negative = mlp(vectors).detach().chunk(2, dim=1)
    torch.testing.assert_close(torch.pdist(positive - negative), torch.pdist(mlp.standardise(vectors)) / 2)


def clips_of(**classes):
    return [
        LabelledClip(f"{name}{n}", name, split=split)
        for name, (size, split) in classes.items()
        for n in range(size)
    ]


def test_a_split_column_is_honoured_and_a_small_class_gives_all_it_has():
    clips = clips_of(a=(9, "train"), b=(2, "train"), c=(3, "validation"), d=(3, "validation"), e=(9, "test"))
    split = split_for_training(clips, 5, seed=0)
    assert Counter(clip.label for clip in split.train) == {"a": 5, "b": 2}
    assert Counter(clip.label for clip in split.validation) == {"c": 3, "d": 3}
    assert set(split_for_training(clips, 3, seed=0).train) < set(split.train)


def test_without_validation_clips_whole_classes_are_held_out():
    split = split_for_training(clips_of(**{f"c{n}": (3, None) for n in range(20)}), None, seed=0)
    train, validation = ({clip.label for clip in part} for part in (split.train, split.validation))
    assert (len(train), len(validation), train & validation) == (16, 4, set())


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"a": (5, None), "b": (5, None), "c": (5, None)}, "needs 4 classes.*has 3"),
        ({"a": (5, "test")}, "none of the 5 clips"),
        ({"a": (5, "train"), "b": (2, None)}, "2 of the 7 clips have no split"),
        ({"a": (5, "trian")}, "unknown split 'trian'"),
    ],
)
def test_data_that_cannot_be_split_is_refused(classes, message):
    with pytest.raises(DataError, match=message):
        split_for_training(clips_of(**classes), None, seed=0)


@pytest.mark.parametrize(
    "settings",
    [{"epochs": 0}, {"batch_size": 1}, {"learning_rate": float("nan")}, {"seed": -1}, {"transform": "l3n"}],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(DataError, match=next(iter(settings)).replace("_", " ")):
        Settings(**settings)


def test_a_long_clip_keeps_its_loudest_stretch():
    samples = np.zeros(100, np.float32)
    samples[70:80] = 1
    assert loudest_stretch(samples, 10).tolist() == [1] * 10


def test_every_seed_validates_on_the_same_classes():
    clips = clips_of(**{f"c{n}": (3, None) for n in range(20)})
    first, second = (split_for_training(clips, 2, seed) for seed in (0, 1))
    assert first.validation == second.validation
    assert first.train != second.train
