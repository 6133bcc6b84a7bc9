import argparse
from pathlib import Path

from fewsound.cli.arguments import Commands, command
from fewsound.cli.output import say


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "reference",
        run,
        "fit a preset's reference statistics, which can then serve as an encoder",
        ["fewsound reference default --words data/speech_commands --sounds data/esc50 -o default.npz"],
    )
    parser.add_argument("preset", choices=["fast", "default", "best"])
    for kind in ("words", "sounds"):
        parser.add_argument(
            f"--{kind}",
            type=Path,
            nargs="+",
            required=True,
            metavar="SET",
            help=f"folders of {kind} whose metadata.csv has the columns group and split",
        )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .npz file to write")


def run(arguments: argparse.Namespace) -> None:
    from fewsound.encoders.presets import PRESETS
    from fewsound.reference.fitting import build_reference

    build_reference(PRESETS[arguments.preset], arguments.words, arguments.sounds, arguments.output)
    say(f"wrote {arguments.output}")
