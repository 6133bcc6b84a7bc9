"""A training run's folder: who may write to it, its log, and the finished encoder."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fewsound.encoders.external.stored_backbone import StoredBackbone
from fewsound.encoders.trained import DESCRIPTION_FILE, WEIGHTS_FILE, read_description, save_trained
from fewsound.encoders.whisper.recipe import View
from fewsound.errors import DataError, EncoderError
from fewsound.storage import ResumableFolder
from fewsound.training.clips import ClipSet
from fewsound.training.settings import Settings

if TYPE_CHECKING:
    from fewsound.training.loop import Epoch

LOG_FILE = "log.csv"
FILES = (DESCRIPTION_FILE, WEIGHTS_FILE, LOG_FILE)
_CHECKPOINTS = f"checkpoint-{'[0-9a-f]' * 16}.pt"  # narrow, so that it never matches a file of the user's


@dataclass(frozen=True)
class Trained:
    """Give `folder` wherever an encoder is asked for. The accuracies are on the same validation episodes.

    `best_epoch` is 0 for whiten, which has no epochs, and where training did worse than it began.
    """

    folder: Path
    validation_accuracy: float
    validation_ways: int
    best_epoch: int
    untrained_accuracy: float
    preset: str
    preset_accuracy: float | None  # None if the preset could not be downloaded


@dataclass(frozen=True)
class Candidate:
    """An encoder that a run might hand over."""

    backbone: StoredBackbone
    view: View | None
    epoch: int = 0


class Output:
    """A run is known by a hash of its backbone, clips and settings, so it never resumes from another's."""

    def __init__(
        self, folder: Path, settings: Settings, backbone_hash: str, clips: Sequence[ClipSet]
    ) -> None:
        self.folder, self._files, self._replaces_log = folder, ResumableFolder(folder), False
        self._settings = {name: value for name, value in asdict(settings).items() if name != "device"}
        described = json.dumps([self._settings, backbone_hash, [(each.labels, each.keys) for each in clips]])
        self._run = hashlib.sha256(described.encode()).hexdigest()[:16]
        self.checkpoint = folder / f"checkpoint-{self._run}.pt"

    @contextmanager
    def claim(self, overwrite: bool) -> Iterator[Trained | None]:
        """Keep other processes out. Yields this same run's result if it has already finished."""
        with self._files.claim("training") as is_mine:
            if not is_mine:
                raise DataError(f"{self.folder}: another process is training here")
            if finished := None if overwrite else self._finished():
                self.checkpoint.unlink(missing_ok=True)  # left by a kill at the very end
            elif not overwrite:
                self._refuse_to_replace()
            self._replaces_log = overwrite
            yield finished

    def write_log(self, log: Sequence["Epoch"]) -> None:
        lines = ["epoch,stage,loss,validation_accuracy"]
        for each in log:
            accuracy = "" if each.validation_accuracy is None else f"{each.validation_accuracy:.4f}"
            lines.append(f"{each.epoch},{each.stage},{each.loss:.6f},{accuracy}")
        text = "".join(f"{line}\n" for line in lines)
        if self._replaces_log:
            (self.folder / LOG_FILE).unlink(missing_ok=True)
            self._replaces_log = False
        self._files.write_or_add(LOG_FILE, text.encode())

    def finish(self, best: Candidate, trained: Trained) -> Trained:
        result = {name: value for name, value in asdict(trained).items() if name != "folder"}
        record = {"run": self._run, "settings": self._settings, "result": result}
        save_trained(self.folder, best.backbone, best.view, record)
        if self._settings["method"] == "whiten":
            self.write_log([])
        for checkpoint in self.folder.glob(_CHECKPOINTS):
            checkpoint.unlink()
        return trained

    def _finished(self) -> Trained | None:
        try:
            record = read_description(self.folder)["training"]
            is_this_run = record["run"] == self._run and (self.folder / WEIGHTS_FILE).exists()
            return Trained(self.folder, **record["result"]) if is_this_run else None
        except (EncoderError, KeyError, TypeError):
            return None

    def _refuse_to_replace(self) -> None:
        ours = (LOG_FILE, WEIGHTS_FILE, self.checkpoint.name) if self.checkpoint.exists() else ()
        for pattern in (DESCRIPTION_FILE, _CHECKPOINTS, WEIGHTS_FILE, LOG_FILE):
            for path in self.folder.glob(pattern):
                if path.name not in ours:
                    raise DataError(
                        f"{path} is from a run with other clips or settings: choose another folder, "
                        "or replace it with --overwrite"
                    )
