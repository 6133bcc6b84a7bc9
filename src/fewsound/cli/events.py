"""The arguments and printing that the commands about timed events share."""

import argparse
from typing import TYPE_CHECKING

from fewsound.cli.output import print_records
from fewsound.errors import DataError

if TYPE_CHECKING:
    from fewsound.evaluation.events import EventScore

EVENT_COLUMNS = ["start", "end", "label", "confidence", "low_hz", "high_hz"]
_METRICS = ["precision", "recall", "f1", "false_alarms_an_hour", "hits", "false_alarms", "misses"]


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")
    return value


def add_min_confidence(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--min-confidence",
        type=share,
        default=0.5,
        metavar="P",
        help="lower for near misses too, higher for fewer false alarms (default: 0.5)",
    )


def add_annotations(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--annotations", metavar="PATH", help="label files that are not named after DATA's recordings"
    )


def add_event_scoring(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help="score this classifier's events against DATA's label files")
    source.add_argument("--detections", metavar="PATH", help="score these stored events instead")
    parser.add_argument("--dcase", action="store_true", help="score events by the DCASE few-shot protocol")
    parser.add_argument(
        "--iou", type=share, default=0, help="a hit overlaps a mark by more than this (default: 0)"
    )
    add_annotations(parser)
    add_min_confidence(parser)


def print_event_scores(arguments: argparse.Namespace) -> None:
    from dataclasses import replace

    from fewsound.evaluation.events import EventScore

    scores = _event_scores(arguments)
    total = sum(scores.values(), EventScore())
    if not arguments.dcase:  # every class was sought in the same audio
        total = replace(total, seconds=total.seconds / len(scores))
    key = "path" if arguments.dcase else "label"
    records = [
        {key: name} | {metric: getattr(score, metric) for metric in _METRICS}
        for name, score in [*scores.items(), ("(all)", total)]
    ]
    print_records(records, [key, *_METRICS], arguments.format)


def _event_scores(arguments: argparse.Namespace) -> "dict[str, EventScore]":
    from fewsound.classifier import Classifier, event_scoring
    from fewsound.data.annotated import read_annotated, read_detections

    recordings = read_annotated(arguments.data, arguments.annotations, arguments.label_column)
    if arguments.model:
        classifier = Classifier.load(
            arguments.model, None if arguments.encoder == "default" else arguments.encoder
        )
        found, labels = (
            event_scoring.detect_in(classifier, recordings, arguments.min_confidence),
            classifier.labels,
        )
    elif arguments.detections:
        stored = read_detections(arguments.detections, recordings)
        found = event_scoring.stored_detections(stored, recordings)
        labels = sorted({mark.label for each in stored for mark in each.marks} - {""})
    elif arguments.dcase:
        found, labels = (
            event_scoring.detect_few_shot(recordings, arguments.encoder, arguments.min_confidence),
            [],
        )
    else:
        raise DataError("say which events to score: --model MODEL, --detections PATH or --dcase")
    if arguments.dcase:
        return event_scoring.scores_by_recording(recordings, list(found))
    return event_scoring.scores_by_class(recordings, list(found), labels, arguments.iou)
