"""Score a classifier, or a file of detections, on annotated recordings."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fewsound.annotations import Event, Mark
from fewsound.audio.recording import Recording
from fewsound.classifier.classifier import Classifier
from fewsound.data.labelled import Annotated
from fewsound.data.marked import check_ends, marked_clips, unmarked_clips
from fewsound.data.names import class_key
from fewsound.detection import Scanned, scan_each
from fewsound.encoders.loading import EncoderLike
from fewsound.errors import DataError
from fewsound.evaluation.events import EventScore, dcase_examples, score_dcase, score_events
from fewsound.progress import progress

Found = tuple[Sequence[Event | Mark], float]
"""A recording's detections, and its length in seconds."""


def detect_in(
    classifier: Classifier, recordings: Sequence[Annotated], min_confidence: float
) -> Iterator[Found]:
    scans = scan_each(classifier.detector, [each.path for each in recordings], min_confidence)
    return map(_found, progress(scans, len(recordings), "detecting"))


def detect_few_shot(
    recordings: Sequence[Annotated], encoder: EncoderLike, min_confidence: float
) -> Iterator[Found]:
    """The DCASE task: each recording is learnt from nothing but its start, up to the fifth example."""
    for recording in recordings:
        examples = dcase_examples(recording.marks)
        known_until = examples[-1].end
        background = unmarked_clips([recording], until=known_until)
        clips = marked_clips([Annotated(recording.path, [replace(mark, label="POS") for mark in examples])])
        classifier = Classifier.fit(clips, encoder, background or None)
        ((events, seconds),) = detect_in(classifier, [recording], min_confidence)
        yield [event for event in events if (event.start + event.end) / 2 > known_until], seconds


def stored_detections(
    detections: Mapping[Path, Sequence[Mark]], recordings: Sequence[Annotated], min_confidence: float | None
) -> Iterator[Found]:
    for recording in recordings:
        events, seconds = detections.get(recording.path, []), Recording(recording.path).measure()
        if min_confidence is not None:
            if plain := next((event for event in events if event.confidence is None), None):
                raise plain.row.error("this detection has no confidence to compare with --min-confidence")
            events = [event for event in events if (event.confidence or 0) >= min_confidence]
        yield [event for event in events if not event.is_unsure], seconds


def dcase_tasks(recordings: Sequence[Annotated], excluded: Collection[str]) -> list[Annotated]:
    """The recordings that have marks of a class that is not `excluded`, with only those marks."""
    tasks = [replace(each, marks=[m for m in each.marks if m.label not in excluded]) for each in recordings]
    if not (tasks := [task for task in tasks if task.marks]):
        raise DataError("there are no marks to score")
    return tasks


def scores_by_recording(
    recordings: Sequence[Annotated], found: Iterable[Found], excluded: Collection[str] = ()
) -> dict[str, EventScore]:
    return {
        str(recording.path): score_dcase(
            [e for e in events if e.label not in excluded], recording.marks, seconds
        )
        for recording, events, seconds in _checked(recordings, found)
    }


def scores_by_class(
    recordings: Sequence[Annotated], found: Iterable[Found], labels: Sequence[str], min_iou: float
) -> dict[str, EventScore]:
    """`labels` are the detector's classes. Unlabelled marks suit a single class, and unsure ones any."""
    names = {class_key(label): label for label in labels}
    marks = [mark for recording in recordings for mark in recording.marks if not mark.is_unsure]
    if len(names) > 1 and (bare := next((mark for mark in marks if not mark.label), None)):
        raise bare.row.error(f"this mark has no label, so it could be any of {', '.join(labels)}")
    names = {class_key(mark.label): mark.label for mark in marks if mark.label} | names or {"event": "event"}
    only = class_key(labels[0]) if labels else next(iter(names))
    scores: dict[str, EventScore] = defaultdict(EventScore)
    for recording, events, seconds in _checked(recordings, found):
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


def _checked(
    recordings: Sequence[Annotated], found: Iterable[Found]
) -> Iterator[tuple[Annotated, Sequence[Event | Mark], float]]:
    for recording, (events, seconds) in zip(recordings, found, strict=True):
        check_ends((mark for mark in recording.marks if not mark.is_unsure), recording.path, seconds)
        yield recording, events, seconds


def _found(scanned: Scanned) -> Found:
    if scanned.error:
        raise scanned.error
    return scanned.events, scanned.seconds
