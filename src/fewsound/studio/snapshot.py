"""A classifier whose classes may be empty, and have ids that outlast a rename. The background's is None."""

import copy
from dataclasses import dataclass
from hashlib import sha256

from fewsound.classifier import Classifier
from fewsound.data.names import spelt_as_in
from fewsound.errors import DataError
from fewsound.report.class_order import class_names, keep_names

_RENAMED = "class_ids"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An id is a digest of the class's first name, so one that the command line made has an id too.

    The classifier's notes lead from a later name's digest to the id. They outlive the class, for an undo.
    """

    classifier: Classifier

    def draft(self) -> "Snapshot":
        classifier = copy.copy(self.classifier)
        classifier.notes = copy.deepcopy(classifier.notes)
        return Snapshot(classifier)

    def ids(self) -> dict[str, str]:
        """By name, in the page's order."""
        renamed = self.classifier.notes.get(_RENAMED, {})
        taken = set(renamed.values())
        return {
            name: renamed.get(_digest(name)) or _free_id(name, taken) for name in class_names(self.classifier)
        }

    def names(self) -> dict[str, str]:
        """By id, in the page's order."""
        return {class_id: name for name, class_id in self.ids().items()}

    def clip_classes(self) -> dict[str, str | None]:
        """Each clip's id, with its class's."""
        ids = self.ids()
        return {example.id: example.label and ids[example.label] for example in self.classifier.examples}

    def name_of(self, class_id: str) -> str:
        if (name := self.names().get(class_id)) is None:
            raise DataError("that class has been deleted")
        return name

    def label_for(self, class_id: str | None, name: str | None = None) -> str | None:
        """A class is given by its id, or by a name that may be new. Neither means the background."""
        if name is not None:
            return spelt_as_in(self.ids(), name)
        return None if class_id is None else self.name_of(class_id)

    def add_class(self, name: str) -> None:
        names = class_names(self.classifier)
        keep_names(self.classifier, [*names, _unused(name, names)])

    def remove_class(self, class_id: str) -> None:
        name, names = self.name_of(class_id), class_names(self.classifier)
        self.classifier.remove_examples(self._clips_of(name))
        keep_names(self.classifier, [other for other in names if other != name])

    def rename_class(self, class_id: str, new_name: str) -> None:
        ids, old_name = self.ids(), self.name_of(class_id)
        new_name = _unused(new_name, [other for other in ids if other != old_name])
        self.classifier.relabel(self._clips_of(old_name), new_name)
        ids = {new_name if name == old_name else name: each for name, each in ids.items()}
        keep_names(self.classifier, ids)
        renamed = self.classifier.notes.setdefault(_RENAMED, {})
        renamed.pop(_digest(old_name), None)
        renamed |= {
            _digest(name): each for name, each in ids.items() if each != _digest(name) or each == class_id
        }

    def _clips_of(self, name: str) -> list[str]:
        return [example.id for example in self.classifier.examples if example.label == name]


def _unused(name: str, names: list[str]) -> str:
    if (name := spelt_as_in(names, name)) in names:
        raise DataError(f"there is already a class called '{name}'")
    return name


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]


def _free_id(seed: str, taken: set[str]) -> str:
    while (seed := _digest(seed)) in taken:
        pass
    return seed
