"""The search index as a file: taking turns at it, and getting rid of it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def turn_at_index(home: Home) -> Iterator[None]:
    """Keeps other searches from the index for the length of the block. Raises OSError if the turn does not come."""
    deadline = time.monotonic() + limits.SEARCH_WAIT_SECONDS
    with open(os.open(home.folder / "search.lock", os.O_RDWR | os.O_CREAT, 0o600), "rb") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        yield
