"""The events of whole recordings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

import numpy as np

from fewsound.annotations import Event
from fewsound.arrays import Floats
from fewsound.audio import Clip
from fewsound.audio.recording import Recording
from fewsound.detection.detector import Detector, Matcher, Tracker, by_start
from fewsound.detection.matches import Hearing, Match, Template
from fewsound.encoders.protocol import Encoder
from fewsound.errors import AudioError
from fewsound.parallel import map_ordered


@dataclass(frozen=True)
class Scanned:
    """A recording that has been read to its end, or to its `error`. A `damaged` one gave what it holds."""

    name: str
    rate: int
    seconds: float
    damaged: bool
    error: AudioError | None
    events: tuple[Event, ...] = ()
    expansion: float = 1.0
    start: datetime | None = None


def _blocks_of(recording: Recording) -> Iterator[tuple[Floats, bool]]:
    """Each block, and whether it is the last. The recording's rate is known from the first."""
    blocks = chain(recording.blocks(), [None])
    block = next(blocks)
    for following in blocks:
        yield np.asarray(block), following is None
        block = following


def matches_in(
    recording: Recording, templates: Sequence[Template], encoder: Encoder, least_odds: float
) -> Iterator[list[Match]]:
    """Each block's matches. Vectors are cached, since this audio is likely to be searched again."""
    matcher = None
    for block, is_last in _blocks_of(recording):
        hearing = Hearing(encoder, recording.rate, least_odds, map_ordered, cached=True)
        yield (matcher := matcher or Matcher(templates, hearing)).feed(block, is_last)


def events_in(
    detector: Detector,
    clip: Clip | Recording,
    min_confidence: float = 0.5,
    on_progress: Callable[[float], None] | None = None,
) -> Iterator[Event]:
    """By start time, in constant memory."""
    recording = clip if isinstance(clip, Recording) else Recording(clip)
    tracker, samples = None, 0
    waiting: list[Event] = []
    for block, is_last in _blocks_of(recording):
        if tracker is None:
            detector.warn_if_too_low(recording.name, recording.rate)
            hearing = Hearing(detector.encoder, recording.rate, each=map_ordered)
            tracker = Tracker(detector.templates, hearing, min_confidence)
        waiting = sorted([*waiting, *tracker.feed(block, is_last)], key=by_start)
        ready = len(waiting) if is_last else sum(event.start < tracker.settled for event in waiting)
        yield from (replace(event, time=recording.time_at(event.start)) for event in waiting[:ready])
        del waiting[:ready]
        samples += len(block)
        if on_progress:
            on_progress(samples / recording.rate)


def scan_each(detector: Detector, clips: Iterable[Clip], min_confidence: float = 0.5) -> Iterator[Scanned]:
    """Each recording with its events, or with the reason that it has none. Several share the cores."""

    def scan(clip: Clip) -> Scanned:
        recording, failure = Recording(clip), None
        try:
            events = tuple(events_in(detector, recording, min_confidence))
        except AudioError as error:
            events, failure = (), error
        return Scanned(
            recording.name,
            recording.rate,
            recording.seconds,
            recording.damaged,
            failure,
            events,
            recording.expansion,
            recording.start,
        )

    return map_ordered(scan, clips)
