"""The commands that read a classifier file, and no other audio: info, check and export."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from fewsound.cli.arguments import Commands, add_format, add_model, command
from fewsound.cli.output import print_records, printable, say
from fewsound.errors import DataError

if TYPE_CHECKING:
    from fewsound.classifier.examples import Example

_PAIRS_SHOWN = 10


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "info",
        info,
        "show what a classifier file holds",
        ["fewsound info home.fewsound", "fewsound info home.fewsound --clips --format csv"],
    )
    parser.add_argument("model", metavar="MODEL", help="a classifier file")
    parser.add_argument("--clips", action="store_true", help="list every clip instead of every class")
    add_format(parser)

    parser = command(
        commands,
        "check",
        check,
        "estimate a classifier's accuracy, and find examples that look wrong",
        ["fewsound check home.fewsound", "fewsound check home.fewsound -o report.html"],
    )
    add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="HTML", help="also write a self-contained report page"
    )
    parser.add_argument(
        "--dismiss", nargs="+", metavar="ID", help="first store that these flagged clips are fine as they are"
    )
    parser.add_argument("--format", choices=["table", "jsonl"], default="table", help="default: table")

    parser = command(
        commands,
        "export",
        export,
        "write one ONNX file from waveform to scores, without the example audio",
        [
            "fewsound export home.fewsound -o home.onnx",
            "fewsound export home.fewsound -o small.onnx --encoder fast",
        ],
    )
    add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE.onnx", help="the file to write"
    )


def info(arguments: argparse.Namespace) -> None:
    from fewsound.classifier.file import read_file

    contents = read_file(arguments.model)
    about = [f"Encoder: {contents.encoder_source} ({contents.vectors.encoder_identity})"]
    if contents.false_accept:
        about.append(f"False-accept rate: {contents.false_accept:g}")
    about += [f"Strictness of {label}: {value:g}" for label, value in contents.strictness.items()]
    if contents.vectors.slowdown > 1:
        about.append(
            f"Audio is slowed {contents.vectors.slowdown} times, so that the encoder hears high sounds."
        )
    about.append("The file contains the recordings; `fewsound export` writes a form without them.\n")
    (print if arguments.format == "table" else say)(printable("\n".join(about)))

    columns = ["id", "label", "name", "group", "seconds"]
    records = [{column: getattr(example, column) for column in columns} for example in contents.examples]
    if not arguments.clips:
        lengths = defaultdict(list)
        for example in contents.examples:
            lengths[example.label].append(example.seconds)
        columns = ["label", "clips", "seconds"]
        records = [
            {"label": label, "clips": len(each), "seconds": sum(each)} for label, each in lengths.items()
        ]
    print_records(records, columns, arguments.format)


def _clip(example: "Example") -> dict[str, str | None]:
    return {"id": example.id, "label": example.label, "clip": example.name}


def check(arguments: argparse.Namespace) -> None:
    from fewsound.classifier import Classifier

    if arguments.output and arguments.output.suffix.lower() not in (".html", ".htm"):
        raise DataError(f"{arguments.output}: the report is a web page, so its name must end in .html")
    if arguments.dismiss:
        with Classifier.editing(arguments.model) as classifier:
            classifier.dismiss(arguments.dismiss)
    classifier = Classifier.load(arguments.model, arguments.encoder)
    result = classifier.check()
    pairs = [vars(pair) for pair in result.confused_pairs]
    missed = [_clip(each.example) | {"got": each.got} for each in result.missed]
    suspects = [
        _clip(each.example) | {"problem": each.problem, "detail": each.detail} for each in result.suspects
    ]
    if arguments.format == "jsonl":
        names = ["accuracy", "interval", "left_out", "tested", "rejected", "neediest_class", "summary"]
        record = {name: getattr(result, name) for name in names} | {
            "confused_pairs": pairs,
            "missed": missed,
            "suspects": suspects,
        }
        print_records([record], [], "jsonl")
    else:
        print(result.summary)
        if result.rejected:
            print(f'{result.rejected} of {result.tested} left-out clips got "none of these".')
        print(printable(f"The class that most needs more examples is '{result.neediest_class}'."))
        if pairs:
            print("\nConfused:")
            print_records(pairs[:_PAIRS_SHOWN], ["label", "taken_for", "count"], "table")
        if missed:
            print("\nWould not get their label:")
            print_records(missed, ["id", "label", "clip", "got"], "table")
        if suspects:
            print("\nWorth a listen:")
            print_records(suspects, ["id", "label", "clip", "detail"], "table")
    if arguments.output:
        from fewsound.report import write_report

        write_report(classifier, result, arguments.output)
        say(f"Saved {arguments.output}. It contains the recordings of the clips worth a listen.")


def export(arguments: argparse.Namespace) -> None:
    from fewsound.classifier import Classifier
    from fewsound.export import export_onnx

    output = arguments.output
    if output.suffix.lower() != ".onnx":
        raise DataError(f"{output}: the export is an ONNX file, so its name must end in .onnx")
    rate = export_onnx(Classifier.load(arguments.model, arguments.encoder), output)
    say(f"Saved {output} ({output.stat().st_size / 1e6:.0f} MB). It takes mono audio at {rate:,} Hz.")
