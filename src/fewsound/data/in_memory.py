"""Data as Python programs hold it. DataFrames are known by their shape, so that no library is imported."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewsound.annotations.columns import CLIP_COLUMNS
from fewsound.annotations.formats import table as timed_table
from fewsound.annotations.mark import Mark
from fewsound.audio import Clip, as_clips
from fewsound.data.labelled import Annotated, LabelledClip, annotated_by
from fewsound.data.locating import Locator
from fewsound.data.manifest import read_manifest
from fewsound.data.names import clean_label, label_in
from fewsound.errors import DataError
from fewsound.tables import MemoryTable, is_missing


def read_mapping(classes: Mapping[Any, Clip | Iterable[Clip]]) -> list[LabelledClip]:
    if any(map(is_dataframe, classes.values())):
        raise DataError(f"give one of these tables, not all: {', '.join(map(str, classes))}")
    return [clip for label, clips in classes.items() for clip in _one_class(clean_label(label), clips)]


def read_sequences(clips: Any, labels: Any) -> list[LabelledClip]:
    """They are paired by position, whatever the index of a pandas Series."""
    for name, given in (("clips", clips), ("labels", labels)):
        if (
            isinstance(given, str | bytes | Mapping | Set)
            or not isinstance(given, Iterable)
            or is_dataframe(given)
        ):
            raise DataError(
                f"give the clips and labels as two sequences; the {name} are a {type(given).__name__}"
            )
    clips, labels = list(clips), list(labels)
    if len(clips) != len(labels):
        raise DataError(
            f"each clip needs one label, but there are {len(clips):,} clips and {len(labels):,} labels"
        )
    labelled = []
    for at, (clip, given) in enumerate(zip(clips, labels, strict=True)):
        label = given.tolist() if hasattr(given, "tolist") else given  # not "tensor(1)"
        if is_missing(label) or (isinstance(label, Sized) and not isinstance(label, str)):
            raise DataError(f"label {at} is {label!r}; each clip needs the name or number of one class")
        labelled += _one_class(clean_label(label), clip)
    return labelled


def is_dataframe(data: object) -> bool:
    return hasattr(data, "columns") or (hasattr(data, "column_names") and not isinstance(data, Mapping))


def read_dataframe(data: Any, label_column: str | None) -> list[LabelledClip] | list[Annotated]:
    """A DataFrame or a Hugging Face dataset with a manifest's columns. With times, it marks recordings."""
    headings = list(data.column_names if hasattr(data, "column_names") else data.columns)
    table = MemoryTable(type(data).__name__, [(str(heading), _column(data, heading)) for heading in headings])
    # A dataset's paths are often those of the computer that built it, so the audio itself comes first.
    held = next((cells for cells in table.columns(CLIP_COLUMNS["file"]) if any(map(_is_audio, cells))), [])
    if not timed_table.recognises(table):
        return read_manifest(table, label_column, held)
    if held or not table.has(CLIP_COLUMNS["file"]):
        raise DataError(f"{table.path}: times mark stretches of files; give their paths, or drop the times")
    marks: dict[Path, list[Mark]] = defaultdict(list)
    locator = Locator()
    for mark in timed_table.read(table, label_column):
        label = "" if mark.is_unsure and not mark.label else label_in(mark.row, mark.label)
        marks[locator.locate(mark.row)].append(replace(mark, label=label))
    return annotated_by(marks)


def _column(data: Any, heading: object) -> list[Any]:
    """A dataset keeps a `ClassLabel` as numbers, with -1 for none."""
    features = data.features if hasattr(data, "column_names") and hasattr(data, "features") else {}
    if names := getattr(features.get(heading), "names", None):
        return [None if is_missing(number) or number < 0 else names[number] for number in data[heading]]
    return list(data[heading])


def _is_audio(cell: object) -> bool:
    return isinstance(cell, Mapping | tuple) or hasattr(cell, "get_all_samples") or hasattr(cell, "samples")


def _one_class(label: str, examples: Clip | Iterable[Clip]) -> list[LabelledClip]:
    if clips := [LabelledClip(clip, label) for clip in as_clips(examples)]:
        return clips
    raise DataError(f"the class '{label}' has no clips")
