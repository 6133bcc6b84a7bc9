"""Score a classifier, or a file of detections, on annotated recordings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fewsound.annotations import Event, Mark
from fewsound.audio.recording import Recording
from fewsound.classifier.classifier import Classifier
from fewsound.classifier.detecting import detector_of
from fewsound.data.annotated import Annotated
from fewsound.data.marked import marked_clips, unmarked_clips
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
    scans = scan_each(detector_of(classifier.state), [each.path for each in recordings], min_confidence)
    return map(_found, progress(scans, len(recordings), "detecting"))


def detect_few_shot(
    recordings: Sequence[Annotated], encoder: EncoderLike, min_confidence: float
) -> Iterator[Found]:
    """The DCASE task: each recording is learnt from nothing but its start, up to the fifth example."""
    for recording in recordings:
        examples = dcase_examples(recording.marks)
        known_until = examples[-1].end
        background = unmarked_clips([recording], until=known_until)
        clips = [replace(clip, label="POS") for clip in marked_clips([Annotated(recording.path, examples)])]
        classifier = Classifier.fit(clips, encoder, background or None)
        ((events, seconds),) = detect_in(classifier, [recording], min_confidence)
        yield [event for event in events if (event.start + event.end) / 2 > known_until], seconds


def stored_detections(detections: Sequence[Annotated], recordings: Sequence[Annotated]) -> Iterator[Found]:
    by_path: dict[Path, Sequence[Mark]] = {each.path.resolve(): each.marks for each in detections}
    for recording in recordings:
        yield by_path.get(recording.path.resolve(), []), Recording(recording.path).measure()


def scores_by_recording(recordings: Sequence[Annotated], found: Sequence[Found]) -> dict[str, EventScore]:
    return {
        str(recording.path): score_dcase(events, recording.marks, seconds)
        for recording, (events, seconds) in zip(recordings, found, strict=True)
    }


def scores_by_class(
    recordings: Sequence[Annotated], found: Sequence[Found], labels: Sequence[str], min_iou: float
) -> dict[str, EventScore]:
    """`labels` are the detector's classes. Case is ignored; unlabelled marks suit a single class."""
    names = {label.casefold(): label for label in labels}
    marks = [mark for recording in recordings for mark in recording.marks]
    if len(names) > 1 and (bare := next((mark for mark in marks if not mark.label), None)):
        raise bare.row.error(f"this mark has no label, so it could be any of {', '.join(labels)}")
    names = {mark.label.casefold(): mark.label for mark in marks if mark.label} | names or {"event": "event"}
    if len(names) > 1 and any(not event.label for events, _ in found for event in events):
        raise DataError(f"some detections have no label, so they could be any of {', '.join(names.values())}")
    only = labels[0] if labels else next(iter(names.values()))
    scores: dict[str, EventScore] = defaultdict(EventScore)
    for recording, (events, seconds) in zip(recordings, found, strict=True):
        for key, name in sorted(names.items()):
            own_events = [event for event in events if (event.label or only).casefold() == key]
            own_marks = [mark for mark in recording.marks if (mark.label or only).casefold() == key]
            scores[name] += score_events(own_events, own_marks, seconds, min_iou)
    return dict(scores)


def _found(scanned: Scanned) -> Found:
    if scanned.error:
        raise scanned.error
    return scanned.events, scanned.seconds
