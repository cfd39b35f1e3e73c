"""Copying the local ledger to a team's server: once, or for as long as the process lives."""

import fcntl
import os
import random
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import Failure
from hookledger.events.redaction.redactor import storable
from hookledger.history.stores import open_local
from hookledger.ledger.postgres.sender import send
from hookledger.ledger.postgres.server import Address, Connection, migrate
from hookledger.sources.home import Home

POLL_SECONDS = 1.0
IDLE_SECONDS = 30  # Then a follower gives its connection back, so that only working machines hold one.


class Synced(Struct, frozen=True):
    """The result of a sync: how many events were sent, and the last position that the server has."""

    sent: int
    position: int
    ledger_id: str


def _catch_up(home: Home, db: Connection, progress: Callable[[int], None] = lambda sent: None) -> Synced:
    """Sends what the server lacks over an open connection."""
    machine = storable(f"{socket.gethostname()}:{home.folder}").decode()
    with open_local(home) as ledger:
        synced = Synced(0, 0, ledger.id)
        for sent, position in send(db, ledger, machine):
            synced = Synced(synced.sent + sent, position, ledger.id)
            progress(sent)
    return synced


def sync(home: Home, address: Address, progress: Callable[[int], None] = lambda sent: None) -> Synced:
    """Brings the server's schema up to date and sends what it lacks, once. `progress` gets each batch's count."""
    with address.connect() as db:
        migrate(db)
        return _catch_up(home, db, progress)


@contextmanager
def follower_lock(home: Home, address: Address) -> Iterator[bool]:
    """Tries to become the one process that follows this home to this server, and gives whether it did."""
    home.make()
    with open(home.folder / f"sync-{sha256(address.name.encode()).hexdigest()[:12]}.lock", "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


def _has_unsent_events(home: Home, synced: Synced) -> bool:
    with open_local(home) as ledger:  # Afresh each time: the file can be created or replaced meanwhile.
        position = ledger.head().position
        return position > 0 and (ledger.id, position) != (synced.ledger_id, synced.position)


def _sync_until_idle(home: Home, address: Address) -> Iterator[Synced]:
    """Syncs over one connection whenever the ledger grows, and ends once it has been idle for a while."""
    with address.connect() as db:
        migrate(db)
        synced = _catch_up(home, db)
        yield synced
        worked = time.monotonic()
        while time.monotonic() - worked < IDLE_SECONDS:
            time.sleep(POLL_SECONDS)
            if _has_unsent_events(home, synced):
                synced = _catch_up(home, db)
                yield synced
                worked = time.monotonic()


def follow(home: Home, address: Address) -> Iterator[Synced | Failure]:
    """Keeps syncing for ever, and yields the outcome of each attempt. It waits longer after each failure in a row."""
    pause = POLL_SECONDS
    while True:
        try:
            for synced in _sync_until_idle(home, address):
                pause = POLL_SECONDS
                yield synced
            while not _has_unsent_events(home, synced):
                time.sleep(POLL_SECONDS)
        except (Failure, OSError) as error:
            yield Failure(str(error))
            time.sleep(random.uniform(pause / 2, pause))  # So that a team does not return to a server all at once.
            pause = min(2 * pause, limits.SYNC_RETRY_SECONDS)


def exit_with_parent(parent: int) -> None:
    """Blocks while `parent` is this process's parent, and then exits. The server rolls back an unfinished batch."""
    while os.getppid() == parent:
        time.sleep(POLL_SECONDS / 2)
    os._exit(0)
