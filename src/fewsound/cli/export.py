import argparse
from pathlib import Path

from fewsound.cli.arguments import Commands, add_model, command
from fewsound.cli.output import say
from fewsound.errors import DataError


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "export",
        run,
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


def run(arguments: argparse.Namespace) -> None:
    from fewsound.classifier import Classifier
    from fewsound.export import export_onnx

    output = arguments.output
    if output.suffix.lower() != ".onnx":
        raise DataError(f"{output}: the export is an ONNX file, so its name must end in .onnx")
    rate = export_onnx(Classifier.load(arguments.model, arguments.encoder), output)
    say(f"Saved {output} ({output.stat().st_size / 1e6:.0f} MB). It takes mono audio at {rate:,} Hz.")
