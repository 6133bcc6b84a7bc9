"""Whatever the user calls their data, as a list of labelled clips."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewsound.annotations.reading import is_timed
from fewsound.audio import Clip, as_clips
from fewsound.audio.finding import AUDIO_SUFFIXES, audio_under, is_hidden
from fewsound.data.annotated import label_files_under, read_annotated
from fewsound.data.labelled import SPLIT_SPELLINGS, LabelledClip, clean_label, split_name
from fewsound.data.manifest import read_manifest
from fewsound.data.marked import marked_clips, unmarked_clips
from fewsound.errors import DataError
from fewsound.storage import PathLike

Data = PathLike | Mapping[Any, Clip | Iterable[Clip]] | Sequence[LabelledClip]


def read_labelled(data: Data, label_column: str | None = None) -> list[LabelledClip]:
    """Read class folders, an audiofolder, a CSV manifest, annotated recordings or `{label: clips}`."""
    if isinstance(data, Mapping):
        clips = [clip for label, examples in data.items() for clip in _one_class(label, examples)]
    elif isinstance(data, list | tuple) and all(isinstance(clip, LabelledClip) for clip in data):
        clips = list(data)
    elif isinstance(data, str | os.PathLike):
        clips = _from_path(Path(data).expanduser(), label_column)
    else:
        raise DataError(f"data is a folder, a CSV manifest or {{label: clips}}, not {type(data).__name__}")
    if not clips:
        raise DataError("there are no classes to learn")
    return clips


def read_with_background(
    data: Data, label_column: str | None, annotations: PathLike | None, fully_annotated: bool
) -> tuple[list[LabelledClip], list[Clip]]:
    """The labelled clips, and what is unmarked if the recordings are `fully_annotated`."""
    if annotations is None and not fully_annotated:
        return read_labelled(data, label_column), []
    if not isinstance(data, str | os.PathLike):
        raise DataError("with annotations, the data is the path of a recording, a folder or a label file")
    recordings = read_annotated(data, annotations, label_column)
    return read_labelled(marked_clips(recordings)), unmarked_clips(recordings) if fully_annotated else []


def _one_class(label: object, examples: Clip | Iterable[Clip]) -> list[LabelledClip]:
    name = clean_label(label)
    if clips := [LabelledClip(clip, name) for clip in as_clips(examples)]:
        return clips
    raise DataError(f"the class '{name}' has no clips")


def _from_path(path: Path, label_column: str | None) -> list[LabelledClip]:
    if path.is_dir():
        if any(label_files_under(path)):
            return _from_annotated_folder(path, label_column)
        return _from_folder(path, label_column)
    if path.suffix.lower() in AUDIO_SUFFIXES or is_timed(path):
        return marked_clips(read_annotated(path, None, label_column))
    return read_manifest(path, label_column)


def _from_annotated_folder(folder: Path, label_column: str | None) -> list[LabelledClip]:
    recordings = read_annotated(folder, None, label_column)
    holders = {parent.resolve() for recording in recordings for parent in recording.path.parents}
    has_loose_recordings = any(recording.path.parent == folder for recording in recordings)
    for entry in [] if has_loose_recordings else sorted(folder.iterdir()):
        is_class = entry.is_dir() and not is_hidden(entry.name) and next(audio_under(entry), None)
        if is_class and entry.resolve() not in holders:
            raise DataError(
                f"{entry}: is this a class? {recordings[0].path} has a label file and nothing here has; "
                f"move the label files out of {folder}, or add --annotations {folder} to use only them"
            )
    return marked_clips(recordings)


def _from_folder(folder: Path, label_column: str | None) -> list[LabelledClip]:
    entries = sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))
    for entry in entries:
        if entry.name.casefold() == "metadata.csv":
            return read_manifest(entry, label_column)
    subfolders = [entry for entry in entries if entry.is_dir() and next(audio_under(entry), None)]
    if subfolders and all(_is_split(subfolder) for subfolder in subfolders):
        return [
            replace(clip, split=split_name(subfolder.name))
            for subfolder in subfolders
            for clip in _from_folder(subfolder, label_column)
        ]
    if label_column:
        raise DataError(f"{folder}: there is no metadata.csv to take the column '{label_column}' from")
    loose = [entry for entry in entries if entry.suffix.lower() in AUDIO_SUFFIXES and not entry.is_dir()]
    if not subfolders and not loose:
        raise DataError(f"{folder}: the folder holds no audio files")
    if not subfolders:
        return _one_class(folder.resolve().name, loose)
    if loose:
        raise DataError(
            f"{loose[0]}: this clip has no class; move it into a class's folder, or out of {folder}"
        )
    return [clip for subfolder in subfolders for clip in _one_class(subfolder.name, subfolder)]


def _is_split(folder: Path) -> bool:
    """`train` is a sound too: a split's name is not enough, it must hold classes or a manifest."""
    if folder.name.casefold() not in SPLIT_SPELLINGS:
        return False
    has_manifest = any(entry.name.casefold() == "metadata.csv" for entry in folder.iterdir())
    return has_manifest or all(path.parent != folder for path in audio_under(folder))
