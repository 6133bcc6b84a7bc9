import argparse
import csv
from typing import TYPE_CHECKING

from fewsound.cli.arguments import (
    Commands,
    Once,
    add_annotations,
    add_channel,
    add_encoder,
    add_format,
    add_min_confidence,
    add_split,
    command,
    positive,
    refuse,
    refuse_all_but,
    share,
    whole,
)
from fewsound.cli.output import Record, print_records, say
from fewsound.errors import DataError

if TYPE_CHECKING:
    from fewsound.evaluation.labelled import EmbeddedSet

_EVENT_OPTIONS = [
    "--model",
    "--detections",
    "--dcase",
    "--iou",
    "--annotations",
    "--min-confidence",
    "--channel",
]
_EVENT_METRICS = ["precision", "recall", "f1", "false_alarms_an_hour", "hits", "false_alarms", "misses"]


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "evaluate",
        run,
        "measure accuracy on labelled data, over seeded episodes or on timed events",
        [
            "fewsound evaluate data/ --split test --ways 5 --shots 1",
            "fewsound evaluate data/ --label-column group --shots 5",
            "fewsound evaluate data/ --encoder fast --encoder default",
            "fewsound evaluate words/ --enrol yes,no,stop --shots 10",
            "fewsound evaluate night.wav --annotations calls.txt --model owls.fewsound",
            "fewsound evaluate Validation_Set/ --dcase",
        ],
    )
    parser.add_argument(
        "data", metavar="DATA", help="a folder for each class, a CSV manifest, or annotated recordings"
    )
    add_split(parser)
    parser.add_argument("--ways", type=positive, default=5, help="classes in an episode (default: 5)")
    parser.add_argument("--shots", type=positive, default=1, help="examples of each class (default: 1)")
    parser.add_argument("--episodes", type=positive, help="default: 10000, or 200 for an open set")
    parser.add_argument("--seed", type=whole, default=0)
    parser.add_argument("--groups-apart", action="store_true", help="keep a speaker or source off both sides")
    parser.add_argument(
        "--label-column", metavar="NAME", help="take the classes from another manifest column"
    )
    parser.add_argument("--exclude", type=_names, default=[], metavar="A,B", help="classes to leave out")
    parser.add_argument(
        "--centroid", action="store_true", help="use the plain nearest centroid, not fit's rule"
    )
    parser.add_argument(
        "--open-set", action="store_true", help="also query with the classes that were not taught"
    )
    parser.add_argument(
        "--enrol", type=_names, metavar="A,B", help="an open set in which these classes are taught"
    )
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
    add_channel(parser)
    add_min_confidence(parser)
    add_encoder(parser, several=True)
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    is_timed = arguments.model or arguments.detections or arguments.dcase or arguments.annotations
    records = _on_events(arguments) if is_timed else _on_clips(arguments)
    print_records(records, list(records[0]), arguments.format)


def _on_clips(arguments: argparse.Namespace) -> list[Record]:
    from fewsound.data import read_labelled
    from fewsound.encoders.loading import load_encoder
    from fewsound.evaluation.labelled import EmbeddedSet

    refuse(arguments, "without --model, --detections or --dcase", _EVENT_OPTIONS)
    if arguments.open_set or arguments.enrol:
        refuse(arguments, "on an open set", ["--centroid"])
    if arguments.enrol:
        refuse(arguments, "with --enrol, which names the classes", ["--ways"])
    clips = read_labelled(arguments.data, arguments.label_column)
    encoders = {name: load_encoder(name) for name in arguments.encoder}  # a wrong name fails before any work
    records: list[Record] = []
    for name, encoder in encoders.items():
        data = EmbeddedSet.of(clips, encoder, split=arguments.split, exclude=arguments.exclude)
        records += [{**record, "encoder": name} for record in _measured(data, arguments)]
    say(f"{len(data.labels):,} clips of {len(set(data.labels))} classes; the interval is the 95% half-width.")
    return records


def _measured(data: "EmbeddedSet", arguments: argparse.Namespace) -> list[Record]:
    """The seed gives every encoder the same episodes."""
    from fewsound.data.names import class_key

    is_open = arguments.open_set or arguments.enrol
    ways = len(set(map(class_key, arguments.enrol))) if arguments.enrol else arguments.ways
    episodes = arguments.episodes or (200 if is_open else 10_000)
    settings = (arguments.shots, episodes, arguments.seed, arguments.groups_apart)
    record: dict[str, object] = {"ways": ways, "shots": arguments.shots, "episodes": episodes}
    if is_open:
        found = data.open_set(arguments.enrol or ways, *settings)
        metrics = {"kept": found.kept, "rejected": found.rejected, "auroc": found.auroc}
        metrics |= {
            f"accuracy_at_{rate:.0%}_false_accepts": value for rate, value in found.accuracy_at.items()
        }
        records = [
            {"metric": name, "value": each.mean, "interval": each.interval} for name, each in metrics.items()
        ]
        records.append({"metric": "calibration_error", "value": found.calibration_error, "interval": None})
        return [each | record for each in records]
    accuracy = data.accuracy(ways, *settings, centroid=arguments.centroid)
    return [{"accuracy": accuracy.mean, "interval": accuracy.interval} | record]


def _on_events(arguments: argparse.Namespace) -> list[Record]:
    if not (arguments.model or arguments.detections or arguments.dcase):
        raise DataError("say which events to score: --model MODEL, --detections PATH or --dcase")
    shared = ["--split", "--exclude", "--label-column", "--encoder", "--format"]
    refuse_all_but(arguments, "when events are scored", [*_EVENT_OPTIONS, *shared])
    if arguments.dcase:
        refuse(arguments, "with --dcase, whose rule is an overlap above 0.3", ["--iou"])
    if arguments.detections:
        refuse(arguments, "on stored detections", ["--encoder", "--channel"])
    encoders = list(dict.fromkeys(arguments.encoder)) if "encoder" in arguments.given else [None]
    return [
        {**record, "encoder": encoder} if len(encoders) > 1 else record
        for encoder in encoders
        for record in _event_records(arguments, encoder)
    ]


def _event_records(arguments: argparse.Namespace, encoder: str | None) -> list[Record]:
    from fewsound.data.sources import read_annotated
    from fewsound.survey.evaluating import evaluate_events

    scores, total = evaluate_events(
        read_annotated(arguments.data, arguments.annotations, arguments.label_column),
        model=arguments.model,
        detections=arguments.detections,
        dcase=arguments.dcase,
        encoder=encoder,
        split=arguments.split,
        exclude=arguments.exclude,
        channel=arguments.channel,
        min_confidence=arguments.min_confidence if "min_confidence" in arguments.given else None,
        min_iou=arguments.iou,
    )
    key = "path" if arguments.dcase else "label"
    return [
        {key: name} | {metric: getattr(score, metric) for metric in _EVENT_METRICS}
        for name, score in [*scores.items(), ("(all)", total)]
    ]


def _names(text: str) -> list[str]:
    if names := [name.strip() for name in next(csv.reader([text], skipinitialspace=True)) if name.strip()]:
        return names
    raise argparse.ArgumentTypeError("expected class names, joined by commas")
