"""Recordings paired with the label files that mark sounds in them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from fewsound.annotations.reading import Mark, is_timed, read_marks
from fewsound.audio.finding import AUDIO_SUFFIXES, audio_under, is_hidden
from fewsound.data.locating import Locator, folded
from fewsound.data.manifest import label_in, usual_spellings
from fewsound.errors import DataError
from fewsound.storage import PathLike

_TABLE_SUFFIXES = (".txt", ".csv", ".tsv")
_ENDING = re.compile(r"(\.[^.]*|[ _-](labels?|annotations?|selections?|marks))$")


@dataclass(frozen=True)
class Annotated:
    """A recording and its marks, in order of time."""

    path: Path
    marks: Sequence[Mark]


def read_annotated(
    data: PathLike, annotations: PathLike | None = None, label_column: str | None = None
) -> list[Annotated]:
    """`data` is a label file, a recording with its label file beside it, or a folder of both.

    `annotations` is a label file, or a folder of them, kept apart from the recordings.
    """
    path = Path(data).expanduser()
    source = Path(annotations).expanduser() if annotations is not None else path
    for each in (path, source):
        if not os.path.exists(each):  # noqa: PTH110 (Path.exists raises for a long name)
            raise DataError(f"{each}: No such file or directory")
    is_recording = path.is_file() and (annotations is not None or path.suffix.lower() in AUDIO_SUFFIXES)
    if source.is_dir():
        tables = list(label_files_under(source))
    elif is_recording and annotations is None:
        beside = (table for table in sorted(path.parent.iterdir()) if folded(path.stem) in _stems(table))
        tables = [table for table in beside if _is_label_file(table)]
    else:
        tables = [source]
    if not tables:
        raise DataError(
            f"{source}: found no label file; expected a folder with a sub-folder for each class, "
            "a CSV manifest, or a recording with --annotations FILE"
        )
    root = path if path.is_dir() else path.parent
    pairing = _Pairing(root, [path] if is_recording else None, len(tables) == 1)
    if not (found := _paired(tables, pairing, label_column)):
        raise DataError(f"{source}: there are no marks" + (f" for {path.name}" if is_recording else ""))
    return found


def read_detections(detections: PathLike, recordings: Sequence[Annotated]) -> list[Annotated]:
    """The stored events, in a file or a folder, that belong to `recordings`."""
    source = Path(detections).expanduser()
    tables = list(label_files_under(source)) if source.is_dir() else [source]
    found = _paired(tables, _Pairing(source, [each.path for each in recordings], len(tables) == 1), None)
    if not found and (not tables or any(map(read_marks, tables))):
        raise DataError(f"{source}: none of these detections are for the annotated recordings")
    return found


def label_files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        candidates = (Path(parent, name) for name in sorted(names) if name.lower().endswith(_TABLE_SUFFIXES))
        yield from filter(_is_label_file, candidates)


def _paired(tables: Sequence[Path], pairing: "_Pairing", label_column: str | None) -> list[Annotated]:
    found: dict[Path, list[Mark]] = defaultdict(list)
    for table in tables:
        marks = read_marks(table, label_column)
        if not marks and (recording := pairing.by_stem(table) or pairing.lone_recording()):
            found.setdefault(recording, [])
        for mark in marks:
            if recording := pairing.recording_of(mark):
                found[recording].append(mark)
    return _with_clean_labels(found)


def _is_label_file(path: Path) -> bool:
    return (
        path.suffix.lower() in _TABLE_SUFFIXES
        and not is_hidden(path.name)
        and path.is_file()
        and is_timed(path)
    )


def _stems(table: Path) -> Iterator[str]:
    """`night.wav.Table.1.selections.txt` could belong to each shorter name, down to `night`."""
    name = folded(table.name)
    while (shorter := _ENDING.sub("", name, count=1)) not in ("", name):
        yield (name := shorter)


def _with_clean_labels(found: dict[Path, list[Mark]]) -> list[Annotated]:
    cleaned = {
        mark.label: label_in(mark.row, mark.label) for marks in found.values() for mark in marks if mark.label
    }
    usual = usual_spellings(cleaned[mark.label] for marks in found.values() for mark in marks if mark.label)
    annotated = []
    for path, marks in found.items():
        renamed = (replace(mark, label=usual[cleaned[mark.label]]) if mark.label else mark for mark in marks)
        once = {(mark.start, mark.end, mark.label, mark.is_unsure): mark for mark in renamed}
        annotated.append(Annotated(path, [once[key] for key in sorted(once)]))
    return annotated


class _Pairing:
    """Finds a mark's recording under `root`, also when its label file came from another computer."""

    def __init__(self, root: Path, only: Sequence[Path] | None, is_lone_table: bool) -> None:
        self._root, self._only, self._is_lone_table = root, only, is_lone_table
        self._locator = Locator()
        self._known: dict[tuple[Path, str], Path | None] = {}

    def recording_of(self, mark: Mark) -> Path | None:
        """None if the mark is in another recording than the only ones wanted."""
        key = (mark.row.path, mark.recording)
        if key not in self._known:
            self._known[key] = self._named(mark) if mark.recording else self._unnamed(mark)
        return self._known[key]

    def by_stem(self, table: Path) -> Path | None:
        for stem in _stems(table):
            if matches := self._by_name.get(stem):
                return self._nearest(matches, table, ())
        return None

    def lone_recording(self) -> Path | None:
        """One recording and one label file belong together, whatever their names."""
        everything = {path for paths in self._by_name.values() for path in paths}
        return everything.pop() if len(everything) == 1 and self._is_lone_table else None

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in self._only or audio_under(self._root):
            for name in {folded(path.name), folded(path.stem)}:
                files[name].append(path)
        return files

    def _named(self, mark: Mark) -> Path | None:
        for path in (self._locator.locate(mark.row), Path(mark.recording)):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a long name)
                wanted = (each for each in self._by_name.get(folded(path.name), []) if each.samefile(path))
                return next(wanted, None if self._only else path)
        typed = Path(folded(mark.recording.replace("\\", "/")))
        if matches := self._by_name.get(typed.name) or self._by_name.get(typed.stem):
            return self._nearest(matches, mark.row.path, typed.parts)
        if self._only:
            return None
        raise mark.row.error(f"the recording {mark.recording} is not under {self._root}")

    def _unnamed(self, mark: Mark) -> Path | None:
        if "file" in mark.row.cells and not self.by_stem(mark.row.path) and not self._only:
            raise mark.row.error("the file name is missing")
        if recording := self.by_stem(mark.row.path) or self.lone_recording():
            return recording
        if self._only:
            return None
        raise DataError(
            f"{mark.row.path}: cannot tell which recording this marks; name it after the recording, or give "
            "the recording with --annotations"
        )

    def _nearest(self, matches: Sequence[Path], table: Path, typed: Sequence[str]) -> Path:
        """Recorders give files in different folders the same name, so the folders must decide."""
        if len(matches) > 1 and len(typed) > 1:
            matches = [path for path in matches if folded(path.parent.name) == typed[-2]] or matches
        if len(matches) > 1:
            matches = [path for path in matches if path.parent.name == table.parent.name] or matches
        if len(matches) > 1:
            raise DataError(
                f"{table}: this could mark {matches[0]} or {matches[1]}; keep it with only one of them"
            )
        return matches[0]
