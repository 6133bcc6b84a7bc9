"""Which file a row or a label file means, also if it came from another computer.

As on Windows or macOS, slashes, letter case and the form of accents do not matter.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from fewsound.annotations import Mark
from fewsound.audio.finding import AUDIO_SUFFIXES
from fewsound.errors import DataError
from fewsound.storage import PathLike
from fewsound.tables import Row

_ENDING = re.compile(r"(\.[^.]*|[ _-](labels?|annotations?|selections?|marks))$")


def existing(path: PathLike) -> Path:
    if not os.path.exists(found := Path(path).expanduser()):  # noqa: PTH110 (Path.exists raises for a long name)
        raise DataError(f"{found}: No such file or directory")
    return found


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def stems(table: Path) -> Iterator[str]:
    """`night.wav.Table.1.selections.txt` could belong to each shorter name, down to `night`."""
    name = folded(table.name)
    while (shorter := _ENDING.sub("", name, count=1)) not in ("", name):
        yield (name := shorter)


class Locator:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def locate(self, row: Row) -> Path:
        """The row's `file`, relative to its table. The result need not exist."""
        typed = row.cells["file"]
        if not typed or "\0" in typed:
            raise row.error("the file name is missing")
        if os.path.exists(exact := row.path.parent / typed):  # noqa: PTH110 (Path.exists raises for a long name)
            return exact
        found = row.path.parent
        for part in Path(typed.replace("\\", "/")).parts:
            matches = self._listing(found).get(folded(part), [])
            found /= matches[0] if len(matches) == 1 else part
        return found

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings.setdefault(folder, defaultdict(list))
            for path in folder.glob("*") if os.path.isdir(folder) else []:  # noqa: PTH112
                names[folded(path.name)].append(path.name)
        return self._listings[folder]


class Pairing:
    """Looks among `recordings`. Given the `root` that they are under, it expects every mark to have one.

    One recording and one label file that `is_alone` belong together, whatever their names.
    """

    def __init__(self, recordings: Sequence[Path], root: Path | None, is_alone: bool) -> None:
        self._root, self._lone = root, recordings[0] if is_alone and len(recordings) == 1 else None
        self._locator = Locator()
        self._known: dict[tuple[Path, str], Path | None] = {}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in recordings:
            for name in {folded(path.name), folded(path.stem)}:
                self._by_name[name].append(path)

    def recording_of(self, mark: Mark) -> Path | None:
        """None if the mark is in another recording than the only ones wanted."""
        key = (mark.row.path, mark.recording)
        if key not in self._known:
            self._known[key] = self._named(mark) if mark.recording else self._unnamed(mark)
        return self._known[key]

    def named_after(self, table: Path) -> Path | None:
        for stem in stems(table):
            if matches := self._by_name.get(stem):
                return _nearest(matches, table, Path())
        return None

    def recording_for(self, table: Path) -> Path | None:
        names_another = AUDIO_SUFFIXES.intersection(suffix.lower() for suffix in table.suffixes)
        return self.named_after(table) or (None if names_another else self._lone)

    def _named(self, mark: Mark) -> Path | None:
        for path in (self._locator.locate(mark.row), Path(mark.recording)):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a long name)
                wanted = (each for each in self._by_name.get(folded(path.name), []) if each.samefile(path))
                return next(wanted, path if self._root else None)
        typed = Path(folded(mark.recording.replace("\\", "/")))
        if matches := self._by_name.get(typed.name) or self._by_name.get(typed.stem):
            return _nearest(matches, mark.row.path, typed)
        if self._root:
            raise mark.row.error(f"the recording {mark.recording} is not under {self._root}")
        return None

    def _unnamed(self, mark: Mark) -> Path | None:
        if "file" in mark.row.cells and not self.named_after(mark.row.path) and self._root:
            raise mark.row.error("the file name is missing")
        if (recording := self.recording_for(mark.row.path)) or not self._root:
            return recording
        raise DataError(
            f"{mark.row.path}: cannot tell which recording this marks; name it after the recording, or give "
            "the recording with --annotations"
        )


def _nearest(matches: Sequence[Path], table: Path, typed: Path) -> Path:
    """Recorders give files in different folders the same name, so the folders must decide."""

    def shared_folders(one: Path, other: Path) -> int:
        pairs = zip(reversed(one.parent.parts), reversed(other.parent.parts), strict=False)
        return len(list(takewhile(lambda pair: folded(pair[0]) == folded(pair[1]), pairs)))

    if len(matches) > 1:
        nearness = {path: (shared_folders(path, typed), shared_folders(path, table)) for path in matches}
        best = max(nearness.values())
        matches = [path for path in matches if nearness[path] == best]
    if len(matches) > 1:
        raise DataError(
            f"{table}: this could mark {matches[0]} or {matches[1]}; keep it with only one of them"
        )
    return matches[0]
