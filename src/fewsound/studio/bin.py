"""Deleted clips. Each deletion is a small classifier file, so any later release can open it."""

import json
import secrets
import time
from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from fewsound.classifier import Classifier
from fewsound.data.names import spelt_as_in
from fewsound.errors import DataError
from fewsound.storage import atomic_write
from fewsound.studio import limits
from fewsound.studio.snapshot import Snapshot

_NAMED_CLIPS = 3


@dataclass(frozen=True)
class Deletion:
    """`clips` gives each clip's id its class's. `names` are the first few clips', and `time` is Unix time."""

    key: str
    time: float
    clips: dict[str, str | None]
    names: list[str]
    labels: list[str | None]


def bin_folder(classifier_file: Path) -> Path:
    return classifier_file.with_name(f"{classifier_file.name}.deleted")


class Bin:
    """A deletion's record lies beside its clips. It has no .json ending, which `fit` takes for labels."""

    def __init__(self, classifier_file: Path) -> None:
        self._folder = bin_folder(classifier_file)

    def deletions(self, snapshot: Snapshot) -> list[Deletion]:
        """Those with clips that `snapshot` lacks, the newest first."""
        present = {example.id for example in snapshot.classifier.examples}
        return [each for each in self._records() if not present.issuperset(each.clips)]

    def put(self, source: Snapshot, clips: Set[str]) -> None:
        examples = [example for example in source.classifier.examples if example.id in clips]
        deletion = Deletion(
            f"deleted-{time.time_ns()}-{secrets.token_hex(2)}",
            time.time(),
            {clip: class_id for clip, class_id in source.clip_classes().items() if clip in clips},
            [example.name for example in examples[:_NAMED_CLIPS]],
            list(dict.fromkeys(example.label for example in examples)),
        )
        holder = Classifier(source.classifier.encoder)
        holder.restore(examples)
        if not self._folder.is_dir():  # it holds recordings, so other users and git are kept out
            self._folder.mkdir(0o700)
            (self._folder / ".gitignore").write_text("*\n")
        holder.save(self._file(deletion))
        with atomic_write(self._folder / deletion.key) as file:
            file.write(json.dumps(asdict(deletion)).encode())
        self._trim()

    def restore(self, draft: Snapshot, clips: Collection[str]) -> None:
        """Each clip goes to its class, whatever that is called now. A class that is gone is made again."""
        wanted, names = set(clips) - draft.clip_classes().keys(), draft.names()
        for deletion in self._records():
            if held := wanted & deletion.clips.keys():
                draft.classifier.restore(
                    replace(each, label=each.label and _name_now(names, deletion.clips[each.id], each.label))
                    for each in Classifier.load(self._file(deletion), draft.classifier.encoder).examples
                    if each.id in held
                )
                wanted -= held
        if wanted:
            raise DataError("those clips are no longer in the bin")

    def drop_restored(self, saved: Snapshot) -> None:
        """Only a later change does this, since the one that restored them might not have been saved."""
        present = {example.id for example in saved.classifier.examples}
        _discard(self._file(each) for each in self._records() if present.issuperset(each.clips))

    def empty(self) -> None:
        _discard(self._files())

    def _trim(self) -> None:
        """The oldest go first, and the newest always stays."""
        stored_bytes = 0
        for place, file in enumerate(self._files()):
            stored_bytes += file.stat().st_size
            if place and (stored_bytes > limits.BIN_BYTES or place >= limits.BIN_DELETIONS):
                _discard([file])

    def _records(self) -> Iterator[Deletion]:
        for file in self._files():
            with suppress(OSError, ValueError, TypeError):  # a kill came between the clips and their record
                yield Deletion(**json.loads(file.with_suffix("").read_bytes()))

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("deleted-*.fewsound"), reverse=True)

    def _file(self, deletion: Deletion) -> Path:
        return self._folder / f"{deletion.key}.fewsound"


def _name_now(names: dict[str, str], class_id: str | None, name_then: str) -> str:
    return names.get(str(class_id)) or spelt_as_in(names.values(), name_then)


def _discard(files: Iterable[Path]) -> None:
    for file in files:
        file.with_suffix("").unlink(missing_ok=True)
        file.unlink(missing_ok=True)
