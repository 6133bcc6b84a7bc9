"""The app on a socket."""

import errno
import os
import socket
from urllib.parse import quote

import numpy as np
import uvicorn

from fewsound.errors import FewsoundError
from fewsound.studio import limits
from fewsound.studio.access import token_for
from fewsound.studio.app import create_app
from fewsound.studio.project import Project


class Server:
    """It holds the port from the moment it is made. Port 0 takes a free one."""

    def __init__(self, project: Project, host: str, port: int, token: str | None = None) -> None:
        self.token = token_for(host, token)
        self._socket = _listen(host, port)
        _warm_up(project)
        settings = uvicorn.Config(
            create_app(project, self.token),
            log_level="warning",
            access_log=False,  # it would show tokens
            server_header=False,
            ws_max_size=limits.STREAM_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(settings)

    @property
    def url(self) -> str:
        """The page's address, with the token if there is one."""
        host, port = self._socket.getsockname()[:2]
        host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        return f"http://{host}:{port}/" + (f"?token={quote(self.token, safe='')}" if self.token else "")

    def run(self) -> None:
        """Serve until a signal comes, or another thread calls `stop`."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OverflowError as error:
        raise FewsoundError(f"a port is a number from 0 to 65535, not {port}") from error
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise FewsoundError(f"port {port} is in use; choose another with --port") from error
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise FewsoundError(f"cannot listen on {host}, port {port}: {reason}") from error
    # Connections inherit this. asyncio sets it only on sockets of its own, and without it answers wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(project: Project) -> None:
    """Download and open the encoder now, where the terminal shows progress and errors."""
    encoder = project.current().encoder
    encoder.vector(np.zeros(encoder.sample_rate, np.float32))
