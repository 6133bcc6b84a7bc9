"""A source in, and a record out for each sound that starts or ends, for as long as the source lasts."""

import logging
import platform
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewsound.audio.address import Address
from fewsound.errors import FewsoundError
from fewsound.service.clips import KEPT_S, LiveClips
from fewsound.service.occurrences import Notice, Occurrences
from fewsound.service.sources import Block, Break, Feed, read_ahead
from fewsound.service.watched import Watched
from fewsound.storage import PathLike

if TYPE_CHECKING:
    from fewsound.service.mqtt import Publisher

Record = dict[str, Any]

log = logging.getLogger(__name__)


@contextmanager
def listening(
    feed: Feed,
    stop: threading.Event,
    model: PathLike,
    encoder: str | None,
    min_confidence: float,
    *,
    clips: Path | None,
    clips_bytes: int,
    broker: Address | None,
    name: str | None,
) -> Iterator[Iterator[Record]]:
    """Yield the records of `feed`, until it ends or `stop` is set. They also go to the `broker`."""
    with ExitStack() as stack:
        watched, publisher = stack.enter_context(Watched(model, encoder)), None
        folder = stack.enter_context(LiveClips(clips, clips_bytes)) if clips else None
        if broker:
            from fewsound.service.mqtt import Publisher

            name = name or f"{platform.node().partition('.')[0]} {Path(model).stem}"
            publisher = stack.enter_context(Publisher(broker, name, watched.classifier.labels))
        items = stack.enter_context(closing(read_ahead(feed, stop)))
        yield _Listener(watched, min_confidence, folder, publisher).records(items)


@dataclass
class _Stretch:
    """The audio between two breaks."""

    occurrences: Occurrences
    arrived: float
    times: dict[str, datetime] = field(default_factory=dict)

    def timed(self, notice: Notice) -> Notice:
        """Counted back from the latest block: over weeks, a sound card's clock drifts by minutes."""
        event = notice.event
        if notice.state == "started":
            began = self.arrived - (self.occurrences.heard.seconds - event.start)
            self.times[event.label] = datetime.fromtimestamp(began).astimezone()
        return replace(notice, event=replace(event, time=self.times[event.label]))


class _Listener:
    def __init__(
        self, watched: Watched, min_confidence: float, clips: LiveClips | None, publisher: "Publisher | None"
    ) -> None:
        self._watched, self._min_confidence = watched, min_confidence
        self._clips, self._publisher = clips, publisher
        self._stretch: _Stretch | None = None
        self._earlier_s, self._trouble = 0.0, ""

    def records(self, items: Iterable[Block | Break | None]) -> Iterator[Record]:
        """An event's fields and its `state`. `start` and `end` count the seconds heard, without the gaps."""
        classifier = None
        try:
            for item in items:
                classifier, before = self._watched.classifier, classifier
                if self._publisher and classifier is not before:
                    self._publisher.set_classes(classifier.labels)
                if isinstance(item, Block):
                    stretch = self._stretch or self._begin(item)
                    stretch.arrived = item.arrived
                    yield from self._told(stretch, stretch.occurrences.feed(item.samples, classifier))
                elif item:
                    if item.reason != self._trouble:
                        log.warning("%s", item.reason)
                    self._trouble = item.reason
                    yield from self._finish()
        except FewsoundError:
            yield from self._finish()
            raise
        yield from self._finish()

    def _begin(self, first: Block) -> _Stretch:
        source, classifier = first.source, self._watched.classifier
        occurrences = Occurrences(classifier, source.rate, self._min_confidence, KEPT_S if self._clips else 0)
        if self._earlier_s:
            log.info("Listening to %s again.", source.name)
        else:
            log.info("Listening to %s for %s. Ctrl-C stops.", source.name, ", ".join(classifier.labels))
        if self._publisher:
            self._publisher.set_hearing(True)
        self._stretch, self._trouble = _Stretch(occurrences, first.arrived), ""
        return self._stretch

    def _finish(self) -> Iterator[Record]:
        if stretch := self._stretch:
            yield from self._told(stretch, stretch.occurrences.flush(), is_last=True)
            self._stretch, self._earlier_s = None, self._earlier_s + stretch.occurrences.heard.seconds
            if self._publisher:
                self._publisher.set_hearing(False)

    def _told(self, stretch: _Stretch, notices: list[Notice], is_last: bool = False) -> Iterator[Record]:
        notices = [stretch.timed(notice) for notice in notices]
        for notice in notices:
            start, end = (round(self._earlier_s + time, 6) for time in (notice.event.start, notice.event.end))
            record = vars(notice.event) | {"start": start, "end": end, "state": notice.state}
            if self._publisher:
                self._publisher.publish(record)
            yield record
        if self._clips:
            self._clips.keep(notices, stretch.occurrences.heard, is_last)
