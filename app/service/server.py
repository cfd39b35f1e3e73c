"""The service: it keeps rules compiled and sessions folded between calls.

Trio owns its life: the workers' threads, the beats, the maintenance and the ending.
"""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import trio

from hookledger.events import limits
from hookledger.service.maintenance import run_maintenance
from hookledger.service.workers import BEAT_SECONDS, Workers


async def _heartbeat(workers: Workers) -> None:
    while True:
        await trio.sleep(BEAT_SECONDS)
        workers.beat()


async def run_service(
    workers: Workers, release_lock: Callable[[], None], *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
) -> None:
    """Serves until it is idle, stopped or outdated, or its socket is gone.

    `release_lock` gives up the home's lock, so that a successor can start while the last calls here are finished.
    """
    token, stop_requested = trio.lowlevel.current_trio_token(), trio.Event()
    work = partial(
        trio.to_thread.run_sync, workers.work, abandon_on_cancel=True, limiter=trio.CapacityLimiter(limits.WORKERS)
    )

    def request_stop() -> None:
        with suppress(trio.RunFinishedError):  # A second signal may come while the process exits.
            token.run_sync_soon(stop_requested.set)

    def start_worker() -> None:
        if not workers.stopped:
            nursery.start_soon(work)

    def stop_listening() -> None:
        if workers.stop_listening():
            release_lock()

    workers.on_stop = request_stop
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_heartbeat, workers)
            nursery.start_soon(run_maintenance, workers.home, lambda: workers.config)
            workers.hand_over(partial(token.run_sync_soon, start_worker))
            task_status.started()
            if not workers.stopped:
                await stop_requested.wait()
            stop_listening()
            while workers.busy:
                await trio.sleep(0.005)
            nursery.cancel_scope.cancel()
    finally:
        stop_listening()
        workers.close()


def serve(workers: Workers, lock: int) -> None:
    """Runs the service in this process, until it ends or a signal comes."""
    gc.freeze()  # Modules live for ever, so no collection need look at them.
    gc.set_threshold(20_000)  # Or every few calls would pay for a collection.
    gc.enable()
    trio.run(run_service, workers, partial(os.close, lock))
