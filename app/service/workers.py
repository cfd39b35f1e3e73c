"""The threads that answer the service's clients. They need no trio, so they can start before that is imported.

Each worker waits on the socket and answers one client at a time. A call never passes through trio's loop, because two
hand-overs between the loop and a thread cost as much as the pipeline does.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import hookledger
from hookledger.events import limits
from hookledger.service import wire
from hookledger.service.client import SOCKET
from hookledger.service.log import Log
from hookledger.service.pipeline import Answer, Pipeline, Request
from hookledger.service.slow_rules import SWITCH_SECONDS, RunningCall
from hookledger.sources.home import Home
from hookledger.sources.parse_cache import ParseCache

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


class Workers:
    """Answers the hook calls that arrive on a listening socket. A `persistent` service does not leave when idle."""

    def __init__(self, home: Home, listener: socket.socket, *, persistent: bool = False) -> None:
        self.home = home
        self.config = Answer().config  # That of the latest call.
        self.on_stop: Callable[[], None] = lambda: None
        self._has_served = threading.Event()
        self._start_thread: Callable[[], None] = self._start_plain_thread
        self._listener = listener
        self._persistent = persistent
        self._pipeline = Pipeline(home, parses=ParseCache(home))
        self._socket_identity = _file_identity(home.folder / SOCKET)
        self._code_identity = _file_identity(hookledger.__file__)
        self._launcher_identity = _file_identity(home.launcher)
        self._last_call = time.monotonic()
        self._handed_over = threading.Event()
        self._lock = threading.Lock()  # For what follows.
        self.stopped = False
        self._idle = self.busy = 0  # Counts of workers.
        self._waiting: dict[socket.socket, RunningCall] = {}  # Clients whose call is in the pipeline.

    def take_over_process(self, lock: int) -> None:
        """Tunes the interpreter for the workers, has signals stop them, and notes in the lock that they are ready."""
        sys.setswitchinterval(SWITCH_SECONDS)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self.stop())
        os.pwrite(lock, b"%d ready" % os.getpid(), 0)

    def start_early(self) -> None:
        """Starts to work and to beat on plain threads, until `hand_over`."""
        with self._lock:
            self._add_worker()
        threading.Thread(target=self._beat_until_handed_over, daemon=True).start()

    def wait_for_first_answer(self) -> None:
        """Returns once a client has been served, or the service is to end."""
        while not self.stopped and not self._has_served.wait(BEAT_SECONDS):
            pass

    def _beat_until_handed_over(self) -> None:
        while not self._handed_over.wait(BEAT_SECONDS):
            self.beat()

    def hand_over(self, start_thread: Callable[[], None]) -> None:
        """Leaves the beats to the caller, and has `start_thread` run `work` for each worker that is added from now."""
        self._pipeline.observer.cache.start_watching()  # Only now, since inotify's library is slow to load.
        self._handed_over.set()
        with self._lock:
            self._start_thread = start_thread
            while self._idle < SPARE_WORKERS:
                self._add_worker()

    def _start_plain_thread(self) -> None:
        threading.Thread(target=self.work, daemon=True).start()

    def _add_worker(self) -> None:
        self._idle += 1
        self._start_thread()

    def stop(self) -> None:
        """Asks the service to finish its calls and end. Any thread may call it, and so may a signal handler."""
        self.stopped = True
        self.on_stop()

    def close(self) -> None:
        self._pipeline.close()

    def _has_socket(self) -> bool:
        """Whether the socket file in the home is still the one that this service listens on."""
        return self._socket_identity is not None and _file_identity(self.home.folder / SOCKET) == self._socket_identity

    def stop_listening(self) -> bool:
        """Closes and removes the socket. Returns False if that has been done before."""
        with self._lock:
            self.stopped = True
        if self._listener.fileno() < 0:
            return False
        if self._has_socket():
            with suppress(OSError):  # The home may be read-only by now.
                (self.home.folder / SOCKET).unlink()
        with self._listener, suppress(OSError):  # Linux wakes the idle workers for this, and macOS for the close.
            self._listener.shutdown(socket.SHUT_RDWR)
        return True

    def beat(self) -> None:
        """Tells waiting clients that their call is slow, and the service not frozen. Ends an unneeded service."""
        with self._lock:
            for connection, running in self._waiting.items():
                running.hurry()
                with suppress(OSError):
                    os.write(connection.fileno(), b".")
        unused = 0 if self.busy or self._persistent else time.monotonic() - self._last_call
        if unused > self.config.idle_seconds or not self._has_socket():
            self.stop()

    def work(self) -> None:
        """Runs one worker, which serves clients one after another.

        It adds a worker when it was the last idle one, and ends when enough others are idle.
        """
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                if self.stopped:
                    return
                time.sleep(BEAT_SECONDS)  # Out of descriptors, or the client has given up.
                continue
            with connection:
                with self._lock:
                    if self.stopped:
                        return  # The client sees the connection close, and starts a new service.
                    self._idle, self.busy = self._idle - 1, self.busy + 1
                    if not self._idle and self.busy < limits.WORKERS:
                        self._add_worker()
                self._serve_connection(connection)
            self._has_served.set()
            with self._lock:
                self.busy -= 1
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
        return os.path.exists(python) and (not code or _file_identity(self.home.launcher) != self._launcher_identity)

    def _send(self, connection: socket.socket, answer: Answer) -> None:
        """Sends an answer. If it is known not to have reached the host, that is recorded."""
        with self._lock:
            self._waiting.pop(connection, None)
        self.config, self._last_call = answer.config, time.monotonic()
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
            Log(self.home).fault("request refused", error, expected=True)
            return
        if self._is_outdated(python):
            self.stop()
            return
        running = RunningCall(self._pipeline, request, partial(self._send, connection))
        with self._lock:
            self._waiting[connection] = running
        running.run()
