import argparse
from collections import defaultdict

from fewsound.cli.arguments import Commands, add_format, command
from fewsound.cli.output import print_records, printable, say


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "info",
        run,
        "show what a classifier file holds",
        ["fewsound info home.fewsound", "fewsound info home.fewsound --clips --format csv"],
    )
    parser.add_argument("model", metavar="MODEL", help="a classifier file")
    parser.add_argument("--clips", action="store_true", help="list every clip instead of every class")
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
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
