"""Detected events against marked ones: precision, recall, F1 and false alarms an hour."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import accumulate

from fewsound.annotations import Event, Mark
from fewsound.data.labelled import Annotated
from fewsound.data.names import class_key
from fewsound.errors import DataError

DCASE_SHOTS, DCASE_IOU = 5, 0.3

Detected = tuple[Sequence[Event | Mark], float]
"""A recording's detections, and its length in seconds."""


@dataclass(frozen=True)
class EventScore:
    """Counts over `seconds` of audio. Scores add up. A ratio with nothing to count is None."""

    hits: int = 0
    false_alarms: int = 0
    misses: int = 0
    seconds: float = 0.0

    def __add__(self, other: "EventScore") -> "EventScore":
        return EventScore(
            *(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True))
        )

    @property
    def precision(self) -> float | None:
        return _ratio(self.hits, self.hits + self.false_alarms)

    @property
    def recall(self) -> float | None:
        return _ratio(self.hits, self.hits + self.misses)

    @property
    def f1(self) -> float | None:
        return _ratio(2 * self.hits, 2 * self.hits + self.false_alarms + self.misses)

    @property
    def false_alarms_an_hour(self) -> float | None:
        return _ratio(3600 * self.false_alarms, self.seconds)


def score_events(
    events: Sequence[Event | Mark], marks: Sequence[Mark], seconds: float, min_iou: float = 0
) -> EventScore:
    """For one class in one recording. As many events as can be are paired, one to one, with marks.

    A pair overlaps by more than `min_iou` of its union, or the event covers a mark that is a point.
    A leftover event that pairs with an unsure mark is ignored.
    """
    sure, unsure = ([mark for mark in marks if mark.is_unsure == doubt] for doubt in (False, True))
    paired = _largest_matching(_partners(events, sure, min_iou))
    leftover = [event for at, event in enumerate(events) if at not in paired]
    ignored = len(_largest_matching(_partners(leftover, unsure, min_iou)))
    return EventScore(len(paired), len(leftover) - ignored, len(sure) - len(paired), seconds)


def scores_by_class(
    recordings: Sequence[Annotated], found: Iterable[Detected], labels: Sequence[str], min_iou: float
) -> dict[str, EventScore]:
    """`labels` are the detector's classes. Unlabelled marks suit a single class, and unsure ones any."""
    names = {class_key(label): label for label in labels}
    marks = [mark for recording in recordings for mark in recording.marks if not mark.is_unsure]
    if len(names) > 1 and (bare := next((mark for mark in marks if not mark.label), None)):
        raise bare.row.error(f"this mark has no label, so it could be any of {', '.join(labels)}")
    names = {class_key(mark.label): mark.label for mark in marks if mark.label} | names or {"event": "event"}
    only = class_key(labels[0]) if labels else next(iter(names))
    scores: dict[str, EventScore] = defaultdict(EventScore)
    for recording, (events, seconds) in zip(recordings, found, strict=True):
        if len(names) > 1 and any(not event.label for event in events):
            raise DataError(
                f"some detections have no label, so they could be any of {', '.join(names.values())}"
            )
        events_of, marks_of = defaultdict(list), defaultdict(list)
        for event in events:
            events_of[class_key(event.label) or only].append(event)
        for mark in recording.marks:
            marks_of[class_key(mark.label) or ("" if mark.is_unsure else only)].append(mark)
        for key, name in sorted(names.items()):
            scores[name] += score_events(events_of[key], marks_of[key] + marks_of[""], seconds, min_iou)
    return dict(scores)


def dcase_examples(marks: Sequence[Mark]) -> list[Mark]:
    """The first five POS of a recording."""
    sure = sorted((mark for mark in marks if not mark.is_unsure), key=lambda mark: mark.start)
    if len(sure) < DCASE_SHOTS:
        where = f"{marks[0].row.path}: " if marks else ""
        raise DataError(
            f"{where}the DCASE protocol needs {DCASE_SHOTS} POS marks in a recording, not {len(sure)}"
        )
    if other := next((mark for mark in sure if mark.label != sure[0].label), None):
        raise other.row.error(
            f"the DCASE protocol takes one class, not '{sure[0].label}' and '{other.label}'; use --exclude"
        )
    return sure[:DCASE_SHOTS]


def score_dcase(events: Sequence[Event | Mark], marks: Sequence[Mark], seconds: float) -> EventScore:
    """As the task's own script: marks that end by the fifth example's end are dropped, but no event is."""
    known_until = dcase_examples(marks)[-1].end
    return score_events(
        events, [mark for mark in marks if mark.end > known_until], seconds - known_until, DCASE_IOU
    )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 0 else None


def _partners(events: Iterable[Event | Mark], marks: Sequence[Mark], min_iou: float) -> list[list[int]]:
    """For each event, the marks that it could pair with."""
    marks = sorted(marks, key=lambda mark: mark.start)
    reaches = list(accumulate((mark.end for mark in marks), max))
    partners: list[list[int]] = []
    for event in events:
        partners.append([])
        for at in range(bisect_left(reaches, event.start), len(marks)):
            if (mark := marks[at]).start > event.end:
                break
            shared = min(event.end, mark.end) - max(event.start, mark.start)
            union = max(event.end, mark.end) - min(event.start, mark.start)
            if shared > min_iou * union or (shared == 0 and mark.start == mark.end):
                partners[-1].append(at)
    return partners


def _largest_matching(partners: Sequence[Sequence[int]]) -> set[int]:
    """The events in a maximum bipartite matching, by augmenting paths."""
    event_of: dict[int, int] = {}
    mark_of: dict[int, int] = {}
    for root in range(len(partners)):
        reached_from: dict[int, int] = {}
        queue, free = [root], None
        while queue and free is None:
            event = queue.pop()
            for mark in (mark for mark in partners[event] if mark not in reached_from):
                reached_from[mark] = event
                if mark not in event_of:
                    free = mark
                    break
                queue.append(event_of[mark])
        while free is not None:
            event_of[free] = event = reached_from[free]
            displaced = mark_of.get(event)
            mark_of[event], free = free, displaced
    return set(mark_of)
