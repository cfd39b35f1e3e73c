"""The search index as a file: taking turns at it, and getting rid of it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hookledger.events import limits
from hookledger.sources.home import Home


def index_path(home: Home) -> Path:
    """Returns where a home's index is kept."""
    return home.folder / "search.db"


def discard_index(home: Home) -> None:
    """Deletes the index, which the next search builds again.

    This is how it forgets, since FTS5 keeps a deleted row's words in old segments and free pages. It waits for nobody:
    a search that is indexing goes on writing to a file that has no name, until SQLite notices and it starts over.
    """
    for ending in ("", "-journal"):
        Path(f"{index_path(home)}{ending}").unlink(missing_ok=True)


def _wait_for_lock(descriptor: int) -> None:
    deadline = time.monotonic() + limits.SEARCH_WAIT_SECONDS
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _stamp(home: Home) -> bytes:
    """Returns the index's size and the time of its last change, or nothing if there is no index."""
    with suppress(FileNotFoundError):
        status = index_path(home).stat()
        return f"{status.st_size} {status.st_mtime_ns}".encode()
    return b""


@contextmanager
def turn_at_index(home: Home) -> Iterator[None]:
    """Keeps other searches from the index for the length of the block. Raises OSError if the turn does not come.

    SQLite does not notice every damage. So the lock's file says how the last search left the index, and one that
    something else has written to since is discarded. After a search that was killed it says nothing.
    """
    with open(os.open(home.folder / "search.lock", os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as lock:
        _wait_for_lock(lock.fileno())
        if lock.read() not in (b"", _stamp(home)):
            discard_index(home)
        lock.truncate(0)
        yield
        os.pwrite(lock.fileno(), _stamp(home), 0)
