"""What each file in a folder of data is. It is decided here, once."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from fewsound.annotations.columns import CLIP_COLUMNS, with_label
from fewsound.annotations.events import ALL_EVENTS, HEADERS, RESULT_INFIX, SURVEY_SETTINGS
from fewsound.annotations.formats import format_of, not_understood
from fewsound.audio.finding import AUDIO_SUFFIXES, audio_under, is_hidden
from fewsound.data.locating import folded, stems
from fewsound.data.names import listed
from fewsound.errors import DataError
from fewsound.tables import TextFile

_TEXT = (".txt", ".csv", ".tsv", ".tab", ".lab", ".textgrid", ".jsonl", ".json", ".xml", ".yaml", ".yml")
_OTHER_TOOLS = [f".{each}" for each in "eaf jams svl data mat rttm ctm trs phn wrd srt vtt".split()]  # noqa: SIM905
_SPREADSHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
# A start, or two numbers side by side that are not part of a count. A transcript has neither.
_TIMES = re.compile(
    r"(start|begin|onset|[tx]_?min|from)[^\d\n]{0,12}\d|\d[.,:]\d+[^\d\n]{1,30}\d+[.,:]\d|\d.*\t.*\d|"
    r"^[^\d\n]*+\d++[^\d\n]++\d++[^\d\n]*+$|\d \d.*\n.*\d \d|\0",
    re.IGNORECASE | re.MULTILINE,
)
_NAMED_AS_LABELS = re.compile("label|annot|selection|mark|segment", re.IGNORECASE)

log = logging.getLogger(__name__)


class Role(Enum):
    """The value says why a file in this role can go unused."""

    LABELS = "it holds no results"
    RESULTS = "results count as labels only if named with --annotations"
    SUMMARY = "it repeats the results of single recordings; name it to use it alone"
    EMPTY = "it is empty"
    MANIFEST = "a manifest counts only if it is the data, or its metadata.csv"
    UNREAD = "it is in no form of label file that can be read"
    OTHER = "it is neither audio nor a label file"


@dataclass(frozen=True)
class Listing:
    folder: Path
    recordings: list[Path]
    files: Mapping[Role, list[Path]]

    @property
    def could_be_clips(self) -> bool:
        """Whether there is a manifest, or the recordings are all in sub-folders, and in more than one."""
        inner = by_subfolder(self.folder, self.recordings)
        return bool(self.files[Role.MANIFEST]) or (len(inner) > 1 and self.folder not in inner)

    @property
    def has_marks(self) -> bool:
        """Recordings that have only results, or only empty label tracks, are no class of clips either."""
        is_examined = self.files[Role.RESULTS] or self.empty_tracks
        return bool(self.files[Role.LABELS] or (is_examined and not self.could_be_clips))

    @property
    def empty_tracks(self) -> list[Path]:
        """The empty files that are named after a recording."""
        names = {folded(path.stem) for path in self.recordings}
        return [path for path in self.files[Role.EMPTY] if names.intersection(stems(path))]

    def account_for_the_rest(self, used: Collection[Path], marked: Iterable[Path] = ()) -> None:
        """Refuse a file that seems to label a recording that is not `marked`, and name every other one."""
        bare, used = set(self.recordings).difference(marked), set(used)
        names = {folded(path.stem) for path in bare}
        for path in self.files[Role.UNREAD]:
            is_for_all = not used and (len(bare) == 1 or _NAMED_AS_LABELS.search(path.name))
            if path not in used and (is_for_all or names.intersection(stems(path))):
                raise not_understood(path, ". If it holds no labels, move it away")
        for role, paths in self.files.items():
            if unused := set(paths).difference(used):
                log.info("not used, as %s: %s", role.value, listed(unused))


def list_folder(folder: Path, label_column: str | None = None, only: Path | None = None) -> Listing:
    """With `only`, just that recording and the files beside it that are named after it."""
    recordings = [only] if only else list(audio_under(folder))
    parents = {path.parent for path in recordings}  # some may be behind links
    holders = {above for parent in parents for above in (parent, *parent.parents)}
    results = set()
    for name, folders, entries in [] if only else os.walk(folder):
        folders[:] = [each for each in folders if not is_hidden(each)]
        parents.add(parent := Path(name))
        if (SURVEY_SETTINGS in entries and parent not in holders) or parent.parent in results:
            results.add(parent)
    files: dict[Role, list[Path]] = defaultdict(list)
    for path in sorted(path for parent in parents for path in parent.iterdir()):
        if is_hidden(path.name) or path.suffix.lower() in AUDIO_SUFFIXES or not os.path.isfile(path):  # noqa: PTH113
            continue
        if not only or folded(only.stem) in stems(path):
            is_result = path.parent in results or RESULT_INFIX in path.name
            files[_role_of(path, label_column, is_result)].append(path)
    return Listing(folder, recordings, {role: files[role] for role in Role})


def by_subfolder(folder: Path, recordings: Iterable[Path]) -> dict[Path, list[Path]]:
    """Those that lie in `folder` itself are under its own name."""
    depth, inner = len(folder.parts), defaultdict(list)
    for path in recordings:  # one with no audio suffix is a folder that could not be listed
        is_loose = len(path.parts) <= depth + (path.suffix.lower() in AUDIO_SUFFIXES)
        inner["" if is_loose else path.parts[depth]].append(path)
    return {folder / name: paths for name, paths in inner.items()}


def _role_of(path: Path, label_column: str | None, is_result: bool) -> Role:
    suffix = path.suffix.lower()
    if path.name.startswith(f"{ALL_EVENTS}.") and suffix == ".csv":
        return Role.SUMMARY
    if suffix not in _TEXT:
        return Role.UNREAD if suffix in (*_OTHER_TOOLS, *_SPREADSHEETS) else Role.OTHER
    try:
        file = TextFile(path)
    except DataError:
        return Role.UNREAD
    if form := format_of(file):
        # Wherever the output of `detect` was sent, it has its header, and doubts that no person records.
        is_result = is_result or (
            file.text.startswith(HEADERS)
            and any(mark.confidence not in (None, 1) for mark in form.read(file, None))
        )
        return Role.RESULTS if is_result else Role.LABELS
    columns = with_label(CLIP_COLUMNS, label_column)
    if file.has(columns["file"], columns["label"]):
        return Role.MANIFEST
    if not any(file.lines()):
        return Role.RESULTS if is_result else Role.EMPTY
    lines = "\n".join(line[:300] for line in file.text[:100_000].splitlines())
    return Role.UNREAD if suffix in _SPREADSHEETS or _TIMES.search(lines) else Role.OTHER
