"""The commands that make or change a classifier file: fit, add, remove and tune."""

import argparse
from pathlib import Path

from fewsound.cli.arguments import (
    Commands,
    add_annotations,
    add_channel,
    add_encoder,
    add_model,
    add_skip_bad,
    add_split,
    command,
)
from fewsound.cli.output import say
from fewsound.errors import ClassifierFileError, DataError
from fewsound.progress import counted


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "fit",
        fit,
        "learn classes from example clips",
        [
            "fewsound fit clips/ -o home.fewsound",
            "fewsound fit list.csv -o words.fewsound --encoder fast",
            "fewsound fit clips/ -o home.fewsound --background room.wav --false-accept 0.01",
            "fewsound fit night.wav --annotations calls.txt --fully-annotated -o owls.fewsound",
        ],
    )
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a folder with a sub-folder for each class, a CSV manifest, or annotated recordings",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add_encoder(parser)
    parser.add_argument(
        "--background", action="append", metavar="PATH", help="audio with none of the classes in it"
    )
    parser.add_argument(
        "--false-accept", type=float, metavar="RATE", help="the share of background that may pass"
    )
    add_annotations(parser)
    parser.add_argument("--fully-annotated", action="store_true", help="use what is unmarked as background")
    parser.add_argument("--label-column", metavar="NAME", help="the column that holds the classes")
    add_channel(parser)
    add_split(parser)
    add_skip_bad(parser)
    parser.add_argument("--force", action="store_true", help="replace MODEL if it exists")

    parser = command(
        commands,
        "add",
        add,
        "add clips to a class, new or not, or to the background",
        [
            "fewsound add home.fewsound doorbell ring1.wav more-rings/",
            "fewsound add home.fewsound --background room.wav",
        ],
    )
    add_model(parser)
    target = parser.add_mutually_exclusive_group()
    target.add_argument("label", nargs="?", metavar="LABEL", help="the class")
    target.add_argument(
        "--background", nargs="+", metavar="PATH", help="audio with none of the classes in it"
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="audio files, or folders of them")
    add_channel(parser)
    add_skip_bad(parser)

    parser = command(
        commands,
        "remove",
        remove,
        "forget classes, or single clips",
        ["fewsound remove home.fewsound kettle", "fewsound remove home.fewsound --clip 3fa85f64c2b1d9e0"],
    )
    add_model(parser)
    parser.add_argument("labels", nargs="*", metavar="LABEL", help="the classes to forget")
    parser.add_argument(
        "--clip", nargs="+", default=[], metavar="ID", help="ids that `fewsound info --clips` shows"
    )

    parser = command(
        commands,
        "tune",
        tune,
        "make one class stricter or looser",
        ["fewsound tune home.fewsound doorbell --strictness 0.3"],
    )
    add_model(parser)
    parser.add_argument("label", metavar="LABEL", help="the class")
    parser.add_argument(
        "--strictness", type=float, required=True, metavar="X", help="from -1 to 1; a class starts at 0"
    )


def fit(arguments: argparse.Namespace) -> None:
    from fewsound.classifier import Classifier
    from fewsound.classifier.file import locked

    _refuse_to_replace(arguments)
    classifier = Classifier.fit(
        arguments.data,
        encoder=arguments.encoder,
        background=arguments.background,
        channel=arguments.channel,
        false_accept=arguments.false_accept,
        split=arguments.split,
        skip_bad=arguments.skip_bad,
        label_column=arguments.label_column,
        annotations=arguments.annotations,
        fully_annotated=arguments.fully_annotated,
    )
    with locked(arguments.output):
        _refuse_to_replace(arguments)  # another fit may have finished first
        classifier.save(arguments.output)
    background = sum(example.label is None for example in classifier.examples)
    clips = counted(len(classifier.examples) - background, "clip")
    say(
        f"Learnt {counted(len(classifier.labels), 'class')} from {clips}"
        + (f", and {counted(background, 'clip')} of background." if background else ".")
    )
    say(classifier.check().summary)
    say(
        f"Saved {arguments.output}. It contains the recordings; `fewsound export` writes a form without them."
    )


def _refuse_to_replace(arguments: argparse.Namespace) -> None:
    if arguments.output.is_dir():
        raise ClassifierFileError(
            f"{arguments.output} is a folder; give -o a file name, such as home.fewsound"
        )
    if arguments.output.exists() and not arguments.force:
        raise ClassifierFileError(f"{arguments.output} exists; use `fewsound add`, or --force to replace it")


def add(arguments: argparse.Namespace) -> None:
    from fewsound.audio import as_clips, on_channel
    from fewsound.classifier import Classifier

    if not (paths := arguments.background or arguments.paths):
        raise DataError("say what to add: fewsound add MODEL LABEL PATH...")
    clips = [on_channel(clip, arguments.channel, may_be_mono=not arguments.label) for clip in as_clips(paths)]
    with Classifier.editing(arguments.model, arguments.encoder) as classifier:
        added = classifier.add(arguments.label, clips, skip_bad=arguments.skip_bad)
    say(f"Added {counted(len(added), 'clip')} to {added[0].label or 'the background'}.")


def remove(arguments: argparse.Namespace) -> None:
    from fewsound.classifier import Classifier

    if not arguments.labels and not arguments.clip:
        raise DataError("say what to remove: fewsound remove MODEL LABEL...")
    with Classifier.editing(arguments.model, arguments.encoder) as classifier:
        before, had_classes = len(classifier.examples), bool(classifier.labels)
        classifier.remove_examples(arguments.clip)
        for label in dict.fromkeys(arguments.labels):
            classifier.remove(label)
        if had_classes and not classifier.labels:
            raise DataError(f"{arguments.model}: that would leave no class; add another clip first")
    removed = counted(before - len(classifier.examples), "clip")
    say(f"Removed {removed}; the classes are {', '.join(classifier.labels)}.")


def tune(arguments: argparse.Namespace) -> None:
    from fewsound.classifier import Classifier

    with Classifier.editing(arguments.model, arguments.encoder) as classifier:
        classifier.set_strictness(arguments.label, arguments.strictness)
    say(f"The strictness of {arguments.label} is now {arguments.strictness:g}.")
