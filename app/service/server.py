"""The service: it keeps rules compiled and sessions folded between calls.

Trio owns its life: the workers, the beats, the maintenance and the ending. A call itself never passes through the loop.
Each worker is a thread that waits on the socket and answers one client at a time, because two hand-overs between the
loop and a thread cost as much as the pipeline does.
"""

import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import trio

import hookledger
from hookledger.events import limits
from hookledger.service import wire
from hookledger.service.client import SOCKET
from hookledger.service.log import Log
from hookledger.service.maintenance import run_maintenance
from hookledger.service.pipeline import Answer, Pipeline, Request
from hookledger.service.slow_rules import SWITCH_SECONDS, RunningCall
from hookledger.sources.home import Home

BEAT_SECONDS = 0.25
CLIENT_SECONDS = 5  # Past a client's own deadline.
SPARE_WORKERS = 2  # More are added while these are busy, so no client waits for another.


def _file_identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """Returns a file's inode and modification time, which change when it is replaced. None if it is gone."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _receive(connection: socket.socket) -> tuple[Request, str]:
    """Reads one whole request from a client. Returns it, and the client's interpreter."""
    if not (data := connection.recv(1 << 16)):
        raise ConnectionResetError
    chunks, missing = [data], wire.request_size(data) - len(data)
    while missing > 0:
        if not (chunk := connection.recv(min(missing, 1 << 20))):
            raise ConnectionResetError
        chunks.append(chunk)
        missing -= len(chunk)
    return wire.read_request(b"".join(chunks))


