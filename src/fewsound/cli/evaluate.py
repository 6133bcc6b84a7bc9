import argparse
import csv
from typing import TYPE_CHECKING

from fewsound.cli.arguments import (
    Commands,
    add_encoder,
    add_format,
    add_split,
    command,
    positive,
    refuse,
    whole,
)
from fewsound.cli.events import EVENT_SCORING_OPTIONS, add_event_scoring, print_event_scores
from fewsound.cli.output import Record, print_records, say

if TYPE_CHECKING:
    from fewsound.evaluation.labelled import EmbeddedSet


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
    add_event_scoring(parser)
    add_encoder(parser, several=True)
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    from fewsound.data import read_labelled
    from fewsound.encoders.loading import load_encoder
    from fewsound.evaluation.labelled import EmbeddedSet

    if arguments.model or arguments.detections or arguments.dcase or arguments.annotations:
        print_event_scores(arguments)
        return
    refuse(arguments, "without --model, --detections or --dcase", EVENT_SCORING_OPTIONS)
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
    print_records(records, list(records[0]), arguments.format)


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


def _names(text: str) -> list[str]:
    if names := [name.strip() for name in next(csv.reader([text], skipinitialspace=True)) if name.strip()]:
        return names
    raise argparse.ArgumentTypeError("expected class names, joined by commas")
