"""Classes as the page shows them: in the order they were made, and with those that have no clips yet."""

from collections.abc import Iterable

from fewsound.classifier import Classifier
from fewsound.classifier.examples import check_limits
from fewsound.data.names import class_key, spelt_as_in
from fewsound.errors import DataError

_ORDER, _EMPTY = "class_order", "empty_classes"


def class_names(classifier: Classifier) -> list[str]:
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


def add_class(classifier: Classifier, name: str) -> None:
    names = class_names(classifier)
    keep_names(classifier, [*names, _unused(name, names)])


def rename_class(classifier: Classifier, name: str, new_name: str) -> None:
    names = _names_with(classifier, name)
    names[names.index(name)] = new_name = _unused(new_name, [other for other in names if other != name])
    classifier.relabel(_clip_ids(classifier, name), new_name)
    keep_names(classifier, names)


def remove_class(classifier: Classifier, name: str) -> None:
    names = _names_with(classifier, name)
    classifier.remove_examples(_clip_ids(classifier, name))
    keep_names(classifier, [other for other in names if other != name])


def _noted(classifier: Classifier, key: str) -> list[str]:
    names = classifier.notes.get(key)
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _names_with(classifier: Classifier, name: str) -> list[str]:
    if name not in (names := class_names(classifier)):
        raise DataError(f"there is no class '{name}' any more")
    return names


def _unused(name: str, names: list[str]) -> str:
    if (name := spelt_as_in(names, name)) in names:
        raise DataError(f"there is already a class called '{name}'")
    return name


def _clip_ids(classifier: Classifier, name: str) -> list[str]:
    return [example.id for example in classifier.examples if example.label == name]
