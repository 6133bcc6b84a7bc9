"""Recordings with the label files that mark sounds in them."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fewsound.annotations import Mark
from fewsound.annotations.formats import read_stretches
from fewsound.audio import AudioStream
from fewsound.audio.finding import audio_under
from fewsound.data.labelled import Annotated, annotated_by
from fewsound.data.listing import Listing, Role, list_folder
from fewsound.data.locating import Pairing, existing
from fewsound.data.names import SPLIT_SPELLINGS, is_background, label_in, listed
from fewsound.errors import AudioError, DataError
from fewsound.storage import PathLike

log = logging.getLogger(__name__)


def read_label_file(path: Path, label_column: str | None) -> list[Annotated]:
    return _annotated(path, [path], list(audio_under(path.parent)), path.parent, label_column)


def read_recording(path: Path, label_column: str | None) -> list[Annotated]:
    """Its label files lie beside it, and are named after it."""
    beside = list_folder(path.parent, label_column, only=path)
    tables = beside.files[Role.LABELS] + beside.files[Role.EMPTY]
    beside.account_for_the_rest(tables, [path] if tables else [])
    return _annotated(path, tables, [path], None, label_column)


def read_folder(listing: Listing, label_column: str | None, could_be_clips: bool) -> list[Annotated]:
    """If the folder `could_be_clips`, only a label file for every recording shows that it is not."""
    folder, files = listing.folder, listing.files
    tables = files[Role.LABELS] + listing.empty_tracks + ([] if listing.recordings else files[Role.RESULTS])
    if not tables:
        listing.account_for_the_rest([])
    found = _annotated(folder, tables, listing.recordings, folder, label_column)
    listing.account_for_the_rest(tables, [each.path for each in found])
    return _with_the_unmarked(found, folder, listing.recordings, could_be_clips)


def read_kept_apart(path: Path, annotations: Path, label_column: str | None) -> list[Annotated]:
    """`path` is a recording and `annotations` a label file; either may be a folder of them."""
    tables, listing = _named_tables(annotations, Role.LABELS, label_column)
    root = path if path.is_dir() else None
    recordings = list(audio_under(root)) if root else [path]
    found = _annotated(annotations, tables, recordings, root, label_column)
    if listing:
        replace(listing, recordings=recordings).account_for_the_rest(tables, [each.path for each in found])
    return _with_the_unmarked(found, root, recordings) if root else found


def read_detections(detections: PathLike, recordings: Sequence[Annotated]) -> dict[Path, list[Mark]]:
    """The stored events, in a file or a folder, that are in `recordings`. A repeated row counts again."""
    source = existing(detections)
    tables, listing = _named_tables(source, Role.RESULTS, None)
    paths = [each.path for each in recordings]
    found = _paired(tables, Pairing(paths, None, len(tables) == 1), None)
    if listing:
        replace(listing, recordings=paths).account_for_the_rest(tables, found)
    if not found and (not tables or any(map(read_stretches, tables))):
        raise DataError(f"{source}: none of these detections are for the annotated recordings")
    events = {}
    for path, marks in found.items():
        # The same results in two formats are no repeats: keep the most that any one file has.
        in_file: Counter[object] = Counter()
        kept = {}
        for mark in (mark for mark in marks if not mark.is_nothing):
            in_file[mark.row.path, (key := (mark.start, mark.end, mark.label))] += 1
            kept[key, in_file[mark.row.path, key]] = mark
        events[path] = list(kept.values())
    return events


def _named_tables(
    source: Path, preferred: Role, label_column: str | None
) -> tuple[list[Path], Listing | None]:
    """A folder that holds both a person's labels and results stands for the `preferred` ones."""
    if not source.is_dir():
        return [source], None
    files = (listing := list_folder(source, label_column)).files
    if preferred is Role.RESULTS and files[Role.RESULTS]:
        return files[Role.RESULTS], listing
    return (files[Role.LABELS] or files[Role.RESULTS]) + files[Role.EMPTY], listing


def _annotated(
    source: Path,
    tables: Sequence[Path],
    recordings: Sequence[Path],
    root: Path | None,
    label_column: str | None,
) -> list[Annotated]:
    if not tables:
        raise DataError(
            f"{source}: found no label file; expected a folder with a sub-folder for each class, "
            "a CSV manifest, or a recording with --annotations FILE"
        )
    if not (found := _paired(tables, Pairing(recordings, root, len(tables) == 1), label_column)):
        raise DataError(f"{source}: there are no marks" + ("" if root else f" for {recordings[0].name}"))
    return annotated_by(found)


def _paired(tables: Sequence[Path], pairing: Pairing, label_column: str | None) -> dict[Path, list[Mark]]:
    found: dict[Path, list[Mark]] = defaultdict(list)
    elsewhere = set()
    for table in tables:
        marks = read_stretches(table, label_column)
        if not marks and (recording := pairing.recording_for(table)):
            found.setdefault(recording, [])
        for mark in marks:
            if recording := pairing.recording_of(mark):
                found[recording].append(replace(mark, label=mark.label and label_in(mark.row, mark.label)))
            else:
                elsewhere.add(table)
    if elsewhere and found:
        log.info("marks for other recordings are not used: %s", listed(elsewhere))
    return {path: _in_real_time(marks, path) for path, marks in found.items()}


def _in_real_time(marks: list[Mark], recording: Path) -> list[Mark]:
    if any(mark.is_in_file_time for mark in marks) and os.path.isfile(recording):  # noqa: PTH113 (a pipe reads once)
        with suppress(AudioError), AudioStream(recording) as stream:  # a bad one is named when it is heard
            return [mark.in_real_time(stream.expansion) for mark in marks]
    return marks


def _with_the_unmarked(
    found: list[Annotated], folder: Path, recordings: Sequence[Path], could_be_clips: bool = False
) -> list[Annotated]:
    """Add the recordings in background folders, name the rest, and give each the split of its folder."""
    rest = sorted(set(recordings).difference(each.path for each in found))
    background = [path for path in rest if any(map(is_background, path.relative_to(folder).parts[:-1]))]
    if background:
        log.info("%s is background, not a class", listed({path.parent for path in background}))
    if unmarked := set(rest).difference(background):
        if could_be_clips:
            raise DataError(
                f"{folder}: whole clips, or marked recordings? {found[0].path} has a label file, but there "
                f"is none for {listed(unmarked)}. Move the label files away to use whole clips, or use only "
                f"the marks with `fit --annotations {folder}`"
            )
        log.warning("not used, as no label file marks it: %s", listed(unmarked))
    found = found + [Annotated(path, [], is_background=True) for path in background]
    return [_in_split_folder(each, folder) for each in found]


def _in_split_folder(recording: Annotated, folder: Path) -> Annotated:
    folders = recording.path.parts[len(folder.parts) : -1] if recording.path.is_relative_to(folder) else ()
    if any(not (mark.label or mark.is_unsure) for mark in recording.marks):
        folders = folders[:-1]  # the last names the class, and `train` is a sound too
    split = next(filter(None, (SPLIT_SPELLINGS.get(name.casefold()) for name in folders[:2])), "")
    marks = [replace(mark, split=mark.split or split) for mark in recording.marks]
    return replace(recording, marks=marks, split=recording.split or split)
