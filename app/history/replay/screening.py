"""Finds, on every core, the sessions that replay exactly, so that only the others need a closer look."""

import gc
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

from hookledger.events import limits
from hookledger.history.replay.rerun import rerun
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import TRANSCRIPT, Stream

_SESSIONS_AT_A_TIME = 4


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C too, and ends the pool.
    gc.freeze()
    gc.set_threshold(20_000)


@cache
def _ledger_at(path: Path) -> Ledger:
    return Ledger(path, create=False)


def _exact_calls(path: Path, stream: Stream) -> int | None:
    """Counts a session's calls if each is decided as it was. Returns None at the first that is not."""
    if stream.origin == TRANSCRIPT:
        return None
    count = 0
    for call in rerun(_ledger_at(path), stream):
        if call.differs:
            return None
        count += 1
    return count


def screen(ledger: Ledger, streams: Sequence[Stream]) -> Iterator[int | None]:
    """Yields for each stream the number of its calls if it is known to replay exactly, and otherwise None.

    Nothing is known where there is too little work, or too few cores, to be worth starting processes.
    """
    workers = min(os.cpu_count() or 1, len(streams), limits.REPLAY_WORKERS)
    if workers < 2 or sum(stream.calls for stream in streams) < limits.CALLS_FOR_WORKERS:
        yield from (None for _ in streams)
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
    try:
        yield from pool.map(partial(_exact_calls, ledger.path), streams, chunksize=_SESSIONS_AT_A_TIME)
    finally:
        pool.shutdown(cancel_futures=True)
