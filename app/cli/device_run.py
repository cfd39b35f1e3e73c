"""How a device command runs its tool: under the live view, obeying signals, and ending with a status."""

import os
import signal
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, TypeVar

import trio
from cyclopts import Parameter
from msgspec import structs

from hookledger.boards import calibrate as calibrating
from hookledger.boards import flash as flashing
from hookledger.boards import monitor as monitoring
from hookledger.boards import room
from hookledger.boards.device_context import find_device_context
from hookledger.boards.progress import background_tasks
from hookledger.cli.device_view import live_view
from hookledger.cli.options import project_root
from hookledger.cli.terminal import print_json, tell
from hookledger.tools.caller import Caller

T = TypeVar("T")
Port = Annotated[str, Parameter(help="A serial port such as /dev/ttyUSB0, or udp:HOST:PORT.")]

Result = monitoring.Monitored | calibrating.Calibration | flashing.Flashed | room.Take | room.Training


def caller_for(project: Path | None, *, attended: bool = False) -> Caller:
    """Builds the Caller that a tool needs, for this process and --project."""
    return Caller(find_device_context(project_root(project)), os.environ, attended=attended)


def run_live(
    port: str, tool: Callable[..., Awaitable[T]], caller: Caller, *given: object, stoppable: bool = False
) -> T:
    """Runs a tool under the live view. A signal stops it with a result if it can be, and else cancels it."""

    async def run() -> T:
        stop, scope = trio.Event(), trio.CancelScope()

        async def obey_signals() -> None:
            async for _ in signals:
                if stoppable:
                    stop.set()
                else:
                    scope.cancel()

        obeyed = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it.
            obeyed.append(signal.SIGHUP)
        with trio.open_signal_receiver(*obeyed) as signals, live_view(port) as show:
            async with background_tasks(obey_signals):
                with scope:
                    return await tool(structs.replace(caller, on_progress=show, stop=stop), *given)
        raise KeyboardInterrupt

    return trio.run(run)


def finish(result: Result, as_json: bool) -> int:
    """Prints a result's JSON if that was asked for, and its hint. Returns the exit status."""
    if as_json:
        print_json(result)
    sys.stdout.flush()
    if result.hint:
        tell(result.hint)
    return 0 if result.ok else 1
