"""Which recording a mark is in, also when its label file came from another computer."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from fewsound.annotations import Mark
from fewsound.audio.finding import AUDIO_SUFFIXES
from fewsound.data.locating import Locator, folded, stems
from fewsound.errors import DataError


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
