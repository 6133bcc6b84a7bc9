import argparse
from collections.abc import Iterator

from fewsound.cli.arguments import Commands, add_format, add_model, add_paths, command
from fewsound.cli.output import Failures, Record, print_records
from fewsound.errors import AudioError


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "predict",
        run,
        "give each clip a class, or none of them",
        ["fewsound predict home.fewsound new/", "fewsound predict home.fewsound a.wav b.m4a --format jsonl"],
    )
    add_model(parser)
    add_paths(parser)
    add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    from fewsound.classifier import Classifier

    classifier, failures = Classifier.load(arguments.model, arguments.encoder), Failures()

    def records() -> Iterator[Record]:
        for path, result in classifier.predict_each(failures.find_audio(arguments.paths)):
            if isinstance(result, AudioError):
                failures.report(result)
            else:
                yield {"path": str(path), **vars(result)}

    print_records(records(), ["path", "label", "closest", "confidence"], arguments.format)
    return failures.exit_status
