"""Running, finding and stopping a home's service."""

import os
import signal
import socket
import time
from contextlib import chdir, suppress

from msgspec import Struct

from hookledger.events.errors import Failure
from hookledger.service import client
from hookledger.sources.home import Home

STOP_SECONDS = 3


class ServiceStatus(Struct, frozen=True):
    """Whether a home's service answers. One with a pid that is not `running` is there but silent."""

    running: bool
    pid: int | None


def _pid(home: Home) -> int:
    """Returns the pid of the home's service, or 0."""
    if not home.folder.is_dir():
        return 0
    with chdir(home.folder):
        return client.lock_holder()[0]


def status(home: Home) -> ServiceStatus:
    """Finds the home's service, and asks whether it answers."""
    if not (pid := _pid(home)):
        return ServiceStatus(False, None)
    try:
        with chdir(home.folder):
            client.exchange(client.PING_REQUEST)[0].close()
    except (OSError, ValueError):
        return ServiceStatus(False, _pid(home) or None)
    return ServiceStatus(True, pid)


def stop(home: Home) -> int | None:
    """Stops the home's service, by force if it does not go. Returns its pid, or None if there was none."""
    if not (pid := _pid(home)):
        return None
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, stop_signal)
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if _pid(home) != pid:
                return pid
            time.sleep(0.01)
    raise Failure(f"The service (pid {pid}) did not stop.")


def run(home: Home) -> None:
    """Serves in the foreground until a signal ends it."""
    from hookledger.service.server import serve  # Only this needs trio.
    from hookledger.service.workers import Workers

    home.make()
    os.umask(0o077)
    with chdir(home.folder):
        acquired = client.acquire_socket()
    if not acquired:
        raise Failure(f"A service is running already (pid {_pid(home)}). `hookledger service stop` ends it.")
    workers = Workers(home, socket.socket(fileno=acquired[1].detach()), persistent=True)
    workers.take_over_process(acquired[0])
    serve(workers, acquired[0])
