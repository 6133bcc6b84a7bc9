import argparse
from pathlib import Path

from fewsound.cli.arguments import (
    Commands,
    add_annotations,
    add_channel,
    add_encoder,
    add_skip_bad,
    add_split,
    command,
)
from fewsound.cli.output import counted, say
from fewsound.errors import ClassifierFileError


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "fit",
        run,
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


def run(arguments: argparse.Namespace) -> None:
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
