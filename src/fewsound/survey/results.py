"""A folder with one file of results for each recording, which a later run completes."""

import errno
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fewsound.annotations import to_audacity, to_csv, to_jsonl, to_raven
from fewsound.detection.scanning import Scanned
from fewsound.errors import DataError, FewsoundError
from fewsound.storage import ResumableFolder, digest_of

FORMAT_VERSION = 1
_SETTINGS_FILE = ".fewsound-detect.json"
_ENDINGS = {
    "csv": ".detections.csv",
    "jsonl": ".detections.jsonl",
    "raven": ".detections.selections.txt",
    "audacity": ".detections.txt",
}

log = logging.getLogger(__name__)


class ResultsFolder:
    """Mirrors the recordings' folders. A result is done while its recording's content stays the same.

    `settings` are whatever changes the results; a folder that was filled with others is refused.
    `is_done` and `write` raise a `FewsoundError` for a fault that concerns only that recording.
    """

    def __init__(
        self, folder: Path, inputs: Sequence[Path], form: str, settings: Mapping[str, object]
    ) -> None:
        self._folder, self._form = ResumableFolder(folder), form
        self._stamps: dict[Path, list[int]] = {}
        folders = [_absolute(path if os.path.isdir(path) else path.parent) for path in inputs]  # noqa: PTH112
        root = Path(os.path.commonpath(folders))
        if not (record := self._folder.read_record(_SETTINGS_FILE)):
            with self._folder.editing_record(_SETTINGS_FILE) as record:
                if not record:
                    record.update(settings, format_version=FORMAT_VERSION, recordings=str(root))
        self._root = self._recorded_root(record, settings, root)

    def is_done(self, recording: Path) -> bool:
        """Ask before scanning, so that `write` can tell whether the recording changed meanwhile."""
        stamp = self._stamps[recording] = _stamp(recording)
        name = self._name_of(recording)
        with _alone(recording):
            if not stamp or not (result := self._folder.path / name).exists():
                return False
            if (source := self._folder.source(name)) is None:
                if stamp[-1] > result.stat().st_mtime_ns:
                    log.warning(
                        "%s may be out of date, or hold your edits; delete it to have it redone", result
                    )
                return True
            if source["stamp"] == stamp:
                return True
            if source["digest"] == digest_of(recording):
                with suppress(OSError):  # it only spares the next run a reading
                    self._folder.set_source(name, source | {"stamp": stamp})
                return True
            if self._folder.is_edited(name):
                raise _edited(result)
        return False

    def write(self, recording: Path, scanned: Scanned) -> None:
        events, path = scanned.events, str(_absolute(recording))
        if self._form == "raven":
            text = to_raven(events, path, scanned.rate / 2, scanned.expansion)
        elif self._form == "audacity":
            text = to_audacity(events, scanned.expansion)
        else:
            text = (to_csv if self._form == "csv" else to_jsonl)(events, path)
        name, stamp = self._name_of(recording), self._stamps.pop(recording)
        with _alone(recording):
            digest = digest_of(recording)
            source = {"stamp": stamp, "digest": digest if _stamp(recording) == stamp else None}
            if not self._folder.write(name, text.encode(errors="backslashreplace"), source):
                raise _edited(self._folder.path / name)

    def _name_of(self, recording: Path) -> str:
        return f"{_absolute(recording).relative_to(self._root)}{_ENDINGS[self._form]}"

    def _recorded_root(self, record: Mapping[str, Any], settings: Mapping[str, object], root: Path) -> Path:
        folder, advice = self._folder.path, "give -o another folder"
        try:
            recorded, is_newer = Path(record["recordings"]), record["format_version"] > FORMAT_VERSION
        except (KeyError, TypeError) as error:
            raise DataError(f"{folder / _SETTINGS_FILE}: damaged; {advice}") from error
        if is_newer:
            raise DataError(f"{folder}: written by a newer fewsound; upgrade it, or {advice}")
        if changed := [name for name, value in settings.items() if record.get(name) != value]:
            raise DataError(f"{folder}: holds results from another {changed[0]}; {advice}")
        if not root.is_relative_to(recorded):
            raise DataError(f"{folder}: holds the results for {recorded}, not {root}; {advice}")
        return recorded


def _stamp(recording: Path) -> list[int]:
    """While it stays, so does the content: unlike the time of writing, the time of change cannot be set."""
    try:
        status = recording.stat()
    except OSError:
        return []
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _edited(result: Path) -> DataError:
    return DataError(f"{result}: its recording has changed, but you edited it; move it away and run again")


@contextmanager
def _alone(recording: Path) -> Iterator[None]:
    """A name that is too long or a closed folder fails one recording. A full disk would fail them all."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise
        raise FewsoundError(f"{error.filename or recording}: {error.strerror}") from error


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve would follow links out of the archive)
