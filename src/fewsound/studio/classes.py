"""Making, renaming and deleting classes, which may have no clips yet."""

from fewsound.classifier import Classifier
from fewsound.data.names import spelt_as_in
from fewsound.errors import DataError
from fewsound.report.class_order import class_names, keep_names


def add_class(classifier: Classifier, name: str) -> None:
    names = class_names(classifier)
    keep_names(classifier, [*names, _unused(name, names)])


def rename_class(classifier: Classifier, name: str, new_name: str) -> str:
    """Returns the new name as it is stored."""
    names = class_names(classifier)
    names[names.index(name)] = new_name = _unused(new_name, [other for other in names if other != name])
    classifier.relabel(_clip_ids(classifier, name), new_name)
    keep_names(classifier, names)
    return new_name


def remove_class(classifier: Classifier, name: str) -> None:
    names = class_names(classifier)
    classifier.remove_examples(_clip_ids(classifier, name))
    keep_names(classifier, [other for other in names if other != name])


def _unused(name: str, names: list[str]) -> str:
    if (name := spelt_as_in(names, name)) in names:
        raise DataError(f"there is already a class called '{name}'")
    return name


def _clip_ids(classifier: Classifier, name: str) -> list[str]:
    return [example.id for example in classifier.examples if example.label == name]
