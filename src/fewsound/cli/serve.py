import argparse
import os

from fewsound.cli.arguments import Commands, command
from fewsound.cli.output import say
from fewsound.errors import require_extra


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "serve",
        run,
        "teach, test and review in a browser, and answer over HTTP",
        [
            "fewsound serve",
            "fewsound serve home.fewsound --port 9000",
            "fewsound serve home.fewsound --read-only --host 0.0.0.0",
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


def run(arguments: argparse.Namespace) -> None:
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
