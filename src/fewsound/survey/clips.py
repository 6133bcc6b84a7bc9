"""A folder of the events' audio, which people then weed."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fewsound.annotations import Event
from fewsound.audio import on_channel
from fewsound.audio.event_clips import clip_span, write_clip
from fewsound.audio.recording import Recording
from fewsound.detection import Scanned
from fewsound.errors import DataError
from fewsound.storage import ResumableFolder, cache_key
from fewsound.survey.found import Found, OnError, archive_root, failing_alone

_LISTS_FOLDER = ".fewsound-clips"


class SurveyClips:
    """Each event is cut once, so that a later run does not bring back deleted clips.

    `written` counts this run's clips, and `earlier` the events that had been cut before.
    """

    def __init__(self, path: Path, inputs: Sequence[Path], channel: int | None, on_error: OnError) -> None:
        real = Path(os.path.realpath(path))
        if around := next((each for each in inputs if real.is_relative_to(os.path.realpath(each))), None):
            raise DataError(f"the clips in {path} would count as recordings; keep them outside {around}")
        if os.path.lexists(path) and not path.is_dir():
            raise DataError(f"{path}: --clips takes a folder")
        self.path, self.written, self.earlier = path, 0, 0
        self._root, self._channel, self._on_error = archive_root(inputs), channel, on_error
        self._lists = ResumableFolder(path / _LISTS_FOLDER)

    def cutting(self, scans: Iterable[Scanned]) -> Iterator[Scanned]:
        """Pass `scans` through, writing the clips of each."""
        for scanned in scans:
            self.cut(Found.from_scan(scanned, self._root))
            yield scanned

    def cut(self, found: Found) -> None:
        with failing_alone(found.path, self._on_error):
            list_name = cache_key(str(found.path), self._channel or 0)
            done = self._lists.read_record(list_name)
            events = [event for event in found.events if _key(event) not in done]
            self.earlier += len(found.events) - len(events)
            if events:
                written = dict(self._write(found, events))
                with self._lists.editing_record(list_name) as done:
                    done.update(written)

    def _write(self, found: Found, events: Sequence[Event]) -> Iterator[tuple[str, str]]:
        """Yields each event's key, and its clip's name."""
        if not found.path.is_file():
            raise DataError(f"{found.path}: clips need a file, since a pipe cannot be read again")
        prefix = f"ch{self._channel}_" if self._channel else ""
        source = prefix + "_".join(found.name.with_suffix("").parts)
        recording = Recording(on_channel(found.path, self._channel))
        for index, sound in recording.each_excerpt([clip_span(event) for event in events]):
            if len(sound.samples):  # a row that was added by hand can lie past the end
                yield _key(events[index]), write_clip(self.path, events[index], sound, source).name
                self.written += 1


def _key(event: Event) -> str:
    return f"{event.start:.6f} to {event.end:.6f}: {event.label}"
