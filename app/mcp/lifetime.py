"""When the server ends: soon after its host lets go, but never in the middle of a flash.

A host closes stdin, and a few seconds later kills the process group, which is sooner than a flash can be done. So the
process that the host started only waits, and a child in a session of its own serves.
"""

import os
import select
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable

import trio

from hookledger.boards.progress import background_tasks
from hookledger.events import limits

_GRACE_SECONDS = 1.5  # The official client waits 2 s after closing stdin.
_POLL_SECONDS = 0.05
_HOST_SECONDS = 0.5
_EXIT_POLLS = 20  # A second, for the last answers to be read.


def serve_in_child(serve: Callable[[int], None]) -> int:
    """Runs `serve` in a forked child with its own session, and returns its exit status.

    `serve` gets a descriptor that turns readable when its parent has gone.
    """
    host_pid = os.getppid()
    # Nothing is written to these pipes. Each turns readable when the process that holds its other end exits.
    parent_pipe, held_by_parent = os.pipe()
    child_pipe, held_by_child = os.pipe()
    if child := os.fork():
        os.close(held_by_child)
        while not select.select([child_pipe], [], [], _HOST_SECONDS)[0]:
            if os.getppid() != host_pid:  # Stdin stays open if another of the host's children has inherited it.
                return 0
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return status if status >= 0 else 128 - status
    os.close(held_by_parent)
    os.setsid()
    serve(parent_pipe)
    os._exit(0)  # The interpreter's own exit would flush to a pipe that may be full.


async def _wait_until_idle(busy: Callable[[], bool], polls: int) -> None:
    """Returns once `busy` has been false for that many polls in a row."""
    quiet = 0
    while quiet < polls:
        await trio.sleep(_POLL_SECONDS)
        quiet = 0 if busy() else quiet + 1


def exit_when_idle(closing: trio.Event, busy: Callable[[], bool]) -> None:
    """Starts a thread that ends the process once `closing` is set and no tool has run for a second.

    The SDK cannot be cancelled while it writes, so a host that has stopped reading would keep the server alive. It is a
    thread that waits, because the SDK's last flush can block the event loop itself.
    """

    def wait() -> None:
        quiet = 0
        while quiet < _EXIT_POLLS:
            time.sleep(_POLL_SECONDS)
            quiet = quiet + 1 if closing.is_set() and not busy() else 0
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


async def cancel_on_shutdown(scope: trio.CancelScope, closing: trio.Event, parent_pipe: int) -> None:
    """Cancels `scope` and sets `closing` on a signal, or when the parent has gone.

    It goes on taking signals afterwards, so that a second one does not cut a flash short.
    """

    def shut_down() -> None:
        scope.cancel()
        closing.set()

    async def watch_parent() -> None:
        await trio.lowlevel.wait_readable(parent_pipe)
        shut_down()

    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with background_tasks(watch_parent):
            async for _ in signals:
                shut_down()


async def read_requests(closing: trio.Event, busy: Callable[[], bool]) -> AsyncIterator[str]:
    """Yields the lines of stdin, and sets `closing` after the last.

    Unlike the SDK's reader it can be cancelled, and it lets quick calls answer after the end.
    """
    stdin = open(0, "rb", closefd=False)  # noqa: SIM115 - An abandoned thread may still be reading it.

    def read() -> bytes:
        line = piece = stdin.readline(limits.MCP_MESSAGE_BYTES)
        while piece and not piece.endswith(b"\n"):  # The rest of an overlong line goes, and its start is no JSON.
            piece = stdin.readline(limits.MB)
        return line

    while line := await trio.to_thread.run_sync(read, abandon_on_cancel=True):
        if line.strip():
            yield line.decode("utf-8-sig", "replace")
    with trio.move_on_after(_GRACE_SECONDS):
        await _wait_until_idle(
            busy, 2
        )  # A request that was just read has not begun, and an answer may not be written yet.
    closing.set()
