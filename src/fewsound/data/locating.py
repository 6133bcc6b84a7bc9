"""Find the file that a row names, as Windows or macOS would have: slashes, case and accents do not matter."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from fewsound.tables import Row

_ENDING = re.compile(r"(\.[^.]*|[ _-](labels?|annotations?|selections?|marks))$")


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
