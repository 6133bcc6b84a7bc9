"""The commands that answer for each clip: predict and embed."""

import argparse
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from fewsound.cli.arguments import Commands, add_encoder, add_format, add_model, add_paths, command, refuse
from fewsound.cli.output import Failures, Record, print_records, say
from fewsound.errors import AudioError, DataError


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "predict",
        predict,
        "give each clip a class, or none of them",
        ["fewsound predict home.fewsound new/", "fewsound predict home.fewsound a.wav b.m4a --format jsonl"],
    )
    add_model(parser)
    add_paths(parser)
    add_format(parser)

    parser = command(
        commands,
        "embed",
        embed,
        "turn clips into vectors",
        ["fewsound embed clips/ > vectors.jsonl", "fewsound embed clips/ -o vectors.npy > rows.txt"],
    )
    add_paths(parser)
    add_encoder(parser)
    parser.add_argument("--format", choices=["jsonl", "csv"], default="jsonl", help="default: jsonl")
    parser.add_argument("-o", "--output", type=Path, help="write a .npy array, and print each row's path")


def predict(arguments: argparse.Namespace) -> int:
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


def embed(arguments: argparse.Namespace) -> int:
    import numpy as np

    from fewsound.arrays import Floats
    from fewsound.encoders.embedding import embed_each
    from fewsound.encoders.loading import load_encoder
    from fewsound.storage import atomic_write

    failures = Failures()
    if arguments.output:
        refuse(arguments, "with -o, which writes a NumPy array", ["--format"])
    if arguments.output and arguments.output.suffix != ".npy":
        raise DataError(f"{arguments.output}: -o writes a NumPy array, so its name must end in .npy")

    def embedded() -> Iterator[tuple[str, Floats]]:
        paths, encoder = failures.find_audio(arguments.paths), load_encoder(arguments.encoder)
        for path, result in embed_each(paths, encoder, lambda _, vector: vector):
            if isinstance(result, AudioError):
                failures.report(result)
            else:
                yield str(path), result

    rows = embedded()
    if (first := next(rows, None)) is None:
        return failures.exit_status
    rows = chain([first], rows)
    if arguments.output:
        paths, vectors = zip(*rows, strict=True)
        with atomic_write(arguments.output) as file:
            np.save(file, np.stack(vectors))
        print(*paths, sep="\n")
        say(f"Saved {arguments.output}: {len(paths):,} × {len(first[1])}.")
    elif arguments.format == "csv":
        columns = ["path", *(f"v{index}" for index in range(len(first[1])))]
        print_records(
            (dict(zip(columns, [path, *v.tolist()], strict=True)) for path, v in rows), columns, "csv"
        )
    else:
        print_records(
            ({"path": path, "vector": v.astype(float).round(7).tolist()} for path, v in rows), [], "jsonl"
        )
    return failures.exit_status
