"""The rules for the names of classes and splits. Those that differ only in letter case or spacing are one."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from fewsound.errors import DataError
from fewsound.tables import Row

MAX_LABEL_LENGTH = 255
SPLIT_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_LISTED = 10

log = logging.getLogger(__name__)


def clean_label(label: object) -> str:
    """A name as it is stored: macOS decomposes the accents that a keyboard composes."""
    text = unicodedata.normalize("NFC", str(label)).strip()
    if not text or label is None:
        raise DataError("a class needs a name")
    if len(text) > MAX_LABEL_LENGTH:
        raise DataError(f"the class name {text[:20]!r}... is over the limit of {MAX_LABEL_LENGTH} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise DataError(f"the class name {text!r} holds a control character or bytes that are not text")
    return text


def label_in(row: Row, typed: str) -> str:
    try:
        return clean_label(typed)
    except DataError as error:
        raise row.error(f"{error} (the row of '{row.cells.get('file', typed)}')") from error


def class_key(label: str) -> str:
    """Equal for two spellings of one class."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().removesuffix(".").split()) or label


def spelt_as_in(labels: Collection[str], typed: object) -> str:
    """The one of `labels` that was meant, or else a new name. An exact match is best."""
    if (name := clean_label(typed)) in labels:
        return name
    key = class_key(name)
    return next((label for label in labels if class_key(label) == key), name)


def classes_named(names: Iterable[str], labels: Iterable[str], purpose: str) -> set[str]:
    """The `labels` that were meant by `names`, each of which must be a class."""
    keys = {label: class_key(label) for label in set(labels)}
    wanted = {class_key(name): name for name in names}
    if missing := wanted.keys() - keys.values():
        raise DataError(f"there is no class '{wanted[min(missing)]}' to {purpose}")
    return {label for label, key in keys.items() if key in wanted}


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to the commonest spelling of its class."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (counts[label], label), reverse=True):
        if (other := usual.setdefault(class_key(label), label)) != label:
            log.info("'%s' and '%s' are one class", other, label)
    return {label: usual[class_key(label)] for label in counts}


def split_name(spelling: str) -> str:
    return SPLIT_SPELLINGS.get(key := class_key(spelling), key)


def is_background(folder_name: str) -> bool:
    """As Speech Commands and BirdNET name them."""
    return folder_name.casefold() in ("background", "_background_noise_") or folder_name.startswith("-")


def listed(things: Collection[object]) -> str:
    """For a message."""
    more = f" and {len(things) - _LISTED:,} more" if len(things) > _LISTED else ""
    return ", ".join(sorted(map(str, things))[:_LISTED]) + more
