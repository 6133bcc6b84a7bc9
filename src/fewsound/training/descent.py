"""A run of the loop from clips to a saved encoder, with a checkpoint after every epoch."""

import logging
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch

from fewsound.backbones.base import Backbone
from fewsound.backbones.hardware import Hardware
from fewsound.backbones.loading import load_backbone
from fewsound.encoders.external.torch_encoder import store
from fewsound.encoders.whisper.recipe import Dense, View, unfitted_view
from fewsound.errors import DataError
from fewsound.storage import atomic_write
from fewsound.training.clips import ClipSet, Split
from fewsound.training.loop import Trainer, draw_steps
from fewsound.training.output import Candidate, Output
from fewsound.training.settings import Settings
from fewsound.training.vectors import BackboneVectors

log = logging.getLogger(__name__)


class Descent:
    def __init__(self, split: Split, backbone: str | Backbone, settings: Settings) -> None:
        # What cannot work is refused before anything is downloaded, decoded or trained.
        draw_steps([clip.label for clip in split.train], settings, seed=0)
        self._settings, self._hardware = settings, Hardware.choose(settings.device, settings.precision)
        self._network = (
            load_backbone(backbone, settings.normalise_variance)
            if isinstance(backbone, str)
            else deepcopy(backbone)
        )
        stored = deepcopy(store(self._network))  # its arrays would change with the network's
        self.untrained = Candidate(stored, unfitted_view(stored.blocks))

    def run(self, train: ClipSet, validation: ClipSet, output: Output) -> list[Candidate]:
        settings = self._settings
        log.info("%s on %s", settings.method, self._hardware)
        try:
            trainer = Trainer(BackboneVectors(self._network, self._hardware), train, validation, settings)
            _run_epochs(trainer, output)
            best, view = trainer.restore_best(settings.transform), _readout(trainer)
        except torch.OutOfMemoryError as error:
            raise DataError("out of GPU memory: lower --batch-size, or keep the backbone --fixed") from error
        standardised = replace(self.untrained, view=replace(view, layers=(), unit_output=True))
        return [Candidate(store(self._network.cpu()), view, best.epoch), standardised]


def _run_epochs(trainer: Trainer, output: Output) -> None:
    if output.checkpoint.exists():
        try:
            trainer.resume(torch.load(output.checkpoint, map_location="cpu", weights_only=True))
        except (torch.OutOfMemoryError, MemoryError, PermissionError):
            raise  # the checkpoint may be sound, and must not be deleted
        except Exception as error:  # what the unpickler raises depends on the bytes that it meets
            raise DataError(
                f"{output.checkpoint}: damaged; delete it, and start again with --overwrite"
            ) from error
        log.info("resuming after epoch %d", len(trainer.log))
        output.write_log(trainer.log)
    for epoch in trainer.epochs():
        with atomic_write(output.checkpoint) as file:
            torch.save(trainer.state(), file)
        output.write_log(trainer.log)
        accuracy = (
            "" if epoch.validation_accuracy is None else f", validation {epoch.validation_accuracy:.3f}"
        )
        log.info("epoch %d of %d: loss %.3f%s", epoch.epoch, trainer.total_epochs, epoch.loss, accuracy)


def _readout(trainer: Trainer) -> View:
    """The MLP and the feature transform, in the form that encoders run."""
    transform, blocks = trainer.settings.transform, trainer.vectors.backbone.blocks_joined
    mlp = {name: value.cpu().numpy() for name, value in trainer.heads.mlp.state_dict().items()}
    layers = [Dense(mlp[f"{name}.weight"].T, mlp[f"{name}.bias"], relu=True) for name in ("hidden", "output")]
    if transform == "cl2n":
        mean = trainer.encode(trainer.train).mean(0)
        layers.append(Dense(np.eye(len(mean), dtype=np.float32), -mean))
    return View(
        tuple(range(blocks)),
        mlp["mean"].reshape(blocks, -1),
        1 / mlp["deviation"].reshape(blocks, -1),
        tuple(layers),
        unit_blocks=False,
        unit_output=transform != "none",
    )
