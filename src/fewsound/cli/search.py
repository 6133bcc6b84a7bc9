import argparse
from pathlib import Path

from fewsound.cli.arguments import (
    Commands,
    add_channel,
    add_encoder,
    add_format,
    add_paths,
    command,
    positive,
)
from fewsound.cli.output import Failures, counted, print_records, say


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "search",
        run,
        "find the moments in recordings that are closest to one clip",
        ["fewsound search hoot.wav survey/", "fewsound search hoot.wav survey/ --top 50 --clips to-review/"],
    )
    parser.add_argument("query", metavar="CLIP", help="one example of the sound")
    add_paths(parser)
    parser.add_argument(
        "--top", type=positive, default=20, metavar="N", help="how many moments (default: 20)"
    )
    parser.add_argument("--clips", type=Path, metavar="FOLDER", help="also write each moment as a WAV file")
    add_channel(parser)
    add_encoder(parser)
    add_format(parser)


def run(arguments: argparse.Namespace) -> int:
    from fewsound.detection.searching import search, write_clips

    failures = Failures()
    paths = failures.find_audio(arguments.paths)
    matches = search(
        arguments.query,
        paths,
        top=arguments.top,
        encoder=arguments.encoder,
        channel=arguments.channel,
        on_error=failures.report,
    )
    records = [vars(match) | {"path": str(match.path)} for match in matches]
    print_records(records, ["path", "start", "end", "similarity", "time"], arguments.format)
    if arguments.clips and matches:
        written = write_clips(matches, arguments.clips, arguments.channel)
        say(f"Wrote {counted(len(written), 'clip')} to {arguments.clips}.")
        say(f"Delete the wrong ones, then: fewsound add MODEL LABEL {arguments.clips}")
    return failures.exit_status
