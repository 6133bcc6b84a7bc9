"""The events of one recording, and a person's verdicts on them.

A verdict is an ordinary example, with a note of where it was cut from. So it is saved with the classifier,
follows the clip when that is moved or deleted, and is there again when the same recording is opened.
"""

import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Literal

from fewsound.audio import Sound
from fewsound.classifier import Classifier
from fewsound.detection import Event
from fewsound.errors import FewsoundError
from fewsound.studio.recording import with_surroundings

_ACCEPTED_FROM = 0.5
_NEAR_MISSES_FROM = 0.2
_SAME_EVENT_OVERLAP = 0.5
_ORIGINS = "reviewed"

Status = Literal["found", "near_miss", "confirmed", "rejected"]


@dataclass(frozen=True)
class Item:
    """An event, or a verdict. A rejected one has no label; `clip` is the example that a verdict became."""

    start: float
    end: float
    label: str | None
    confidence: float
    status: Status
    clip: str | None = None

    def covers(self, start: float, end: float) -> bool:
        shared_s = min(self.end, end) - max(self.start, start)
        return shared_s > _SAME_EVENT_OVERLAP * min(self.end - self.start, end - start)


class Search(threading.Thread):
    """Detection in the background, so that review can start on the first events."""

    def __init__(self, classifier: Classifier, recording: Sound) -> None:
        super().__init__(name="fewsound-search", daemon=True)
        self.classifier, self._recording = classifier, recording
        self.events: list[Event] = []
        self.progress = 0.0
        self.error: str | None = None
        self.is_cancelled = False

    def run(self) -> None:
        try:
            for event in self.classifier.detect(
                self._recording, min_confidence=_NEAR_MISSES_FROM, on_progress=self._advance
            ):
                self.events.append(event)
        except CancelledError:
            pass
        except FewsoundError as error:
            self.error = str(error)
        finally:
            self.progress = 1.0

    def _advance(self, seconds: float) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.progress = min(seconds / self._recording.seconds, 0.99)  # 1 means that every event is in


class Review:
    """`key` stands for the recording's content, and `expansion` is its file's time expansion."""

    def __init__(self, key: str, recording: Sound, classifier: Classifier, expansion: float = 1) -> None:
        self.key, self.recording, self.expansion = key, recording, expansion
        self.search = Search(classifier, recording)
        self.search.start()

    def search_again(self, classifier: Classifier) -> None:
        self.search.is_cancelled, self.search = True, Search(classifier, self.recording)
        self.search.start()

    def close(self) -> None:
        self.search.is_cancelled = True
        self.search.join()

    def items(self, classifier: Classifier) -> list[Item]:
        """What awaits a verdict, the least certain first, and then the verdicts."""
        verdicts = self._verdicts(classifier)
        waiting = [
            Item(
                e.start,
                e.end,
                e.label,
                e.confidence,
                "found" if e.confidence >= _ACCEPTED_FROM else "near_miss",
            )
            for e in sorted(self.search.events, key=lambda event: abs(event.confidence - _ACCEPTED_FROM))
            if not any(verdict.covers(e.start, e.end) for verdict in verdicts)
        ]
        return waiting + verdicts

    def events(self, classifier: Classifier, only_confirmed: bool = False) -> list[Event]:
        """In time order, with the verdicts applied."""
        wanted = ("confirmed",) if only_confirmed else ("confirmed", "found")
        items = sorted(self.items(classifier), key=lambda item: item.start)
        return [Event(i.start, i.end, str(i.label), i.confidence) for i in items if i.status in wanted]

    def judge(self, classifier: Classifier, start: float, end: float, label: str | None) -> None:
        """Make a stretch an example of `label`, or background if None, in place of any earlier verdict."""
        (example,) = classifier.add(label, with_surroundings(self.recording, start, end))
        classifier.remove_examples(
            [str(old.clip) for old in self._verdicts(classifier) if old.covers(start, end)]
        )
        origins = classifier.notes.setdefault(_ORIGINS, {}).setdefault(self.key, {})
        origins[example.id] = [start, min(end, self.recording.seconds)]

    def _verdicts(self, classifier: Classifier) -> list[Item]:
        origins = classifier.notes.get(_ORIGINS, {}).get(self.key, {})
        return [
            Item(span[0], span[1], e.label, 1.0, "rejected" if e.label is None else "confirmed", e.id)
            for e in classifier.examples
            if (span := origins.get(e.id))
        ]
