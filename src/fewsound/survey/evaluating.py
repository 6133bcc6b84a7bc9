"""Score a classifier, stored detections or the DCASE task against annotated recordings."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from fewsound.annotations import Mark
from fewsound.audio.recording import Recording
from fewsound.classifier import Classifier
from fewsound.data.annotated import read_detections
from fewsound.data.labelled import EVERY_SPLIT, Annotated, recordings_in_split
from fewsound.data.marked import check_ends, marked_clips, unmarked_clips
from fewsound.data.names import classes_named
from fewsound.errors import DataError, FewsoundError
from fewsound.evaluation.events import Detected, EventScore, dcase_examples, score_dcase, scores_by_class
from fewsound.storage import PathLike
from fewsound.survey.detecting import Survey


def evaluate_events(
    annotated: Sequence[Annotated],
    *,
    model: PathLike | None = None,
    detections: PathLike | None = None,
    dcase: bool = False,
    encoder: str | None = None,
    split: str | None = None,
    exclude: Collection[str] = (),
    channel: int | None = None,
    min_confidence: float | None = None,
    min_iou: float = 0,
) -> tuple[dict[str, EventScore], EventScore]:
    """The score of each class, or with `dcase` of each recording, and their total.

    The events are a `model`'s, or stored `detections`, or else those of the DCASE task. Stored ones all count
    unless a `min_confidence` is given.
    """
    classifier = Classifier.load(model, encoder) if model else None
    stored = read_detections(detections, annotated) if detections else {}
    labels = (
        classifier.labels if classifier else sorted({e.label for own in stored.values() for e in own} - {""})
    )
    marked = (mark.label for each in annotated for mark in each.marks)
    excluded = classes_named(exclude, [*labels, *marked], "exclude")
    recordings = recordings_in_split(annotated, EVERY_SPLIT if split is None else split)
    if dcase:
        recordings = _dcase_tasks(recordings, excluded)
    least = 0.5 if min_confidence is None else min_confidence
    if classifier:
        found = _detected(classifier, recordings, least, channel)
    elif detections:
        found = _stored(stored, recordings, min_confidence)
    else:
        found = (_few_shot(each, encoder or "default", least, channel) for each in recordings)
    found = _with_ends_checked(recordings, found)
    if dcase:
        scores = {
            str(each.path): score_dcase([e for e in events if e.label not in excluded], each.marks, seconds)
            for each, (events, seconds) in zip(recordings, found, strict=True)
        }
        return scores, sum(scores.values(), EventScore())
    scores = scores_by_class(recordings, found, labels, min_iou)
    if not (scores := {name: score for name, score in scores.items() if name not in excluded}):
        raise DataError("every class is excluded")
    total = sum(scores.values(), EventScore())
    return scores, replace(total, seconds=total.seconds / len(scores))  # all were sought in the same audio


def _dcase_tasks(recordings: Sequence[Annotated], excluded: Collection[str]) -> list[Annotated]:
    """The recordings that have marks of a class that is not `excluded`, with only those marks."""
    tasks = [replace(each, marks=[m for m in each.marks if m.label not in excluded]) for each in recordings]
    if not (tasks := [task for task in tasks if task.marks]):
        raise DataError("there are no marks to score")
    return tasks


def _detected(
    classifier: Classifier, recordings: Sequence[Annotated], min_confidence: float, channel: int | None
) -> Iterator[Detected]:
    def fail(error: FewsoundError) -> NoReturn:  # a score that left out a recording would mislead
        raise error

    scans = Survey(classifier, fail, min_confidence, channel).scan([each.path for each in recordings])
    return ((scanned.events, scanned.seconds) for scanned in scans)


def _few_shot(recording: Annotated, encoder: str, min_confidence: float, channel: int | None) -> Detected:
    """The DCASE task: a recording is learnt from nothing but its start, up to the fifth example."""
    examples = [replace(mark, label="POS") for mark in dcase_examples(recording.marks)]
    known_until = examples[-1].end
    background = unmarked_clips([recording], known_until, channel)
    clips = marked_clips([Annotated(recording.path, examples)], channel)
    classifier = Classifier.fit(clips, encoder, background or None)
    ((events, seconds),) = _detected(classifier, [recording], min_confidence, channel)
    return [event for event in events if (event.start + event.end) / 2 > known_until], seconds


def _stored(
    detections: Mapping[Path, Sequence[Mark]], recordings: Sequence[Annotated], min_confidence: float | None
) -> Iterator[Detected]:
    for recording in recordings:
        events, seconds = detections.get(recording.path, []), Recording(recording.path).measure()
        if min_confidence is not None:
            if plain := next((event for event in events if event.confidence is None), None):
                raise plain.row.error("this detection has no confidence to compare with --min-confidence")
            events = [event for event in events if (event.confidence or 0) >= min_confidence]
        yield [event for event in events if not event.is_unsure], seconds


def _with_ends_checked(recordings: Sequence[Annotated], found: Iterable[Detected]) -> Iterator[Detected]:
    for recording, (events, seconds) in zip(recordings, found, strict=True):
        check_ends((mark for mark in recording.marks if not mark.is_unsure), recording.path, seconds)
        yield events, seconds
