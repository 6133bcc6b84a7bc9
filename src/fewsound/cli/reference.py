import argparse
from pathlib import Path

from fewsound.cli.arguments import Commands, command
from fewsound.cli.output import say
from fewsound.errors import DataError, require_extra


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "reference",
        run,
        "fit a preset's reference statistics, which can then serve as an encoder",
        ["fewsound reference default --words data/speech_commands --sounds data/esc50 -o default.npz"],
    )
    parser.add_argument("preset", choices=["fast", "default", "best", "detection"])
    parser.add_argument(
        "--talk",
        type=Path,
        nargs="+",
        metavar="SET",
        default=[],
        help="folders of speech, by speaker",
    )
    for kind in ("words", "sounds"):
        parser.add_argument(
            f"--{kind}",
            type=Path,
            nargs="+",
            required=True,
            metavar="SET",
            help=f"folders of {kind} whose metadata.csv has the columns group and split",
        )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="the .npz file to write; for detection, a folder"
    )


def run(arguments: argparse.Namespace) -> None:
    from fewsound.encoders.whisper.presets import PRESETS
    from fewsound.training.reference.fitting import build_reference

    if arguments.preset == "detection":
        if not arguments.talk:
            raise DataError("detection needs running speech; give it with --talk")
        require_extra("train", "torch")
        from fewsound.training.reference.detection import build_detection_references

        build_detection_references(arguments.talk, arguments.words, arguments.sounds, arguments.output)
    else:
        build_reference(
            PRESETS[arguments.preset], arguments.words, arguments.sounds, arguments.output, arguments.talk
        )
    say(f"wrote {arguments.output}")
