import argparse
import os

from fewsound.cli.arguments import Commands, add_min_confidence, command, refuse, whole
from fewsound.cli.output import say
from fewsound.errors import require_extra


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "serve",
        run,
        "teach, test and review in a browser, and answer over HTTP or Wyoming",
        [
            "fewsound serve",
            "fewsound serve home.fewsound --port 9000",
            "fewsound serve home.fewsound --read-only --host 0.0.0.0",
            "fewsound serve wake.fewsound --wyoming 10400",
        ],
    )
    parser.add_argument(
        "model",
        nargs="?",
        default="studio.fewsound",
        metavar="MODEL",
        help="a classifier file, which the first change makes if it is new (default: studio.fewsound)",
    )
    parser.add_argument("--encoder", help="the encoder for a new file, or in place of the file's own")
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="0 takes a free one (default: 8000)"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="any address but loopback needs a token (default: 127.0.0.1)"
    )
    parser.add_argument(
        "--token", help="what clients must send (default: FEWSOUND_TOKEN, or a new one if needed)"
    )
    parser.add_argument(
        "--read-only", action="store_true", help="change nothing, and keep the examples private"
    )
    parser.add_argument(
        "--wyoming",
        type=whole,
        metavar="PORT",
        help="be a wake-word service for Home Assistant instead; it has no token, on any --host",
    )
    add_min_confidence(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.wyoming is None:
        refuse(arguments, "without --wyoming", ["--min-confidence"])
        _serve_studio(arguments)
    else:
        refuse(arguments, "with --wyoming", ["--port", "--token", "--read-only"])
        _serve_wake_words(arguments)


def _serve_wake_words(arguments: argparse.Namespace) -> None:
    require_extra("home-assistant", "wyoming")
    import asyncio

    from fewsound.service.wake_words import serve_wake_words
    from fewsound.service.watched import Watched

    with Watched(arguments.model, arguments.encoder) as watched:

        def announce(address: str) -> None:
            say(f"Serving the wake words {', '.join(watched.classifier.labels)}. Ctrl-C stops.")
            print(address, flush=True)

        host, port = arguments.host, arguments.wyoming
        asyncio.run(serve_wake_words(watched, host, port, arguments.min_confidence, announce))


def _serve_studio(arguments: argparse.Namespace) -> None:
    require_extra("serve", "fastapi", "uvicorn", "websockets", "python_multipart")
    from fewsound.studio.project import Project
    from fewsound.studio.server import Server

    project = Project(arguments.model, arguments.encoder, arguments.read_only)
    server = Server(
        project, arguments.host, arguments.port, arguments.token or os.environ.get("FEWSOUND_TOKEN")
    )
    if project.read_only:
        say(f"Serving {arguments.model}, read-only. Ctrl+C stops it.")
    else:
        place = arguments.model if project.revision else f"a new file, {arguments.model}"
        say(f"Open this in a browser. Every change is saved to {place}. Ctrl+C stops the server.")
    print(server.url, flush=True)
    server.run()
