"""The pieces that commands' parsers are made of."""

import argparse
import textwrap
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = argparse._SubParsersAction

Run = Callable[[argparse.Namespace], int | None]


class _Store(argparse.Action):
    """Also notes that the option was given. A list that is given again grows."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        flag: str | None = None,
    ) -> None:
        if isinstance(values, list) and self.dest in namespace.given:
            values = [*getattr(namespace, self.dest), *values]
        setattr(namespace, self.dest, values)
        namespace.given = {*namespace.given, self.dest}


class Once(_Store):
    """For data: a second value must not silently replace the first."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        flag: str | None = None,
    ) -> None:
        if self.dest in namespace.given:
            parser.error(f"{flag} can be given only once")
        super().__call__(parser, namespace, values, flag)


def refuse(arguments: argparse.Namespace, mode: str, flags: Iterable[str]) -> None:
    """Stop if any of these options was given, since it would have no effect in this `mode`."""
    for flag in flags:
        action = arguments.parser._option_string_actions[flag]
        if action.dest in arguments.given or getattr(arguments, action.dest) != action.default:
            arguments.parser.error(f"{flag} has no effect {mode}")


def refuse_all_but(arguments: argparse.Namespace, mode: str, honoured: Collection[str]) -> None:
    flags = (action.option_strings[-1] for action in arguments.parser._actions if action.option_strings)
    refuse(arguments, mode, [flag for flag in flags if flag not in ("--help", *honoured)])


def command(
    commands: Commands, name: str, run: Run, summary: str, examples: Sequence[str]
) -> argparse.ArgumentParser:
    """Add a command. `run` returns the exit status, or None for success."""
    parser = commands.add_parser(
        name,
        help=summary,
        description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}.", 79),
        epilog="examples:\n" + "".join(f"  {example}\n" for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.register("action", None, _Store)
    parser.set_defaults(run=run, parser=parser, given=set())
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")
    return value


def add_model(parser: argparse.ArgumentParser) -> None:
    """A classifier file, and the way to say where its encoder is now."""
    parser.add_argument("model", metavar="MODEL", help="a classifier file")
    parser.add_argument("--encoder", help="use this encoder, or this new place of the file's own")


def add_encoder(parser: argparse.ArgumentParser, several: bool = False) -> None:
    choices = "fast, default, best, a backbone's name, a Hub id, a folder or an ONNX file"
    parser.add_argument(
        "--encoder",
        nargs=1 if several else None,
        default=["default"] if several else "default",
        help=f"{choices}{'; give it again to compare several' if several else ''} (default: default)",
    )


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    parser.add_argument(
        "--format",
        choices=["table", "csv", "jsonl", *more],
        default="table",
        help="how to print the results (default: table)",
    )


def add_channel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--channel",
        action=Once,
        type=positive,
        metavar="N",
        help="hear only this microphone, counted from 1 (default: all, mixed)",
    )


def add_clips(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clips",
        type=Path,
        metavar="FOLDER",
        help="also write each event's audio, in a folder for its class",
    )


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split", action=Once, help="use this split of DATA, several joined by commas, or all"
    )


def add_skip_bad(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--skip-bad", action="store_true", help="leave out unreadable or silent clips")


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="audio files, or folders of them")


def add_min_confidence(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--min-confidence",
        type=share,
        default=0.5,
        metavar="P",
        help="lower for near misses too, higher for fewer false alarms (default: 0.5)",
    )


def add_annotations(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--annotations",
        action=Once,
        metavar="PATH",
        help="label files that are not named after DATA's recordings",
    )
