"""From samples to events, by one rule, online. A recording is a stream that is fed quickly."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fewsound.annotations import Event
from fewsound.arrays import Floats
from fewsound.detection.matches import Hearing, Match, Scanner, Template
from fewsound.encoders.protocol import Encoder
from fewsound.errors import DataError
from fewsound.parallel import one_blas_thread
from fewsound.scoring.confidence import ODDS_PER_STRICTNESS, confidence

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Detector:
    encoder: Encoder
    templates: Sequence[Template]
    _first_at_rate: dict[int, str] = field(default_factory=dict, init=False, repr=False)

    def stricter(self, strictness: Mapping[str, float]) -> "Detector":
        def moved(template: Template) -> Template:
            rise = ODDS_PER_STRICTNESS * strictness.get(template.label, 0) / template.slope
            # Any lower, and silence would be an event.
            return replace(template, threshold=template.threshold + max(rise, -template.threshold / 2))

        return Detector(self.encoder, list(map(moved, self.templates)))

    def warn_if_too_low(self, name: str, rate: int) -> None:
        """Finding nothing in audio that cannot hold the sound would be a silent loss."""
        if self._first_at_rate.setdefault(rate, name) != name:  # a survey can hold thousands alike
            return
        if missed := sorted({template.label for template in self.templates if template.low_hz > rate / 2}):
            message = "%s, like any audio at %d Hz, holds nothing above %d Hz, where %s would be"
            log.warning(message, name, rate, rate / 2, ", ".join(missed))


class Matcher:
    """The scanners of some templates, fed as one."""

    def __init__(self, templates: Sequence[Template], hearing: Hearing) -> None:
        self._each = hearing.each
        self._scanners: list[Scanner] = [
            scanner
            for kind in dict.fromkeys(type(each) for each in templates)
            for scanner in kind.scanners([each for each in templates if type(each) is kind], hearing)
        ]

    @one_blas_thread()
    def feed(self, samples: Floats, is_last: bool) -> list[Match]:
        found = self._each(lambda scanner: scanner.feed(samples, is_last), self._scanners)
        return [match for own in found for match in own]

    @property
    def settled(self) -> dict[str, float]:
        return {label: time for scanner in self._scanners for label, time in scanner.settled.items()}


class Tracker:
    """A class's matches within its pause of each other are one event, as sure as the best of them."""

    def __init__(self, templates: Sequence[Template], hearing: Hearing, min_confidence: float) -> None:
        if not 0 <= min_confidence <= 1:
            raise DataError(f"the least confidence is from 0 to 1, not {min_confidence}")
        self._matcher, self._rate, self._least = Matcher(templates, hearing), hearing.rate, min_confidence
        self._pauses = {template.label: template.pause_s for template in templates}
        self._open: dict[str, Event] = {}
        self._samples = 0
        self.latest: list[Match] = []

    @property
    def active(self) -> list[Event]:
        return self._sure(list(self._open.values()))

    @property
    def settled(self) -> float:
        """No event still to come starts before this."""
        return min([*self._matcher.settled.values(), *(event.start for event in self._open.values())])

    def feed(self, samples: Floats, is_last: bool = False) -> list[Event]:
        """The events that have ended."""
        self._samples += len(samples)
        self.latest, ended = self._matcher.feed(samples, is_last), []
        for match in self.latest:
            template = match.template
            start, end, sure = round(match.start, 6), match.end, confidence(match.odds)
            if event := self._open.pop(template.label, None):
                if self._is_over(event, start):
                    ended.append(event)
                else:
                    start, end, sure = (
                        min(start, event.start),
                        max(end, event.end),
                        max(sure, event.confidence),
                    )
            end, top_hz = round(min(end, self._samples / self._rate), 6), self._rate / 2
            band = min(template.low_hz, top_hz), min(template.high_hz, top_hz)
            self._open[template.label] = Event(start, end, template.label, sure, *band)
        for label, time in self._matcher.settled.items():
            if label in self._open and (is_last or self._is_over(self._open[label], time)):
                ended.append(self._open.pop(label))
        return self._sure(ended)

    def _is_over(self, event: Event, next_start: float) -> bool:
        return next_start + 1e-6 >= event.end + self._pauses[event.label]

    def _sure(self, events: list[Event]) -> list[Event]:
        return sorted((event for event in events if event.confidence >= self._least), key=by_start)


def by_start(event: Event) -> tuple[float, str]:
    return event.start, event.label
