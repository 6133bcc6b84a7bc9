"""Changes to a project, each of which can be undone without touching what was done since."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass

from fewsound.classifier import Classifier, Example
from fewsound.errors import DataError
from fewsound.studio.classes import class_names, keep_names
from fewsound.studio.project import Project

_CHANGES_KEPT = 100


@dataclass(frozen=True)
class _Difference:
    """`removed` and `moved` hold the examples as they were."""

    added_ids: set[str]
    removed: list[Example]
    moved: list[Example]
    names_before: list[str]
    names_after: list[str]

    def revert(self, classifier: Classifier) -> None:
        present = {example.id for example in classifier.examples}
        names = [
            name
            for name in class_names(classifier)
            if name in self.names_before or name not in self.names_after
        ]
        for place, name in enumerate(self.names_before):
            if name not in self.names_after and name not in names:
                names.insert(place, name)
        classifier.restore(self.removed)
        for label in {example.label for example in self.moved}:
            classifier.relabel([e.id for e in self.moved if e.label == label and e.id in present], label)
        classifier.remove_examples(self.added_ids & present)
        keep_names(classifier, names)


class History:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._differences: dict[str, _Difference] = {}
        self._lock = threading.Lock()

    def change(self, edit: Callable[[Classifier], object]) -> str:
        """Apply and save `edit`. Returns the key for `undo`."""
        with self._lock:
            with self._project.editing() as classifier:
                before, names = (
                    {example.id: example for example in classifier.examples},
                    class_names(classifier),
                )
                edit(classifier)
            after = {example.id: example for example in classifier.examples}
            key = secrets.token_hex(8)
            self._differences[key] = _Difference(
                added_ids=after.keys() - before.keys(),
                removed=[old for old in before.values() if old.id not in after],
                moved=[old for old in before.values() if after.get(old.id, old).label != old.label],
                names_before=names,
                names_after=class_names(classifier),
            )
            if len(self._differences) > _CHANGES_KEPT:
                del self._differences[next(iter(self._differences))]
            return key

    def change_clips(self, edit: Callable[[Classifier], object]) -> str:
        """Like `change`, but a class that loses its last clip keeps its place on the page."""

        def keeping_names(classifier: Classifier) -> None:
            names, state = class_names(classifier), classifier.state
            edit(classifier)
            if classifier.state is not state:
                keep_names(classifier, names)

        return self.change(keeping_names)

    def undo(self, key: str) -> None:
        with self._lock:
            if key not in self._differences:
                raise DataError("that change can no longer be undone")
            with self._project.editing() as classifier:
                self._differences[key].revert(classifier)
            del self._differences[key]
