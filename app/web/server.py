"""Serving the routes on a loopback port until a signal ends it."""

import errno
import secrets
import signal
import socket
from collections.abc import Callable
from typing import cast

import trio
from hypercorn.config import Config
from hypercorn.trio import serve as serve_app
from hypercorn.typing import ASGIFramework

from hookledger.events.errors import BadInput, Failure
from hookledger.web.routes import Opener, build_app
from hookledger.web.views import Machine

USUAL_PORT = 7468  # The same from run to run, so that links keep working.
_ADDRESS = "127.0.0.1"


def listen(port: int | None) -> socket.socket:
    """Opens a listening socket on loopback. Without a port it takes the usual one or, if that is in use, any."""
    if not 0 <= (port or 0) <= 65535:
        raise BadInput(f"--port {port} is not a port. Give one from 1 to 65535, or 0 for any that is free.")
    try:
        return socket.create_server((_ADDRESS, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise Failure(f"Port {port} {cause}. Give another with --port, or --port 0 for any that is free.") from error


async def serve(opener: Opener, machine: Machine, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Serves the page with a new token, until SIGINT or SIGTERM.

    `announce` gets the page's address, with the token, once a signal would be taken quietly.
    """
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    config = Config()
    config.bind, config.loglevel = [f"fd://{listener.detach()}"], "WARNING"
    config.graceful_timeout, config.include_server_header = 0, False  # A reader loses nothing by being cut off.
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:

        async def signalled() -> None:
            await anext(signals)

        announce(f"http://{_ADDRESS}:{port}/?token={token}")
        app = cast(ASGIFramework, build_app(opener, token, machine))
        await serve_app(app, config, shutdown_trigger=signalled, mode="asgi")
