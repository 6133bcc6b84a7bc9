import argparse
import sys
import tempfile
from contextlib import chdir, nullcontext
from pathlib import Path

from fewsound.cli.arguments import Commands, add_encoder, command
from fewsound.cli.output import say
from fewsound.errors import DataError

_STEPS = ("fit clips/ -o home.fewsound", "predict home.fewsound new/", "detect home.fewsound hallway.wav")


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "demo",
        run,
        "generate a few sounds, learn them, classify new ones, and find them in a recording",
        ["fewsound demo", "fewsound demo --keep playground/"],
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="leave the sounds and classifier in a new folder"
    )
    add_encoder(parser)


def run(arguments: argparse.Namespace) -> int:
    from fewsound.cli.main import build_parser
    from fewsound.demo import HALLWAY, write_demo
    from fewsound.encoders.loading import load_encoder

    if arguments.keep and arguments.keep.exists() and any(arguments.keep.iterdir()):
        raise DataError(f"{arguments.keep}: the folder is not empty; name a new one")
    encoder = load_encoder(arguments.encoder).source
    with nullcontext(arguments.keep) if arguments.keep else tempfile.TemporaryDirectory() as folder:
        write_demo(Path(folder))
        with chdir(folder):
            for line in _STEPS:
                say(f"\n$ fewsound {line}")
                step = build_parser().parse_args([*line.split(), "--encoder", encoder])
                if status := step.run(step):
                    return int(status)
                sys.stdout.flush()  # in a pipe too, each answer follows its command
    say(f"\nhallway.wav was made with: {', '.join(f'{name} at {at_s} s' for name, at_s in HALLWAY)}.")
    return 0
