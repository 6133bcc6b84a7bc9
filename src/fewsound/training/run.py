"""`train`, from labelled clips to an encoder's folder."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewsound.data import Data, read_labelled
from fewsound.errors import DataError, EncoderError, require_extra
from fewsound.storage import PathLike, check_replaceable, kept_if_read
from fewsound.training.clips import split_for_training, validation_episodes
from fewsound.training.output import FILES, Trained
from fewsound.training.settings import Settings
from fewsound.training.whitening import whiten

if TYPE_CHECKING:
    from fewsound.backbones.base import Backbone

log = logging.getLogger(__name__)


def train(
    data: Data,
    output: PathLike,
    *,
    backbone: "PathLike | Backbone" = "whisper-tiny",
    settings: Settings | None = None,
    overwrite: bool = False,
    **changes: Any,
) -> Trained:
    """Train an encoder on `data` and write it to the folder `output`. The same call resumes a killed run.

    `changes` are fields of `Settings`, as in `train(data, "out", method="sslo", epochs=5)`.
    """
    settings, folder = replace(settings or Settings(), **changes), Path(output).expanduser()
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file, and the output is a folder")
    chosen = os.fspath(backbone) if isinstance(backbone, str | os.PathLike) else backbone
    if not isinstance(chosen, str) and not hasattr(chosen, "blocks_joined"):
        raise EncoderError(
            "wrap the module first: fewsound.backbones.module.ModuleBackbone(module, sample_rate)"
        )
    with kept_if_read(*(folder / name for name in FILES)):
        labelled = read_labelled(data)
        for name in FILES if overwrite else ():
            check_replaceable(folder / name)
    split = split_for_training(labelled, settings.samples_per_class, settings.seed)
    validation_episodes([clip.label for clip in split.validation])
    for name, clips in (("training", split.train), ("validating", split.validation)):
        log.info("%s on %d clips of %d classes", name, len(clips), len({clip.label for clip in clips}))
    if settings.method == "whiten":
        return whiten(split, chosen, settings, folder, overwrite)
    require_extra("train", "torch", "transformers")
    from fewsound.training.descent import train_by_descent

    return train_by_descent(split, chosen, settings, folder, overwrite)
