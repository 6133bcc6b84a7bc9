import argparse
import io
import os
import re
import signal
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, cast

from fewsound.cli.arguments import (
    Commands,
    add_channel,
    add_clips,
    add_format,
    add_min_confidence,
    add_model,
    command,
    positive,
    refuse,
)
from fewsound.cli.output import EVENT_COLUMNS, print_records, say
from fewsound.errors import require_extra

if TYPE_CHECKING:
    from fewsound.service.sources import Feed


class _ParserOfUrls(argparse.ArgumentParser):
    """argparse quotes what it cannot place, and a URL may hold a password."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, rest = super().parse_known_args(args, namespace)
        # Before Python 3.12, an optional positional is not found after an option.
        if rest and arguments.source is None and not re.match("-.", rest[0]):
            arguments.source = rest.pop(0)
        if rest:
            self.error(f"unrecognized arguments: {' '.join(rest)}")
        for name in arguments.given - {"source", "mqtt"}:
            if re.search(r"(?i)\b(rtsp|http|mqtt)s?:/", str(getattr(arguments, name))):
                self.error(f"the {name} cannot be a URL; write fewsound listen MODEL URL [--mqtt URL]")
        return arguments, rest

    def error(self, message: str) -> NoReturn:
        super().error(re.sub(r"(?s)://.*", "://...", message))


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "listen",
        run,
        "print events live, from a microphone, a stream's URL or standard input",
        [
            "fewsound listen home.fewsound",
            "fewsound listen home.fewsound --device USB --format jsonl --clips heard/",
            "fewsound listen home.fewsound rtsp://camera/stream --mqtt mqtt://me@broker --name porch",
            "arecord -t raw -f S16_LE -r 16000 | fewsound listen home.fewsound -",
        ],
    )
    parser.__class__ = _ParserOfUrls  # `command` makes every parser alike
    add_model(parser)
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="an RTSP or HTTP URL, whose password may be in FEWSOUND_STREAM_PASSWORD; or - for WAV, MP3 and "
        "the like, or raw 16-bit samples, on standard input (default: the microphone)",
    )
    parser.add_argument("--device", help="the microphone: its number, or part of its name")
    parser.add_argument(
        "--rate", type=positive, metavar="HZ", help="of the microphone, or of raw samples (16000)"
    )
    parser.add_argument(
        "--channels", type=positive, default=1, metavar="N", help="of raw samples (default: 1)"
    )
    add_channel(parser)
    add_min_confidence(parser)
    add_format(parser)
    parser.add_argument("--ends", action="store_true", help="also print a line when a sound is over")
    add_clips(parser)
    parser.add_argument(
        "--clips-mb",
        type=positive,
        default=500,
        metavar="N",
        help="past this size the oldest clips are deleted (default: 500)",
    )
    parser.add_argument(
        "--mqtt",
        metavar="URL",
        help="publish to mqtt[s]://USER@HOST:PORT, whose password may be in FEWSOUND_MQTT_PASSWORD",
    )
    parser.add_argument("--name", help="of this listener, in topics (default: the computer's and MODEL's)")


def run(arguments: argparse.Namespace) -> int:
    from fewsound.audio.address import Address
    from fewsound.service.listener import listening

    stop, broker = threading.Event(), None
    feed = _feed(arguments, stop)
    if arguments.clips is None:
        refuse(arguments, "without --clips", ["--clips-mb"])
    if arguments.mqtt is None:
        refuse(arguments, "without --mqtt", ["--name"])
    else:
        require_extra("home-assistant", "paho")
        broker = Address.parse(arguments.mqtt, "--mqtt", ["mqtt", "mqtts"], "FEWSOUND_MQTT_PASSWORD")
    with (
        listening(
            feed,
            stop,
            arguments.model,
            arguments.encoder,
            arguments.min_confidence,
            clips=arguments.clips,
            clips_bytes=arguments.clips_mb * 1_000_000,
            broker=broker,
            name=arguments.name,
        ) as records,
        _stopping_at_signals(stop) as signals,
    ):
        shown = (record for record in records if arguments.ends or record["state"] == "started")
        columns = EVENT_COLUMNS + ["state"] * arguments.ends
        if arguments.format == "table":  # a live table's columns are narrower than a time
            columns.sort(key="time".__eq__)
        print_records(shown, columns, arguments.format, live=True)
    if not signals:
        say("The audio has ended.")
    return 130 if signal.SIGINT in signals else 0


def _feed(arguments: argparse.Namespace, stop: threading.Event) -> "Feed":
    """Nothing is opened until it is read."""
    from fewsound.audio.address import Address
    from fewsound.audio.microphone import microphone
    from fewsound.audio.network import http_stream, rtsp_stream
    from fewsound.service.sources import piped, reopened

    source, rate, channels, channel = arguments.source, arguments.rate, arguments.channels, arguments.channel
    if source == "-" or (source is None and arguments.device is None and _is_piped()):
        refuse(arguments, "on standard input", ["--device"])
        unbuffered = cast(io.RawIOBase, getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
        return piped(unbuffered, rate, channels, channel)
    if source is None:
        refuse(arguments, "on a microphone", ["--channels"])
        return reopened(partial(microphone, arguments.device, rate, channel), stop)
    if "://" not in source:
        arguments.parser.error("SOURCE is a URL, or - for standard input; `fewsound detect` reads files")
    address = Address.parse(source, "SOURCE", ["rtsp", "http", "https"], "FEWSOUND_STREAM_PASSWORD")
    if address.scheme == "rtsp":
        refuse(arguments, "on RTSP", ["--device", "--rate", "--channels"])
        return reopened(partial(rtsp_stream, address, channel), stop)
    refuse(arguments, "on a URL", ["--device"])
    if rate is None:
        refuse(arguments, "on a URL without --rate", ["--channels"])
    return reopened(partial(http_stream, address, rate, channels, channel), stop)


@contextmanager
def _stopping_at_signals(stop: threading.Event) -> Iterator[list[int]]:
    """Stop between two blocks, so that pending events and clips come out. A second signal does not wait."""
    caught: list[int] = []

    def note(number: int, _frame: object) -> None:
        caught.append(number)
        if len(caught) > 1:
            raise KeyboardInterrupt
        stop.set()

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, note))
        yield caught


def _is_piped() -> bool:
    """A service's standard input is no terminal either, and it still means the microphone."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, AttributeError):
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)
