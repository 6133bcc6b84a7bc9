"""A folder that runs fill a file at a time, and that later runs complete without undoing a user's edits."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from fewsound.errors import DataError
from fewsound.storage.writing import atomic_write, hidden_beside, locked

log = logging.getLogger(__name__)


class ResumableFolder:
    """A file exists only once it is whole. Several processes may fill one folder at once.

    Beside each file, a hidden receipt has the digest of what was written and what that was made from. A
    file that matches no receipt is the user's.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def read_record(self, name: str) -> dict[str, Any]:
        """A JSON object, which is empty if the file is missing."""
        try:
            return dict(json.loads((self.path / name).read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError) as error:
            raise DataError(f"{self.path / name}: damaged; delete it, or use another folder") from error

    @contextmanager
    def editing_record(self, name: str) -> Iterator[dict[str, Any]]:
        """Yield a record, such as the settings that the results share, and save any change to it."""
        with locked(self.path / name):
            before = self.read_record(name)
            yield (record := dict(before))
            if record != before:
                with atomic_write(self.path / name) as file:
                    file.write(json.dumps(record, indent=1).encode())

    def require_same(self, recorded: Mapping[str, object], settings: Mapping[str, object]) -> None:
        """Refuse `settings` that contradict those `recorded` for the folder, so that results never mix."""
        for key, value in settings.items():
            if (known := recorded.get(key, value)) != value:
                name = key.replace("_", " ")
                raise DataError(
                    f"{self.path} holds results with {name} {known}, not {value}; "
                    f"for another {name}, choose another folder"
                )

    @contextmanager
    def claim(self, job: str) -> Iterator[bool]:
        """Yield whether no other process is at this job. The claim of a killed process ends with it."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.path / f"{job}.claim", wait_s=0))
                is_mine = True
            except BlockingIOError:
                is_mine = False
            yield is_mine

    def is_edited(self, name: str) -> bool:
        """Whether something is there that no run is known to have written."""
        return os.path.lexists(self.path / name) and digest_of(self.path / name) not in self._receipts(name)

    def source(self, name: str) -> Any:
        """What the file was made from, before any edits. None if it has no receipt."""
        receipts = self._receipts(name)
        return receipts.get(digest_of(self.path / name), next(iter(receipts.values()), None))

    def set_source(self, name: str, source: Any) -> None:
        with self.editing_record(self._receipt(name)) as receipts:
            receipts.update(dict.fromkeys(receipts, source))

    def write(self, name: str, content: bytes, source: Any = "") -> bool:
        """Returns False, and writes nothing, if the file there is the user's."""
        path, digest = self.path / name, hashlib.sha256(content).hexdigest()
        with locked(path):
            if (present := digest_of(path)) != digest and self.is_edited(name):
                return False
            # The receipt goes first and covers both contents, so that no kill makes either look edited.
            with self.editing_record(self._receipt(name)) as receipts:
                kept = {present: receipts[present]} if present in receipts and present != digest else {}
                receipts.clear()
                receipts.update({digest: source} | kept)
            if present != digest:
                with atomic_write(path) as file:
                    file.write(content)
        return True

    def write_or_add(self, name: str, content: bytes) -> Path:
        """Write the file, or `NAME.new.SUFFIX` beside one that is the user's. Returns where it went."""
        path = Path(name)
        while not self.write(str(path), content):
            path = path.with_stem(f"{path.stem}.new")
        if path != Path(name):
            log.warning("%s may hold your edits, so the new one is %s", self.path / name, path.name)
        return self.path / path

    def _receipt(self, name: str) -> str:
        return str(hidden_beside(Path(name), "json"))

    def _receipts(self, name: str) -> dict[str, Any]:
        """The newest first."""
        return self.read_record(self._receipt(name))


def digest_of(path: Path) -> str:
    """Empty for anything but a regular file: reading a pipe could wait for ever."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
