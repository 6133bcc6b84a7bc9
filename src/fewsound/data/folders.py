"""A folder for each class, as `[split/]label/file`, or with a `metadata.csv`."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fewsound.audio.finding import is_hidden
from fewsound.data.labelled import BACKGROUND, LabelledClip
from fewsound.data.listing import Listing, Role, by_subfolder
from fewsound.data.manifest import labels_in_manifest, read_manifest
from fewsound.data.names import SPLIT_SPELLINGS, class_key, clean_label, is_background, listed
from fewsound.errors import DataError
from fewsound.tables import TextFile

log = logging.getLogger(__name__)


def read_folder(listing: Listing, label_column: str | None) -> list[LabelledClip]:
    folder, others = listing.folder, (path for paths in listing.files.values() for path in paths)
    manifests = {path.parent: path for path in others if path.name.casefold() == "metadata.csv"}
    parts = (
        {folder: listing.recordings}
        if folder in manifests
        else _by_split(folder, listing.recordings, manifests)
    )
    clips = []
    for part, recordings in parts.items():
        if part in manifests:
            own = _listed_in(manifests[part], recordings, label_column)
        elif part != folder and is_background(part.name):
            own = _classes(folder, {part: recordings})
        elif label_column:
            raise DataError(f"{part}: there is no metadata.csv to take the column '{label_column}' from")
        else:
            own = _class_folders(part, recordings, is_split=part != folder)
        split = SPLIT_SPELLINGS.get(part.name.casefold()) if part != folder else None
        clips += [replace(clip, split=split) for clip in own] if split else own
    used = [manifests[part] for part in parts if part in manifests]
    classes = set(map(class_key, {clip.label for clip in clips}))
    for manifest in [] if used else listing.files[Role.MANIFEST]:
        if classes.isdisjoint(map(class_key, labels_in_manifest(manifest))):
            raise DataError(
                f"{manifest}: its classes are not the folders'; give it as the data, or move it away"
            )
    listing.account_for_the_rest(used)
    return clips


def _by_split(folder: Path, recordings: list[Path], manifests: Collection[Path]) -> dict[Path, list[Path]]:
    """`train` is a sound too: the name is not enough, one split must hold classes or a manifest."""
    inner = by_subfolder(folder, recordings)
    named = [each for each in inner if each != folder and each.name.casefold() in SPLIT_SPELLINGS]
    others = [
        each for each in inner if each not in named and (each == folder or not is_background(each.name))
    ]
    holds_classes = any(each in manifests or each not in by_subfolder(each, inner[each]) for each in named)
    if not holds_classes or (others and len(named) == 1):
        return {folder: recordings}
    if others:
        raise DataError(
            f"{inner[others[0]][0]}: this clip is in no split; move it into one, or out of {folder}"
        )
    return inner


def _class_folders(folder: Path, recordings: list[Path], is_split: bool) -> list[LabelledClip]:
    """A folder of only clips is one class."""
    if not recordings:
        raise DataError(f"{folder}: the folder holds no audio files")
    inner = by_subfolder(folder, recordings)
    if folder in inner and (
        is_split or not all(is_background(each.name) for each in inner.keys() - {folder})
    ):
        raise DataError(
            f"{inner[folder][0]}: this clip has no class; move it into a class's folder, or out of {folder}"
        )
    unheard = [
        each for each in folder.iterdir() if each not in inner and each.is_dir() and not is_hidden(each.name)
    ]
    if unheard and folder not in inner:
        log.info("not used, as it holds no audio: %s", listed(unheard))
    return _classes(folder, inner)


def _classes(folder: Path, inner: Mapping[Path, list[Path]]) -> list[LabelledClip]:
    clips = []
    for each, paths in inner.items():
        name = folder.resolve().name if each == folder else each.name
        label = BACKGROUND if is_background(name) else clean_label(name)
        if label == BACKGROUND:
            log.info("%s is background, not a class", each)
        for path in paths:  # label/split/file is met too
            split = SPLIT_SPELLINGS.get("".join(path.parts[len(each.parts) :][:1]).casefold())
            clips.append(LabelledClip(path, label, None, split))
    return clips


def _listed_in(manifest: Path, recordings: Sequence[Path], label_column: str | None) -> list[LabelledClip]:
    clips = read_manifest(TextFile(manifest), label_column)
    rest = set(recordings).difference(clip.clip for clip in clips)
    inner = by_subfolder(manifest.parent, sorted(rest))
    background = {
        each: inner.pop(each) for each in list(inner) if each != manifest.parent and is_background(each.name)
    }
    if inner:
        log.warning(
            "not used, as %s does not list it: %s",
            manifest,
            listed([path for paths in inner.values() for path in paths]),
        )
    return clips + _classes(manifest.parent, background)
