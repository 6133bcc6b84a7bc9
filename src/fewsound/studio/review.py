"""The events of one recording, sought again whenever the examples change."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from operator import attrgetter

from fewsound.audio import Sound
from fewsound.detection import Event
from fewsound.errors import FewsoundError, TooLargeError
from fewsound.studio import limits
from fewsound.studio.recording import Decoded
from fewsound.studio.snapshot import Snapshot
from fewsound.studio.verdicts import Item, Verdicts, unanswered

_ACCEPTED_FROM = 0.5
_NEAR_MISSES_FROM = 0.2


class Search(threading.Thread):
    """Detection in the background. It takes over from the `previous` one, so two never run at once."""

    def __init__(self, snapshot: Snapshot, recording: Sound, previous: "Search | None" = None) -> None:
        super().__init__(name="fewsound-search", daemon=True)
        self.snapshot, self._recording, self._previous = snapshot, recording, previous
        self._found: list[Item] = []
        self._earlier: list[Item] = previous.events if previous else []
        self._searched_s = 0.0
        self.error: str | None = None
        self.is_cancelled = self.is_over = False

    @property
    def progress(self) -> float:
        """1 means that no more events will come."""
        return 1 if self.is_over else min(self._searched_s / self._recording.seconds, 0.99)

    @property
    def events(self) -> list[Item]:
        """In time order. Past this search's last event, those of the one before stand in."""
        earlier, found = self._earlier, self._found.copy()
        return found + [each for each in earlier if not found or each.start >= found[-1].end]

    def run(self) -> None:
        try:
            if self._previous:
                self._previous.join()
                self._previous = None
            self._advance(0)
            if self.snapshot.classifier.labels:
                self._search()
            self._earlier = []
        except CancelledError:
            self.error = "the search was stopped"
        except FewsoundError as error:
            self.error = str(error)
        except Exception:
            self.error = "the search failed; the server's terminal says why"
            raise
        finally:
            self.is_over = True

    def _search(self) -> None:
        ids = self.snapshot.ids()
        for event in self.snapshot.classifier.detect(
            self._recording, min_confidence=_NEAR_MISSES_FROM, on_progress=self._advance
        ):
            if len(self._found) == limits.REVIEWED_EVENTS:
                raise TooLargeError(
                    f"{self._recording.name}: the search stopped at the limit of "
                    f"{limits.REVIEWED_EVENTS:,} events; `fewsound detect` takes any number"
                )
            self._found.append(
                Item(
                    *(event.start, event.end, event.low_hz, event.high_hz),
                    class_id=ids[event.label],
                    status="found" if event.confidence >= _ACCEPTED_FROM else "near_miss",
                    confidence=event.confidence,
                )
            )

    def _advance(self, seconds: float) -> None:
        if self.is_cancelled:
            raise CancelledError
        self._searched_s = seconds


class Review:
    """`key` stands for the recording's content."""

    def __init__(self, key: str, upload: Decoded, snapshot: Snapshot) -> None:
        self.key, self.upload, self.recording = key, upload, upload.sound
        self._lock = threading.Lock()
        self.search = Search(snapshot, self.recording)
        self.search.start()

    def follow(self, snapshot: Snapshot) -> Search:
        """The search with the examples of `snapshot`, which is begun if need be. A rename needs none."""
        with self._lock:
            if _taught(self.search.snapshot) != _taught(snapshot):
                self.search.is_cancelled = True
                self.search = Search(snapshot, self.recording, self.search)
                self.search.start()
            return self.search

    def close(self) -> None:
        self.search.is_cancelled = True
        self.search.join()

    def verdicts(self, snapshot: Snapshot) -> Verdicts:
        return Verdicts(snapshot, self.key, self.recording)

    def items(self, snapshot: Snapshot) -> list[Item]:
        """The verdicts, and the events that await one, in time order."""
        verdicts, names = self.verdicts(snapshot).items(), snapshot.names()
        events = [event for event in self.search.events if event.class_id in names]
        return sorted([*unanswered(events, verdicts), *verdicts], key=attrgetter("start"))

    def events(self, snapshot: Snapshot, statuses: Sequence[str] = ("confirmed", "found")) -> list[Event]:
        names = snapshot.names()
        events = (
            Event(item.start, item.end, names[str(item.class_id)], item.confidence, item.low_hz, item.high_hz)
            for item in self.items(snapshot)
            if item.status in statuses
        )
        return list(map(self.upload.timed, events))


def _taught(snapshot: Snapshot) -> object:
    """What the events depend on, without the classes' names."""
    ids, strictness = snapshot.ids(), snapshot.classifier.strictness
    return snapshot.clip_classes(), {ids[label]: value for label, value in strictness.items()}
