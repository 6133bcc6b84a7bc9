"""`train`, from labelled clips to an encoder's folder."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from fewsound.backbones.names import is_ecapa
from fewsound.data import Data, read_labelled
from fewsound.encoders.loading import load_encoder
from fewsound.encoders.trained import as_saved
from fewsound.encoders.whisper.presets import PRESETS
from fewsound.errors import DataError, EncoderError, require_extra
from fewsound.storage import PathLike, check_replaceable, kept_if_read
from fewsound.training.clips import ClipSet, Split, split_for_training, validation_episodes
from fewsound.training.output import FILES, Candidate, Output, Trained
from fewsound.training.settings import WHITEN_SETTINGS, Settings
from fewsound.training.validation import Validation
from fewsound.training.whitening import BackboneWhitening, PresetWhitening

if TYPE_CHECKING:
    from fewsound.backbones.base import Backbone

log = logging.getLogger(__name__)


class Training(Protocol):
    untrained: Candidate

    def run(self, train: ClipSet, validation: ClipSet, output: Output) -> list[Candidate]:
        """The trained encoder, and then any other that it began from, besides `untrained`."""


def train(
    data: Data,
    output: PathLike,
    *,
    backbone: "PathLike | Backbone | None" = None,
    settings: Settings | None = None,
    annotations: PathLike | None = None,
    overwrite: bool = False,
    **changes: Any,
) -> Trained:
    """Train an encoder on `data` and write it to the folder `output`. The same call resumes a killed run.

    `changes` are fields of `Settings`, as in `train(data, "out", method="sslo", epochs=5)`.
    """
    settings = replace(settings, **changes) if settings else settings_for(backbone, **changes)
    if (folder := Path(output).expanduser()).exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file, and the output is a folder")
    if backbone is None:
        backbone = "default" if settings.method == "whiten" else "whisper-tiny"
    chosen = os.fspath(backbone) if isinstance(backbone, str | os.PathLike) else backbone
    if not isinstance(chosen, str) and not hasattr(chosen, "blocks_joined"):
        raise EncoderError(
            "wrap the module first: fewsound.backbones.module.ModuleBackbone(module, sample_rate)"
        )
    with kept_if_read(*(folder / name for name in FILES)):
        labelled = read_labelled(data, annotations=annotations)
        for name in FILES if overwrite else ():
            check_replaceable(folder / name)
    split = split_for_training(labelled, settings.samples_per_class, settings.seed)
    validation_episodes([clip.label for clip in split.validation])
    for name, clips in (("training", split.train), ("validating", split.validation)):
        log.info("%s on %d clips of %d classes", name, len(clips), len({clip.label for clip in clips}))
    preset = chosen if isinstance(chosen, str) and chosen in PRESETS else "default"
    return _run(_training(split, chosen, settings), split, settings, preset, folder, overwrite)


def settings_for(backbone: object, **given: Any) -> Settings:
    """With no method named it is `whiten`, unless the backbone or a setting is one for gradient descent."""
    is_preset = isinstance(backbone, str) and backbone in PRESETS
    whitens = is_preset or (backbone is None and given.keys() <= WHITEN_SETTINGS)
    return Settings(**{"method": "whiten" if whitens else "sshlo", **given})


def _training(split: Split, backbone: "str | Backbone", settings: Settings) -> Training:
    if isinstance(backbone, str):
        if settings.normalise_variance and not (backbone.casefold() == "ecapa" or is_ecapa(backbone)):
            raise EncoderError(
                f"only ECAPA can normalise its filterbank's variance, and the backbone is {backbone}"
            )
        if preset := PRESETS.get(backbone):
            if settings.method != "whiten":
                raise EncoderError(
                    f"a preset is trained by whiten; {settings.method} can take {preset.hub_id}"
                )
            return PresetWhitening(preset)
    if settings.method == "whiten":
        return BackboneWhitening(backbone, settings)
    require_extra("train", "torch", "transformers")
    from fewsound.training.descent import Descent

    return Descent(split, backbone, settings)


def _run(
    training: Training, split: Split, settings: Settings, preset: str, folder: Path, overwrite: bool
) -> Trained:
    """Each candidate is scored as it would be saved, and the best is kept. A tie goes to the trained one."""
    untrained = training.untrained
    rate = as_saved(untrained.backbone, untrained.view, str(folder)).sample_rate
    train, held_out = (ClipSet.load(clips, rate) for clips in (split.train, split.validation))
    output = Output(folder, settings, untrained.backbone.fingerprint, [train, held_out])
    with output.claim(overwrite) as finished:
        if finished:
            return finished
        candidates, validation = [*training.run(train, held_out, output), untrained], Validation(held_out)
        scores = [validation.accuracy_of(as_saved(c.backbone, c.view, str(folder))) for c in candidates]
        best = candidates[scores.index(max(scores))]
        if best is not candidates[0]:
            log.warning("training validated at only %.3f, so the folder holds what it began from", scores[0])
        result = Trained(
            folder=folder,
            validation_accuracy=max(scores),
            validation_ways=validation.ways,
            best_epoch=best.epoch,
            untrained_accuracy=max(scores[1:]),
            preset=preset,
            preset_accuracy=_preset_accuracy(preset, validation),
        )
        return output.finish(best, result)


def _preset_accuracy(preset: str, validation: Validation) -> float | None:
    try:
        return validation.accuracy_of(load_encoder(preset))
    except EncoderError as error:  # one's own backbone must train offline too
        log.warning("cannot compare with the preset: %s", error)
        return None
