import argparse
import io
import os
import stat
import sys
from collections.abc import Iterator
from typing import cast

from fewsound.cli.arguments import Commands, add_format, add_model, command, positive, refuse
from fewsound.cli.events import EVENT_COLUMNS, add_min_confidence
from fewsound.cli.output import print_records, say


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "listen",
        run,
        "print events live, from a microphone or standard input",
        [
            "fewsound listen home.fewsound",
            "fewsound listen home.fewsound --device USB --format jsonl",
            "arecord -f S16_LE -r 16000 | fewsound listen home.fewsound -",
        ],
    )
    add_model(parser)
    parser.add_argument(
        "input",
        nargs="?",
        choices=["-"],
        help="read WAV, MP3 and the like, or raw 16-bit samples, from standard input",
    )
    parser.add_argument("--device", help="the microphone: its number, or part of its name")
    parser.add_argument(
        "--rate", type=positive, metavar="HZ", help="of the microphone, or of raw samples (16000)"
    )
    parser.add_argument(
        "--channels", type=positive, default=1, metavar="N", help="of raw samples (default: 1)"
    )
    add_min_confidence(parser)
    add_format(parser)


def run(arguments: argparse.Namespace) -> None:
    from fewsound.audio.live import microphone, pipe
    from fewsound.classifier import Classifier

    classifier = Classifier.load(arguments.model, arguments.encoder)
    if arguments.input or (arguments.device is None and _is_piped()):
        refuse(arguments, "on standard input", ["--device"])
        source = pipe(cast(io.BufferedIOBase, sys.stdin.buffer), arguments.rate, arguments.channels)
    else:
        refuse(arguments, "on a microphone", ["--channels"])
        source = microphone(arguments.device, arguments.rate)
    stream = classifier.stream(source.rate, min_confidence=arguments.min_confidence)
    say(f"Listening to {source.name} for {', '.join(classifier.labels)}. Ctrl-C stops.")

    def events() -> Iterator[object]:
        try:
            for block in source.blocks:
                yield from stream.feed(block)
        except KeyboardInterrupt:
            yield from stream.active
            raise
        yield from stream.flush()

    print_records(map(vars, events()), EVENT_COLUMNS, arguments.format, live=True)


def _is_piped() -> bool:
    """A service's standard input is no terminal either, and it still means the microphone."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, AttributeError):
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)
