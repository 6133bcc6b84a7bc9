"""Changes to a project, each of which can be undone without touching what was done since."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from fewsound.data.names import spelt_as_in
from fewsound.errors import DataError
from fewsound.report.class_order import class_names, keep_names
from fewsound.studio.bin import Bin
from fewsound.studio.project import Project
from fewsound.studio.snapshot import Snapshot
from fewsound.studio.verdicts import dismissals, keep_dismissals

_CHANGES_KEPT = 100

Edit = Callable[[Snapshot], object]


@dataclass(frozen=True)
class _Delta:
    """What a mapping gained, and what its other entries were before they were lost or changed."""

    added: set[str]
    lost: dict[str, Any]
    changed: dict[str, Any]

    @classmethod
    def between(cls, before: dict[str, Any], after: dict[str, Any]) -> Self:
        return cls(
            after.keys() - before.keys(),
            {key: old for key, old in before.items() if key not in after},
            {key: old for key, old in before.items() if after.get(key, old) != old},
        )


class _Difference:
    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self._names = before.names()
        self._classes = _Delta.between(self._names, after.names())
        self._clips = _Delta.between(before.clip_classes(), after.clip_classes())
        self._dismissals = _Delta.between(dismissals(before.classifier), dismissals(after.classifier))

    def revert(self, draft: Snapshot, deleted: Bin) -> None:
        classifier = draft.classifier
        for class_id in self._classes.changed.keys() & draft.names().keys():
            draft.rename_class(class_id, self._names[class_id])
        now = draft.names()
        names = [name for class_id, name in now.items() if class_id not in self._classes.added]
        for place, (class_id, name) in enumerate(self._names.items()):
            if class_id in self._classes.lost and class_id not in now:
                names.insert(place, spelt_as_in(names, name))
        deleted.restore(draft, self._clips.lost)
        present = draft.clip_classes().keys()
        for home in set(self._clips.changed.values()):
            moved = {clip for clip, class_id in self._clips.changed.items() if class_id == home}
            classifier.relabel(moved & present, now.get(home) or self._names.get(home))
        classifier.remove_examples(self._clips.added & present)
        keep_names(classifier, names)
        kept = {
            key: each for key, each in dismissals(classifier).items() if key not in self._dismissals.added
        }
        keep_dismissals(classifier, kept | self._dismissals.lost)


class History:
    """Whatever takes a clip out of the classifier, an undo too, puts it in the `bin` first."""

    def __init__(self, project: Project) -> None:
        self._project, self.bin = project, Bin(project.path)
        self._steps: dict[str, list[_Difference]] = {}
        self._lock = threading.Lock()

    def change(self, edit: Edit, step: str | None = None) -> str:
        """Apply and save `edit`. Returns the key for `undo`. Given such a key, it joins that `step`."""
        with self._lock:
            with self._editing() as (before, draft):
                edit(draft)
            key = step or secrets.token_hex(8)
            self._steps.setdefault(key, []).append(_Difference(before, draft))
            if len(self._steps) > _CHANGES_KEPT:
                del self._steps[next(iter(self._steps))]
            return key

    def change_clips(self, edit: Edit, step: str | None = None) -> str:
        """Like `change`, but a class that loses its last clip keeps its place on the page."""

        def keeping_names(draft: Snapshot) -> None:
            names, examples = class_names(draft.classifier), draft.classifier.examples
            edit(draft)
            if draft.classifier.examples != examples:
                keep_names(draft.classifier, names)

        return self.change(keeping_names, step)

    def undo(self, key: str) -> None:
        with self._lock:
            if key not in self._steps:
                raise DataError("the server no longer remembers that change; deleted clips are in the bin")
            with self._editing() as (_, draft):
                for difference in reversed(self._steps[key]):
                    difference.revert(draft, self.bin)
            del self._steps[key]

    def empty_bin(self) -> None:
        with self._lock:
            self.bin.empty()

    @contextmanager
    def _editing(self) -> Iterator[tuple[Snapshot, Snapshot]]:
        with self._project.editing() as draft:
            before = draft.draft()
            self.bin.drop_restored(before)
            yield before, draft
            if gone := before.clip_classes().keys() - draft.clip_classes().keys():
                self.bin.put(before, gone)
