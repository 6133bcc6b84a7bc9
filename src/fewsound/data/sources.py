"""Whatever the user calls their data. Its kind is decided here, once, and each kind has its reader.

A reader gives whole clips with their labels, or recordings with their marks, which `marked` cuts into clips.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewsound.annotations.formats import format_of
from fewsound.audio import on_channel
from fewsound.audio.finding import AUDIO_SUFFIXES, audio_under
from fewsound.data import annotated, in_memory
from fewsound.data.folders import read_folder
from fewsound.data.labelled import BACKGROUND, EVERY_SPLIT, Annotated, LabelledClip, clips_to_fit
from fewsound.data.listing import list_folder
from fewsound.data.locating import existing
from fewsound.data.manifest import read_manifest
from fewsound.data.marked import cut_clips
from fewsound.data.names import usual_spellings
from fewsound.errors import DataError
from fewsound.storage import PathLike, count_as_read
from fewsound.tables import TextFile

Data = PathLike | Iterable[Any]
"""A path, `{label: clips}`, a DataFrame, a list of `LabelledClip`, or the clips that go with some labels."""


def read_with_background(
    data: Data,
    label_column: str | None = None,
    annotations: PathLike | None = None,
    fully_annotated: bool = False,
    split: str | None = None,
    labels: Iterable[object] | None = None,
    channel: int | None = None,
) -> list[LabelledClip]:
    """What `fit` learns from. If recordings are `fully_annotated`, what is unmarked is background."""
    found = _read(data, labels, label_column, annotations)
    if recordings := [each for each in found if isinstance(each, Annotated)]:
        clips = cut_clips(recordings, split, channel, fully_annotated)
    elif fully_annotated:
        raise DataError("found no label file, so the data cannot be fully annotated")
    else:
        clips = _whole_clips([each for each in found if isinstance(each, LabelledClip)], split, channel)
    if all(clip.label == BACKGROUND for clip in clips):
        where = f"{data}: " if isinstance(data, str | os.PathLike) else ""
        raise DataError(f"{where}there are no {'marks, so no ' if recordings else ''}classes to learn")
    return clips


def read_labelled(
    data: Data, label_column: str | None = None, annotations: PathLike | None = None
) -> list[LabelledClip]:
    """The clips of every class and split."""
    clips = read_with_background(data, label_column, annotations, split=EVERY_SPLIT)
    return [clip for clip in clips if clip.label != BACKGROUND]


def read_annotated(
    data: PathLike, annotations: PathLike | None = None, label_column: str | None = None
) -> list[Annotated]:
    """Recordings with their marks, to score events against."""
    found = _read_path(existing(data), label_column, annotations, may_be_clips=False)
    return [each for each in found if isinstance(each, Annotated)]


def _read(
    data: Data, labels: Iterable[object] | None, label_column: str | None, annotations: PathLike | None
) -> Sequence[LabelledClip | Annotated]:
    if labels is None and isinstance(data, str | os.PathLike):
        found = _read_path(path := existing(data), label_column, annotations, may_be_clips=True)
        # What is unmarked or in another split is never opened, and is still not for an output to replace.
        count_as_read(audio_under(path, on_skip=lambda _: None))
        named = (each.path if isinstance(each, Annotated) else each.clip for each in found)
        count_as_read(each for each in named if isinstance(each, Path))
        return found
    if labels is None and annotations is None and in_memory.is_dataframe(data):
        return in_memory.read_dataframe(data, label_column)
    if annotations is not None or label_column:
        raise DataError("with annotations or a label column, the data is the path of a file or a folder")
    if labels is not None:
        return in_memory.read_sequences(data, labels)
    if isinstance(data, Mapping):
        return in_memory.read_mapping(data)
    if isinstance(data, list | tuple) and all(isinstance(clip, LabelledClip) for clip in data):
        return data
    raise DataError(
        "data is a folder, a CSV manifest, a DataFrame, {label: clips}, or clips and then their labels, "
        f"not {type(data).__name__}"
    )


def _read_path(
    path: Path, label_column: str | None, annotations: PathLike | None, may_be_clips: bool
) -> Sequence[LabelledClip | Annotated]:
    if annotations is not None:
        return annotated.read_kept_apart(path, existing(annotations), label_column)
    if path.is_dir():
        listing = list_folder(path, label_column)
        if may_be_clips and not listing.has_marks:
            return read_folder(listing, label_column)
        return annotated.read_folder(listing, label_column, may_be_clips and listing.could_be_clips)
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return annotated.read_recording(path, label_column)
    if may_be_clips and not format_of(file := TextFile(path)):
        return read_manifest(file, label_column)
    return annotated.read_label_file(path, label_column)


def _whole_clips(clips: Sequence[LabelledClip], split: str | None, channel: int | None) -> list[LabelledClip]:
    usual = usual_spellings(clip.label for clip in clips)
    return [
        replace(each, clip=on_channel(each.clip, channel, may_be_mono=each.label == BACKGROUND))
        for each in clips_to_fit([replace(clip, label=usual[clip.label]) for clip in clips], split)
    ]
