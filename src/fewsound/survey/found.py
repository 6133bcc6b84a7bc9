"""What a survey knows of one recording, and the rule that one recording's fault stops no other."""

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from fewsound.annotations import Event, read_marks
from fewsound.audio import AudioStream
from fewsound.audio.clock import time_at
from fewsound.detection import Scanned
from fewsound.errors import FewsoundError

OnError = Callable[[FewsoundError], None]


@dataclass(frozen=True)
class Found:
    """`name` is the recording's path within the archive."""

    path: Path
    name: Path
    seconds: float
    start: datetime | None
    events: Sequence[Event]

    def record(self) -> dict[str, Any]:
        """As JSON values, for `from_record`."""
        rows = [[e.start, e.end, e.label, e.confidence, e.low_hz, e.high_hz] for e in self.events]
        return {"seconds": self.seconds, "start": self.start and self.start.isoformat(), "events": rows}

    @classmethod
    def from_scan(cls, scanned: Scanned, root: Path) -> Self:
        path = absolute(Path(scanned.name))
        return cls(path, path.relative_to(root), scanned.seconds, scanned.start, scanned.events)

    @classmethod
    def from_record(cls, path: Path, name: Path, record: dict[str, Any]) -> Self:
        start = record["start"] and datetime.fromisoformat(record["start"])
        events = [replace(Event(*row), time=time_at(start, row[0])) for row in record["events"]]
        return cls(path, name, record["seconds"], start, events)

    @classmethod
    def from_result(cls, path: Path, name: Path, result: Path, detected: Sequence[Event]) -> Self:
        """For a result that was edited. Audacity's has no confidences, so the `detected` supply them."""
        with AudioStream(path) as stream:
            seconds, start, expansion = stream.seconds or 0, stream.start, stream.expansion
        confidences = {(round(event.start, 3), event.label): event.confidence for event in detected}
        events = []
        for mark in sorted(read_marks(result), key=lambda mark: mark.start):
            if mark.label and not mark.is_unsure:
                mark = mark.in_real_time(expansion)
                sure = confidences.get((round(mark.start, 3), mark.label), 1.0)
                sure = sure if mark.confidence is None else mark.confidence
                band, time = (mark.low_hz, mark.high_hz), time_at(start, mark.start)
                events.append(Event(mark.start, mark.end, mark.label, sure, *band, time))
        return cls(path, name, seconds, start, events)


@contextmanager
def failing_alone(recording: Path, on_error: OnError) -> Iterator[None]:
    """A name that is too long or a closed folder fails one recording. A full disk would fail them all."""
    try:
        yield
    except FewsoundError as error:
        on_error(error)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise
        on_error(FewsoundError(f"{error.filename or recording}: {error.strerror}"))


def archive_root(inputs: Sequence[Path]) -> Path:
    """The deepest folder that holds them all."""
    folders = [absolute(path if os.path.isdir(path) else path.parent) for path in inputs]  # noqa: PTH112
    return Path(os.path.commonpath(folders))


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve would follow links out of the archive)
