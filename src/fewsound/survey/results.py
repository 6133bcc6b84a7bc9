"""A folder with one file of results for each recording, which a later run completes."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from fewsound.annotations import to_audacity, to_csv, to_jsonl, to_raven
from fewsound.detection.scanning import Scanned
from fewsound.errors import DataError
from fewsound.storage import atomic_write

FORMAT_VERSION = 1
_SETTINGS_FILE = ".fewsound-detect.json"
_ENDINGS = {
    "csv": ".detections.csv",
    "jsonl": ".detections.jsonl",
    "raven": ".detections.selections.txt",
    "audacity": ".detections.txt",
}


class ResultsFolder:
    """Mirrors the recordings' folders. A result file exists only once it is whole, so it is its own record.

    `settings` are whatever changes the results; a folder that was filled with others is refused.
    """

    def __init__(
        self, folder: Path, inputs: Sequence[Path], form: str, settings: Mapping[str, object]
    ) -> None:
        self._folder, self._form = folder, form
        folders = [_absolute(path if path.is_dir() else path.parent) for path in inputs]
        self._root = Path(os.path.commonpath(folders))
        record = {"format_version": FORMAT_VERSION, "recordings": str(self._root), **settings}
        if (folder / _SETTINGS_FILE).exists():
            self._root = self._root_of_earlier_run(settings)
        else:
            with atomic_write(folder / _SETTINGS_FILE) as file:
                file.write(json.dumps(record, indent=1).encode())

    def is_done(self, recording: Path) -> bool:
        """A recording that has been written to since, such as one that was still being copied, is not."""
        try:
            written, now = self._result_of(recording).stat().st_mtime_ns, recording.stat()
        except OSError:
            return False
        return not written < now.st_mtime_ns <= time.time_ns()  # a recorder's clock can be years ahead

    def write(self, recording: Path, scanned: Scanned, high_hz: float) -> None:
        events, name = scanned.events, str(_absolute(recording))
        if self._form == "raven":
            text = to_raven(events, name, high_hz)
        elif self._form == "audacity":
            text = to_audacity(events)
        else:
            text = (to_csv if self._form == "csv" else to_jsonl)(events, name)
        with atomic_write(self._result_of(recording)) as file:
            file.write(text.encode(errors="backslashreplace"))

    def _result_of(self, recording: Path) -> Path:
        return self._folder / f"{_absolute(recording).relative_to(self._root)}{_ENDINGS[self._form]}"

    def _root_of_earlier_run(self, settings: Mapping[str, object]) -> Path:
        advice = "give -o another folder"
        try:
            record = json.loads((self._folder / _SETTINGS_FILE).read_bytes())
            root, is_newer = Path(record["recordings"]), record["format_version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise DataError(f"{self._folder / _SETTINGS_FILE}: damaged; {advice}") from error
        if is_newer:
            raise DataError(f"{self._folder}: written by a newer fewsound; upgrade it, or {advice}")
        if changed := [name for name, value in settings.items() if record.get(name) != value]:
            raise DataError(f"{self._folder}: holds results from another {changed[0]}; {advice}")
        if not self._root.is_relative_to(root):
            raise DataError(f"{self._folder}: holds the results for {root}, not {self._root}; {advice}")
        return root


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve would follow links out of the archive)
