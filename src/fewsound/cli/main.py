"""The `fewsound` command."""

import argparse
import errno
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from fewsound.cli.output import say
from fewsound.errors import FewsoundError

_COMMAND_MODULES = "demo teach predict detect listen serve describe evaluate train reproduce reference"
_ADVICE: dict[int | None, str] = {
    errno.ENOSPC: "; make room, and run the command again",
    errno.EROFS: "; write somewhere else",
}
_EXAMPLES = """examples:
  fewsound demo
  fewsound fit clips/ -o home.fewsound
  fewsound predict home.fewsound new/
  fewsound COMMAND --help
"""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fewsound",
        description="Learn your own sounds or words from a few clips.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in _COMMAND_MODULES.split():
        import_module(f"fewsound.cli.{module}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.version:
        from importlib.metadata import version

        print("fewsound", version("fewsound"))
        return 0
    if "run" not in arguments:
        parser.print_help()
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Before NumPy loads: its own threads would spin against the ones that embed clips.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from fewsound.storage import kept_if_read

    log, messages = logging.getLogger("fewsound"), _Messages()
    log.setLevel(logging.INFO)
    log.addHandler(messages)
    try:
        with kept_if_read(getattr(arguments, "output", None) or ""):
            status = arguments.run(arguments) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except FewsoundError as error:
        say(f"error: {error}")
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        say(f"error: {problem}{_ADVICE.get(error.errno, '')}")
    except MemoryError:
        say("error: out of memory; free some, or split the job")
    finally:
        log.removeHandler(messages)
    return 1
