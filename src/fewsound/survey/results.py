"""A folder with a file of results for each recording, which a later run completes, and their summary."""

import logging
import mmap
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from fewsound.annotations.events import ALL_EVENTS, RESULT_INFIX, SURVEY_SETTINGS, EventWriter
from fewsound.data.names import listed
from fewsound.detection import Scanned
from fewsound.errors import DataError, FewsoundError
from fewsound.progress import counted, progress
from fewsound.storage import ResumableFolder, digest_of
from fewsound.survey.clips import SurveyClips
from fewsound.survey.found import Found, OnError, absolute, failing_alone
from fewsound.survey.tally import Tally

FORMAT_VERSION = 1
_TABLE, _PAGE = f"{ALL_EVENTS}.csv", "survey.html"
_MIXED = "mixed"
_SUFFIXES = {"csv": "csv", "jsonl": "jsonl", "raven": "selections.txt", "audacity": "txt"}

log = logging.getLogger(__name__)


class SurveyFolder:
    """Mirrors the recordings' folders. A result is done while its recording's content stays the same.

    `settings` are whatever changes the results; a folder that was filled with others is refused.
    """

    def __init__(
        self, folder: Path, root: Path, form: str, channel: int | None, settings: Mapping[str, object]
    ) -> None:
        self._folder, self._form, self._channel = ResumableFolder(folder), form, channel
        self._ending = RESULT_INFIX + _SUFFIXES[form]
        settings = {**settings, "--channel": channel or _MIXED}
        if not (record := self._folder.read_record(SURVEY_SETTINGS)):
            with self._folder.editing_record(SURVEY_SETTINGS) as record:
                if not record:
                    record.update(settings, format_version=FORMAT_VERSION, recordings=str(root))
        self._root = self._recorded_root(record, root)
        self._folder.require_same({"--channel": _MIXED} | record, settings)

    def complete(
        self, recordings: Sequence[Path], scan: Callable[[list[Path]], Iterable[Scanned]], on_error: OnError
    ) -> None:
        """Scan the recordings that are not done."""
        left, done = {}, 0
        for recording in recordings:
            with failing_alone(recording, on_error):
                if self._is_done(recording, stamp := _stamp(recording)):
                    done += 1
                else:
                    left[recording] = stamp
        if done:
            log.info("Already done: %s.", counted(done, "recording"))
        events = written = 0
        for scanned in scan(list(left)):
            with failing_alone(recording := Path(scanned.name), on_error):
                self._write(recording, scanned, left[recording])
                events, written = events + len(scanned.events), written + 1
        if written:
            log.info("Found %s in %s.", counted(events, "event"), counted(written, "recording"))

    def sum_up(self, tally: Tally, clips: SurveyClips | None) -> Path:
        """Count and cut what any run has found, with the user's edits. Returns the table of it all."""
        writer = EventWriter("csv")
        with tempfile.TemporaryFile(dir=self._folder.path) as rows:  # a season of bats has millions
            rows.write(_encoded(writer.header))
            for found in progress(self._everything(), None, "summing up"):
                rows.write(_encoded(writer.rows(found.events, str(found.path))))
                tally.add(found)
                if clips:
                    clips.cut(found)
            rows.flush()
            with mmap.mmap(rows.fileno(), 0, access=mmap.ACCESS_READ) as table:
                return self._folder.write_or_add(_TABLE, cast(bytes, table))

    def write_page(self, html: str) -> Path:
        return self._folder.write_or_add(_PAGE, _encoded(html))

    def _is_done(self, recording: Path, stamp: list[int]) -> bool:
        name = self._name_of(recording)
        if not stamp or not (result := self._folder.path / name).exists():
            return False
        if (source := self._folder.source(name)) is None:
            if stamp[-1] > result.stat().st_mtime_ns:
                log.warning("%s may be out of date, or hold your edits; delete it to have it redone", result)
            return True
        if self._is_unchanged(recording, source):
            return True
        if self._folder.is_edited(name):
            raise _edited(result)
        return False

    def _write(self, recording: Path, scanned: Scanned, stamp: list[int]) -> None:
        """`stamp` is from before the scan, so that a recording that grew meanwhile is done again."""
        writer, path = EventWriter(self._form, self._channel), str(absolute(recording))
        rows = writer.rows(scanned.events, path, scanned.rate / 2, expansion=scanned.expansion)
        name, digest = self._name_of(recording), digest_of(recording)
        source = {
            "stamp": stamp,
            "digest": digest if _stamp(recording) == stamp else None,
            "found": Found.from_scan(scanned, self._root).record(),  # more than some formats hold
        }
        if not self._folder.write(name, _encoded(writer.header + rows), source):
            raise _edited(self._folder.path / name)

    def _everything(self) -> Iterator[Found]:
        """In the order of the recordings' paths."""
        gone = []
        for recording in self._recordings_with_results():
            with failing_alone(recording, _left_out):
                if found := self._found(recording):
                    yield found
                else:
                    gone.append(recording)
        if gone:
            log.warning("left out of the summary, as the recording is gone or has changed: %s", listed(gone))

    def _recordings_with_results(self) -> Iterator[Path]:
        ending = self._ending
        for parent, folders, files in os.walk(self._folder.path):
            folders.sort()
            for name in sorted(file.removesuffix(ending) for file in files if file.endswith(ending)):
                yield self._root / Path(parent, name).relative_to(self._folder.path)

    def _found(self, recording: Path) -> Found | None:
        name, within = self._name_of(recording), recording.relative_to(self._root)
        source = self._folder.source(name) or {}
        if not recording.is_file() or (source and not self._is_unchanged(recording, source)):
            return None
        detected = Found.from_record(recording, within, source["found"]) if "found" in source else None
        if detected and not self._folder.is_edited(name):
            return detected
        return Found.from_result(
            recording, within, self._folder.path / name, detected.events if detected else ()
        )

    def _is_unchanged(self, recording: Path, source: dict[str, Any]) -> bool:
        if source["stamp"] != (stamp := _stamp(recording)):
            if source["digest"] != digest_of(recording):
                return False
            with suppress(OSError):  # it only spares the next run a reading
                self._folder.set_source(self._name_of(recording), source | {"stamp": stamp})
        return True

    def _name_of(self, recording: Path) -> str:
        return f"{absolute(recording).relative_to(self._root)}{self._ending}"

    def _recorded_root(self, record: Mapping[str, Any], root: Path) -> Path:
        folder, advice = self._folder.path, "give -o another folder"
        try:
            recorded, is_newer = Path(record["recordings"]), record["format_version"] > FORMAT_VERSION
        except (KeyError, TypeError) as error:
            raise DataError(f"{folder / SURVEY_SETTINGS}: damaged; {advice}") from error
        if is_newer:
            raise DataError(f"{folder}: written by a newer fewsound; upgrade it, or {advice}")
        if not root.is_relative_to(recorded):
            raise DataError(f"{folder}: holds the results for {recorded}, not {root}; {advice}")
        return recorded


def _encoded(text: str) -> bytes:
    """A file's name need not be UTF-8."""
    return text.encode(errors="backslashreplace")


def _stamp(recording: Path) -> list[int]:
    """While it stays, so does the content: unlike the time of writing, the time of change cannot be set."""
    try:
        status = recording.stat()
    except OSError:
        return []
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _edited(result: Path) -> DataError:
    return DataError(f"{result}: its recording has changed, but you edited it; move it away and run again")


def _left_out(error: FewsoundError) -> None:
    log.warning("left out of the summary: %s", error)
