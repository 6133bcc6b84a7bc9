"""A survey's counts, and a few events of each class, in memory that does not grow with the events."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo
from pathlib import Path

from fewsound.annotations import Event
from fewsound.survey.found import Found

Hour = tuple[date, int]

_KEPT = 3  # of the surest events, and of the least sure


@dataclass(frozen=True)
class Highlight:
    event: Event
    path: Path
    name: Path


@dataclass
class ClassTally:
    """`by_hour` lacks the events whose time is unknown."""

    recordings: int = 0
    by_hour: Counter[Hour] = field(default_factory=Counter)
    by_folder: Counter[Path] = field(default_factory=Counter)
    _extremes: list[Highlight] = field(default_factory=list)

    @property
    def events(self) -> int:
        return self.by_folder.total()

    @property
    def surest(self) -> list[Highlight]:
        return self._extremes[: (len(self._extremes) + 1) // 2]

    @property
    def least_sure(self) -> list[Highlight]:
        return self._extremes[len(self.surest) :][::-1]

    def consider(self, highlights: Iterable[Highlight]) -> None:
        self._extremes = sorted(
            [*self._extremes, *highlights], key=lambda highlight: -highlight.event.confidence
        )
        del self._extremes[_KEPT:-_KEPT]


class Tally:
    """Hours are those of each recorder's own clock, or of `zone` for the recordings that state theirs.

    The seconds that were recorded tell an hour with no events from one in which nobody listened.
    """

    def __init__(self, labels: Iterable[str], zone: tzinfo | None = None) -> None:
        self.classes = defaultdict(ClassTally, {label: ClassTally() for label in labels})
        self.seconds_by_hour: dict[Hour, float] = defaultdict(float)
        self.seconds_by_folder: dict[Path, float] = defaultdict(float)
        self.clocks: Counter[str | None] = Counter()
        """The recordings by their zone's name: empty if they state none, and None if they have no start."""
        self._zone = zone

    @property
    def events(self) -> int:
        return sum(own.events for own in self.classes.values())

    def add(self, found: Found) -> None:
        self.seconds_by_folder[found.name.parent] += found.seconds
        self.clocks[str(self.shown(found.start).tzinfo or "") if found.start else None] += 1
        if time := found.start:
            end = time + timedelta(seconds=found.seconds)
            while time < end:
                shown = self.shown(time)
                past = timedelta(minutes=shown.minute, seconds=shown.second, microseconds=shown.microsecond)
                step = min(timedelta(hours=1) - past, end - time)
                self.seconds_by_hour[self._hour(time)] += step.total_seconds()
                time += step
        by_label = defaultdict(list)
        for event in found.events:
            by_label[event.label].append(event)
        for label, events in by_label.items():
            own = self.classes[label]
            own.recordings += 1
            own.by_folder[found.name.parent] += len(events)
            own.by_hour.update(self._hour(event.time) for event in events if event.time)
            own.consider(Highlight(event, found.path, found.name) for event in events)

    def rates_by_hour_of_day(self, own: ClassTally) -> list[float | None]:
        """Events for each hour recorded, over all days. None for a time of day that never was."""
        events, seconds = [0] * 24, [0.0] * 24
        for (day, hour), recorded in self.seconds_by_hour.items():
            events[hour] += own.by_hour[day, hour]
            seconds[hour] += recorded
        return [3600 * count / total if total else None for count, total in zip(events, seconds, strict=True)]

    def shown(self, time: datetime) -> datetime:
        return time.astimezone(self._zone) if self._zone and time.tzinfo else time

    def _hour(self, time: datetime) -> Hour:
        time = self.shown(time)
        return time.date(), time.hour