class Service:
    """Answers the hook calls that arrive on a listening socket.

    `release_lock` gives up the home's lock, so that a successor can start while the last calls here are finished. A
    `persistent` service does not leave when it is idle.
    """

    def __init__(
        self, home: Home, listener: socket.socket, release_lock: Callable[[], None], *, persistent: bool = False
    ) -> None:
        self._home = home
        self._listener = listener
        self._release_lock = release_lock
        self._persistent = persistent
        self._pipeline = Pipeline(home, watching=True)
        self._socket_identity = _file_identity(home.folder / SOCKET)
        self._code_identity = _file_identity(hookledger.__file__)
        self._launcher_identity = _file_identity(home.launcher)
        self._config = Answer().config
        self._last_call = time.monotonic()
        self._stop_requested = trio.Event()
        self._token = trio.lowlevel.current_trio_token()
        self._lock = threading.Lock()  # For what follows.
        self._stopped = False
        self._idle = self._busy = 0  # Counts of workers.
        self._waiting: dict[socket.socket, RunningCall] = {}  # Clients whose call is in the pipeline.

    def stop(self) -> None:
        """Asks the service to finish its calls and end. Any thread may call it."""
        self._stopped = True
        self._token.run_sync_soon(self._stop_requested.set)

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Serves until it is idle, stopped or outdated, or its socket is gone."""
        limiter = trio.CapacityLimiter(limits.WORKERS)

        async def worker() -> None:
            await trio.to_thread.run_sync(self._accept_clients, add_worker, abandon_on_cancel=True, limiter=limiter)

        def start_worker() -> None:
            if not self._stopped:
                nursery.start_soon(worker)

        def add_worker() -> None:
            self._idle += 1
            self._token.run_sync_soon(start_worker)

        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._heartbeat)
                nursery.start_soon(run_maintenance, self._home, lambda: self._config)
                for _ in range(SPARE_WORKERS):
                    add_worker()
                task_status.started()
                await self._stop_requested.wait()
                self._stop_listening()
                while self._busy:
                    await trio.sleep(0.005)
                nursery.cancel_scope.cancel()
        finally:
            self._stop_listening()
            self._pipeline.close()

    def _has_socket(self) -> bool:
        """Whether the socket file in the home is still the one that this service listens on."""
        return self._socket_identity is not None and _file_identity(self._home.folder / SOCKET) == self._socket_identity

    def _stop_listening(self) -> None:
        """Closes and removes the socket, and releases the lock. A second call does nothing."""
        with self._lock:
            self._stopped = True
        if self._listener.fileno() >= 0:
            if self._has_socket():
                with suppress(OSError):  # The home may be read-only by now.
                    (self._home.folder / SOCKET).unlink()
            with self._listener, suppress(OSError):  # Linux wakes the idle workers for this, and macOS for the close.
                self._listener.shutdown(socket.SHUT_RDWR)
            self._release_lock()

    async def _heartbeat(self) -> None:
        """Tells waiting clients that their call is slow, and the service not frozen. Ends an unneeded service."""
        while True:
            await trio.sleep(BEAT_SECONDS)
            with self._lock:
                for connection, running in self._waiting.items():
                    running.hurry()
                    with suppress(OSError):
                        os.write(connection.fileno(), b".")
            unused = 0 if self._busy or self._persistent else time.monotonic() - self._last_call
            if unused > self._config.idle_seconds or not self._has_socket():
                self.stop()

    def _accept_clients(self, add_worker: Callable[[], None]) -> None:
        """Runs one worker, which serves clients one after another.

        It adds a worker when it was the last idle one, and ends when enough others are idle.
        """
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                if self._stopped:
                    return
                time.sleep(BEAT_SECONDS)  # Out of descriptors, or the client has given up.
                continue
            with connection:
                with self._lock:
                    if self._stopped:
                        return  # The client sees the connection close, and starts a new service.
                    self._idle, self._busy = self._idle - 1, self._busy + 1
                    if not self._idle:
                        add_worker()
                self._serve_connection(connection)
            with self._lock:
                self._busy -= 1
                if self._idle >= SPARE_WORKERS:
                    return
                self._idle += 1

    def _is_outdated(self, python: str) -> bool:
        """Whether the package was upgraded, or the hook has been installed from the client's environment since.

        Otherwise one service serves every environment, or two that share a home would restart it at each call.
        A package that is gone counts only if the client has another, since no successor could do better.
        """
        code = _file_identity(hookledger.__file__)
        if code not in (self._code_identity, None):
            return True
        if self._persistent or os.path.dirname(python) == os.path.dirname(sys.executable):
            return False
        return os.path.exists(python) and (not code or _file_identity(self._home.launcher) != self._launcher_identity)

    def _send(self, connection: socket.socket, answer: Answer) -> None:
        """Sends an answer. If it is known not to have reached the host, that is recorded."""
        with self._lock:
            self._waiting.pop(connection, None)
        self._config, self._last_call = answer.config, time.monotonic()
        if not answer.config.service and not self._persistent:
            self.stop()
        try:
            connection.sendall(wire.write_answer(answer.output))
            receipt = connection.recv(1) if answer.on_lost else b""
        except TimeoutError:
            return  # Nothing is known of the reply.
        except OSError:
            receipt = b"L"  # The client has gone, and has not read the answer.
        if receipt and answer.on_lost:
            answer.on_lost(wire.read_receipt(receipt))

    def _serve_connection(self, connection: socket.socket) -> None:
        """Reads one request and runs it through the pipeline, while its client gets beats."""
        try:
            connection.settimeout(CLIENT_SECONDS)
            request, python = _receive(connection)
            if not request.host:
                connection.sendall(wire.write_answer(b""))
                return
        except OSError:
            return  # The client has stalled or gone.
        except ValueError as error:
            Log(self._home).fault("request refused", error, expected=True)
            return
        if self._is_outdated(python):
            self.stop()
            return
        running = RunningCall(self._pipeline, request, partial(self._send, connection))
        with self._lock:
            self._waiting[connection] = running
        running.run()


def serve(home: Home, lock: int, listener: socket.socket, *, persistent: bool = False) -> None:
    """Runs the service in this process, until it ends or a signal comes.

    A `persistent` one does not leave when idle.
    """

    async def main() -> None:
        service = Service(home, listener, lambda: os.close(lock), persistent=persistent)
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:

            async def stop_on_signal() -> None:
                await anext(signals)
                service.stop()

            async with trio.open_nursery() as nursery:
                nursery.start_soon(stop_on_signal)
                os.pwrite(lock, b"%d ready" % os.getpid(), 0)
                await service.run()
                nursery.cancel_scope.cancel()

    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # Modules live for ever, so no collection need look at them.
    gc.set_threshold(20_000)  # Or every few calls would pay for a collection.
    trio.run(main)
