"""Classes in the order they were made, which gives each its colour in the report and in the studio."""

from collections.abc import Iterable

from fewsound.classifier import Classifier
from fewsound.classifier.examples import check_limits
from fewsound.data.names import class_key

_ORDER, _EMPTY = "class_order", "empty_classes"


def class_names(classifier: Classifier) -> list[str]:
    """With those that the studio made and that have no clips yet."""
    taught = set(map(class_key, classifier.labels))
    empty = (name for name in _noted(classifier, _EMPTY) if class_key(name) not in taught)
    present = dict.fromkeys([*classifier.labels, *empty])
    return list(dict.fromkeys([*(name for name in _noted(classifier, _ORDER) if name in present), *present]))


def keep_names(classifier: Classifier, names: Iterable[str]) -> None:
    """Record the order of the classes, and keep those among `names` that have no clips."""
    taught = classifier.labels
    order = list(dict.fromkeys([*names, *taught]))
    check_limits([*order])
    classifier.notes[_ORDER] = order
    classifier.notes[_EMPTY] = sorted(set(order) - set(taught))


def _noted(classifier: Classifier, key: str) -> list[str]:
    names = classifier.notes.get(key)
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []
