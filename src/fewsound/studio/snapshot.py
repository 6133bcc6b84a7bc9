"""A classifier whose classes have ids, which outlast a rename. The background's id is None."""

import copy
from dataclasses import dataclass
from hashlib import sha256

from fewsound.classifier import Classifier
from fewsound.errors import DataError
from fewsound.report.class_order import class_names
from fewsound.studio.classes import rename_class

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

    def label_for(self, class_id: str | None) -> str | None:
        return None if class_id is None else self.name_of(class_id)

    def rename(self, class_id: str, new_name: str) -> None:
        ids, old_name = self.ids(), self.name_of(class_id)
        ids[rename_class(self.classifier, old_name, new_name)] = ids.pop(old_name)
        renamed = self.classifier.notes.setdefault(_RENAMED, {})
        renamed.pop(_digest(old_name), None)
        renamed |= {
            _digest(name): each for name, each in ids.items() if each != _digest(name) or each == class_id
        }


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]


def _free_id(seed: str, taken: set[str]) -> str:
    while (seed := _digest(seed)) in taken:
        pass
    return seed
