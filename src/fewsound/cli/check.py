import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from fewsound.cli.arguments import Commands, add_model, command
from fewsound.cli.output import print_records, printable, say
from fewsound.errors import DataError

if TYPE_CHECKING:
    from fewsound.classifier.examples import Example

_PAIRS_SHOWN = 10


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "check",
        run,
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


def _clip(example: "Example") -> dict[str, str | None]:
    return {"id": example.id, "label": example.label, "clip": example.name}


def run(arguments: argparse.Namespace) -> None:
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
