"""The arguments and printing that the commands about timed events share."""

import argparse
from typing import TYPE_CHECKING

from fewsound.cli.arguments import Once, refuse, refuse_all_but
from fewsound.cli.output import Record, print_records
from fewsound.errors import DataError

if TYPE_CHECKING:
    from fewsound.evaluation.events import EventScore

EVENT_COLUMNS = ["start", "end", "label", "confidence", "low_hz", "high_hz", "time"]
EVENT_SCORING_OPTIONS = ["--model", "--detections", "--dcase", "--iou", "--annotations", "--min-confidence"]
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
        "--annotations",
        action=Once,
        metavar="PATH",
        help="label files that are not named after DATA's recordings",
    )


def add_event_scoring(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--model", action=Once, help="score this classifier's events against DATA's label files"
    )
    source.add_argument("--detections", action=Once, metavar="PATH", help="score these stored events instead")
    parser.add_argument("--dcase", action="store_true", help="score events by the DCASE few-shot protocol")
    parser.add_argument(
        "--iou", type=share, default=0, help="a hit overlaps a mark by more than this (default: 0)"
    )
    add_annotations(parser)
    add_min_confidence(parser)


def print_event_scores(arguments: argparse.Namespace) -> None:
    _refuse_other_options(arguments)
    encoders = list(dict.fromkeys(arguments.encoder)) if "encoder" in arguments.given else [None]
    records = [
        {**record, "encoder": encoder} if len(encoders) > 1 else record
        for encoder in encoders
        for record in _records(arguments, encoder)
    ]
    print_records(records, list(records[0]), arguments.format)


def _records(arguments: argparse.Namespace, encoder: str | None) -> list[Record]:
    from dataclasses import replace

    from fewsound.evaluation.events import EventScore

    scores = _event_scores(arguments, encoder)
    total = sum(scores.values(), EventScore())
    if not arguments.dcase:  # every class was sought in the same audio
        total = replace(total, seconds=total.seconds / len(scores))
    key = "path" if arguments.dcase else "label"
    return [
        {key: name} | {metric: getattr(score, metric) for metric in _METRICS}
        for name, score in [*scores.items(), ("(all)", total)]
    ]


def _refuse_other_options(arguments: argparse.Namespace) -> None:
    if not (arguments.model or arguments.detections or arguments.dcase):
        raise DataError("say which events to score: --model MODEL, --detections PATH or --dcase")
    shared = ["--split", "--exclude", "--label-column", "--encoder", "--format"]
    refuse_all_but(arguments, "when events are scored", [*EVENT_SCORING_OPTIONS, *shared])
    if arguments.dcase:
        refuse(arguments, "with --dcase, whose rule is an overlap above 0.3", ["--iou"])
    if arguments.detections:
        refuse(arguments, "on stored detections", ["--encoder"])


def _event_scores(arguments: argparse.Namespace, encoder: str | None) -> "dict[str, EventScore]":
    from fewsound.classifier import Classifier, event_scoring
    from fewsound.data.annotated import read_detections
    from fewsound.data.names import classes_named
    from fewsound.data.sources import read_annotated
    from fewsound.data.splits import EVERY_SPLIT, recordings_in_split

    everything = read_annotated(arguments.data, arguments.annotations, arguments.label_column)
    given = {name: getattr(arguments, name) for name in arguments.given}
    classifier = Classifier.load(arguments.model, encoder) if arguments.model else None
    stored = read_detections(arguments.detections, everything) if arguments.detections else {}
    labels = (
        classifier.labels if classifier else sorted({e.label for own in stored.values() for e in own} - {""})
    )
    marked = (mark.label for each in everything for mark in each.marks)
    excluded = classes_named(arguments.exclude, [*labels, *marked], "exclude")
    recordings = recordings_in_split(everything, given.get("split", EVERY_SPLIT))
    if arguments.dcase:
        recordings = event_scoring.dcase_tasks(recordings, excluded)
    if classifier:
        found = event_scoring.detect_in(classifier, recordings, arguments.min_confidence)
    elif arguments.detections:
        found = event_scoring.stored_detections(stored, recordings, given.get("min_confidence"))
    else:
        found = event_scoring.detect_few_shot(recordings, encoder or "default", arguments.min_confidence)
    if arguments.dcase:
        return event_scoring.scores_by_recording(recordings, found, excluded)
    scores = event_scoring.scores_by_class(recordings, found, labels, arguments.iou)
    if not (scores := {name: score for name, score in scores.items() if name not in excluded}):
        raise DataError("every class is excluded")
    return scores
