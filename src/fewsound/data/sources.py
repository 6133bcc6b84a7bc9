"""Whatever the user calls their data. Its kind is decided here, and each kind has its reader."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewsound.annotations.reading import format_of
from fewsound.audio import on_channel
from fewsound.audio.finding import AUDIO_SUFFIXES, audio_under
from fewsound.data.annotated import existing, read_annotated, read_annotated_folder
from fewsound.data.folders import read_folder
from fewsound.data.in_memory import is_frame, read_frame, read_mapping, read_sequences
from fewsound.data.labelled import BACKGROUND, Annotated, LabelledClip
from fewsound.data.listing import Kind, list_folder
from fewsound.data.manifest import read_manifest
from fewsound.data.marked import marked_clips, unmarked_clips
from fewsound.data.marks import moved_to_channel, with_classes
from fewsound.data.names import usual_spellings
from fewsound.data.splits import EVERY_SPLIT, clips_to_fit, recordings_in_split
from fewsound.errors import DataError
from fewsound.storage import PathLike, count_as_read
from fewsound.tables import TextFile

Data = PathLike | Iterable[Any]
"""A path, `{label: clips}`, a frame, a list of `LabelledClip`, or the clips that go with some labels."""
_Read = tuple[list[LabelledClip], list[Annotated]]
"""Each kind of data gives one of the two."""

log = logging.getLogger(__name__)


def read_labelled(data: Data, label_column: str | None = None) -> list[LabelledClip]:
    """The clips of every class and split, in class folders, a manifest, annotated recordings or a mapping."""
    clips = read_with_background(data, label_column, split=EVERY_SPLIT)
    return [clip for clip in clips if clip.label != BACKGROUND]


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
    clips, recordings = _read(data, labels, label_column, annotations)
    if recordings:
        recordings = recordings_in_split(with_classes(recordings), split)
        recordings = moved_to_channel(recordings, channel)
        marked = [each for each in recordings if not each.is_background]
        background = [
            on_channel(each.path, channel, may_be_mono=True) for each in recordings if each.is_background
        ]
        clips = marked_clips(marked)
        background += unmarked_clips(marked) if fully_annotated else []
        clips += [LabelledClip(clip, BACKGROUND) for clip in background]
    elif fully_annotated:
        raise DataError("found no label file, so the data cannot be fully annotated")
    else:
        usual = usual_spellings(clip.label for clip in clips)
        clips = [
            replace(
                each, clip=on_channel(each.clip, channel, each.label == BACKGROUND), label=usual[each.label]
            )
            for each in clips
        ]
        clips = clips_to_fit(clips, split)
    if all(clip.label == BACKGROUND for clip in clips):
        where = f"{data}: " if isinstance(data, str | os.PathLike) else ""
        raise DataError(f"{where}there are no {'marks, so no ' if recordings else ''}classes to learn")
    return clips


def _read(
    data: Data, labels: Iterable[object] | None, label_column: str | None, annotations: PathLike | None
) -> _Read:
    if labels is None and isinstance(data, str | os.PathLike):
        found = _from_path(path := existing(data), label_column, annotations)
        count_as_read(_audio_of(path, *found))
        return found
    if labels is None and annotations is None and is_frame(data):
        return read_frame(data, label_column)
    if annotations is not None or label_column:
        raise DataError("with annotations or a label column, the data is the path of a file or a folder")
    if labels is not None:
        return read_sequences(data, labels), []
    if isinstance(data, Mapping):
        if any(map(is_frame, data.values())):
            raise DataError(f"give one of these tables, not all: {', '.join(map(str, data))}")
        return read_mapping(data), []
    if isinstance(data, list | tuple) and all(isinstance(clip, LabelledClip) for clip in data):
        return list(data), []
    raise DataError(
        "data is a folder, a CSV manifest, a DataFrame, {label: clips}, or clips and then their labels, "
        f"not {type(data).__name__}"
    )


def _from_path(path: Path, label_column: str | None, annotations: PathLike | None) -> _Read:
    if annotations is not None or (path.suffix.lower() in AUDIO_SUFFIXES and not path.is_dir()):
        return [], read_annotated(path, annotations, label_column)
    if not path.is_dir():
        if format_of(file := TextFile(path)):
            return [], read_annotated(path, None, label_column)
        return read_manifest(file, label_column), []
    listing = list_folder(path, label_column)
    files = listing.files
    could_be_clips = listing.has_class_folders or bool(files[Kind.MANIFEST])
    # Recordings that have only results, or only empty label tracks, are no class of clips.
    if files[Kind.LABELS] or (not could_be_clips and (files[Kind.RESULTS] or listing.empty_tracks)):
        return [], read_annotated_folder(listing, label_column, could_be_clips)
    return read_folder(listing, label_column), []


def _audio_of(path: Path, clips: list[LabelledClip], recordings: list[Annotated]) -> Iterator[Path]:
    """All that the data holds or names, even what is unmarked or in another split, and so is never opened."""
    yield from audio_under(path, on_skip=lambda _: None)
    yield from (each.clip for each in clips if isinstance(each.clip, Path))
    yield from (each.path for each in recordings)
