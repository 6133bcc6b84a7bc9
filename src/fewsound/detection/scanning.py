"""The events of whole recordings, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from fewsound.annotations import Event
from fewsound.audio import Clip
from fewsound.audio.band import warn_if_too_low
from fewsound.audio.recording import Recording
from fewsound.detection.chunks import Chunk, Chunker
from fewsound.detection.decisions import Decider
from fewsound.detection.detector import Candidate, Detector
from fewsound.detection.foreground import frame_samples, to_frames
from fewsound.detection.windows import Lane
from fewsound.errors import AudioError
from fewsound.parallel import map_ordered

R = TypeVar("R")

_CHUNK = to_frames(20)


@dataclass(frozen=True)
class Scanned:
    """A recording that has been read to its end, or to its `error`. A `damaged` one gave what it holds."""

    name: str
    rate: int
    seconds: float
    damaged: bool
    error: AudioError | None
    events: tuple[Event, ...] = ()


def chunker_for(lanes: Iterable[Lane], rate: int) -> Chunker:
    reach = max(lane.reach for lane in lanes)
    return Chunker(frame_samples(rate), _CHUNK, reach, reach)


def map_chunks(
    work: Callable[[Chunk], R], clips: Iterable[Clip], lanes: Iterable[Lane], rate: int, slowdown: int
) -> Iterator[R | Scanned]:
    """`work`'s result for each chunk of a recording, then its `Scanned`. Short ones share the cores too."""

    def chunks() -> Iterator[Chunk | Scanned]:
        for clip in clips:
            recording, failure = Recording(clip), None
            try:
                yield from chunker_for(lanes, rate).over(recording.blocks(rate * slowdown))
                warn_if_too_low(recording.name, recording.rate, slowdown)
            except AudioError as error:
                failure = error
            yield Scanned(recording.name, recording.rate, recording.seconds, recording.damaged, failure)

    return map_ordered(lambda item: item if isinstance(item, Scanned) else work(item), chunks())


def events_in(
    detector: Detector,
    clip: Clip,
    min_confidence: float = 0.5,
    on_progress: Callable[[float], None] | None = None,
) -> Iterator[Event]:
    for found in _scan(detector, [clip], min_confidence):
        if isinstance(found, Event):
            yield found
        elif isinstance(found, Scanned) and found.error:
            raise found.error
        elif on_progress:
            on_progress(found.seconds if isinstance(found, Scanned) else found)


def scan_each(detector: Detector, clips: Iterable[Clip], min_confidence: float = 0.5) -> Iterator[Scanned]:
    """Each recording with its events, or with the reason that it has none."""
    events = []
    for found in _scan(detector, clips, min_confidence):
        if isinstance(found, Event):
            events.append(found)
        elif isinstance(found, Scanned):
            yield found if found.error else replace(found, events=tuple(events))
            events = []


def _scan(
    detector: Detector, clips: Iterable[Clip], min_confidence: float
) -> Iterator[Event | Scanned | float]:
    """A number says how many seconds have been searched."""

    def search(chunk: Chunk) -> tuple[list[Candidate], int, float]:
        heard = min(chunk.last * detector.hop, chunk.origin * detector.hop + len(chunk.samples))
        return detector.candidates(chunk), chunk.last, heard / detector.source_rate

    decider = Decider(detector, min_confidence, live=False)
    for found in map_chunks(search, clips, detector.lanes, detector.encoder.sample_rate, detector.slowdown):
        if isinstance(found, Scanned):
            yield from decider.finish([], found.seconds)
            yield found
            decider = Decider(detector, min_confidence, live=False)
        else:
            candidates, now, seconds = found
            yield from decider.decide(candidates, now)
            yield seconds
