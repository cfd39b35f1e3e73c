"""How a long device operation tells its caller where it is, and lets other tasks run meanwhile."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Literal

import trio
from msgspec import Struct

from hookledger.devices.recording import Totals

_REPORT_SECONDS = 0.25
_TURN_SECONDS = 0.001  # An answer to a request takes the event loop a dozen turns, and each waits for one of ours.


class Progress(Struct, frozen=True, kw_only=True):
    """A report on a running operation.

    `elapsed` and `seconds` are those of the stage. `message` says it all in one line.
    """

    stage: Literal["listening", "computing", "flashing"]
    message: str
    elapsed: float
    seconds: float | None = None
    status: str = ""
    rate: float = 0  # Readings a second, lately.
    threshold: float | None = None
    totals: Totals | None = None
    last_lines: tuple[str, ...] = ()


OnProgress = Callable[[Progress], Awaitable[None]]


@asynccontextmanager
async def background_tasks(*tasks: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Runs tasks for as long as the block. A lone error comes out as itself, so that callers can catch it."""
    try:
        async with trio.open_nursery() as nursery:
            for task in tasks:
                nursery.start_soon(task)
            yield
            nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        errors = [error for error in group.exceptions if not isinstance(error, trio.Cancelled)]
        if len(errors) != 1:
            raise
        raise errors[0] from errors[0].__cause__


async def report(on_progress: OnProgress | None, snapshot: Callable[[float], Progress]) -> None:
    """Tells `on_progress` a new snapshot a few times a second, until it is cancelled.

    Run it as a task of its own, so that a slow listener costs no data. `snapshot` is given the time elapsed.
    """
    started = trio.current_time()
    while on_progress:
        await on_progress(snapshot(trio.current_time() - started))
        await trio.sleep(_REPORT_SECONDS)


class TimeSlicer:
    """Lets other tasks run during a computation. A thread would not do: it would hold the interpreter's lock."""

    def __init__(self) -> None:
        self._until = 0.0

    async def yield_if_due(self) -> None:
        """Lets other tasks run if this one has used up its slice of time. It is not a point of cancellation."""
        if trio.current_time() >= self._until:
            await trio.lowlevel.cancel_shielded_checkpoint()
            self._until = trio.current_time() + _TURN_SECONDS
