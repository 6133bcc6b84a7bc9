"""The audio of live events, in a folder that stays under a size."""

import json
import logging
import math
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Self

from fewsound.annotations import Event
from fewsound.audio import Sound
from fewsound.audio.event_clips import MAX_EVENT_S, clip_span, write_clip
from fewsound.errors import FewsoundError
from fewsound.service.occurrences import REPLAYED_S, Notice, RingBuffer
from fewsound.storage import atomic_write, locked

KEPT_S = MAX_EVENT_S + REPLAYED_S  # of audio: the longest clip, and time for its event to be told
_LIST_NAME = ".listened.jsonl"

log = logging.getLogger(__name__)


class LiveClips:
    """Use it in a `with` block. Past `max_bytes`, the oldest clips go.

    It lists what it wrote, and counts and deletes nothing else: the folder may hold the user's own examples.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._list, self._max_bytes = folder, folder / _LIST_NAME, max_bytes
        self._waiting: dict[tuple[str, datetime | None], Event] = {}
        self._clips: deque[tuple[str, int]] = deque()  # a name and a size, oldest first
        self._lines = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self._list, wait_s=0))
            except BlockingIOError:
                raise FewsoundError(f"{self._folder}: another listener keeps its clips there") from None
            for line in self._list.read_bytes().splitlines() if self._list.exists() else ():
                with suppress(ValueError, TypeError):  # as for a line that a power cut left unfinished
                    name, size = json.loads(line)
                    if (self._folder / name).resolve().parent.parent == self._folder.resolve():
                        self._clips.append((name, int(size)))
            self._rewrite_list()
            self._lock = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    def keep(self, notices: list[Notice], heard: RingBuffer, is_last: bool) -> None:
        """Write each clip once the audio after it has come."""
        for notice in notices:
            event, key = notice.event, (notice.event.label, notice.event.time)
            if notice.state == "started":
                self._waiting[key] = replace(event, end=math.inf)
            elif key in self._waiting:
                self._waiting[key] = event
        for key, event in list(self._waiting.items()):
            start, end = clip_span(event)
            if is_last or end <= heard.seconds:
                del self._waiting[key]
                try:
                    self._write(event, Sound(heard.between(start, end), heard.rate))
                except OSError as error:  # a full disk must not stop the alerts
                    log.warning("%s: cannot keep a clip of %s: %s", self._folder, event.label, error.strerror)

    def _write(self, event: Event, sound: Sound) -> None:
        path = write_clip(self._folder, event, sound)
        self._clips.append(clip := (path.relative_to(self._folder).as_posix(), path.stat().st_size))
        with self._list.open("a", encoding="ascii") as file:
            file.write(json.dumps(clip) + "\n")
        self._lines += 1
        excess = sum(size for _, size in self._clips) - self._max_bytes
        while excess > 0:
            oldest = self._clips.popleft()
            excess -= oldest[1]
            if self._is_there(oldest):
                (self._folder / oldest[0]).unlink()
        if self._lines > 2 * len(self._clips):
            self._rewrite_list()

    def _is_there(self, clip: tuple[str, int]) -> bool:
        """A clip that the user has cut or changed is the user's."""
        path = self._folder / clip[0]
        return path.is_file() and path.stat().st_size == clip[1]

    def _rewrite_list(self) -> None:
        self._clips = deque(filter(self._is_there, self._clips))
        with atomic_write(self._list) as file:
            file.write("".join(json.dumps(clip) + "\n" for clip in self._clips).encode())
        self._lines = len(self._clips)
