"""Opening the store that a read command works on."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from hookledger.events.errors import Failure
from hookledger.ledger.spool import Spool
from hookledger.ledger.sqlite import Ledger, is_corrupt
from hookledger.ledger.store import Store
from hookledger.sources.extras import needs_extra
from hookledger.sources.home import Home

if TYPE_CHECKING:
    from hookledger.ledger.postgres.store import TeamStore


def _drain_spool(home: Home) -> None:
    """Moves spooled calls into the ledger, so that readers see them. If it cannot take them yet, `doctor` says so."""
    if Spool(home.spools).waiting():
        from hookledger.service.recorder import UNAVAILABLE, Recorder  # It brings the whole engine with it.

        with closing(Recorder(home)) as recorder, suppress(*UNAVAILABLE):
            recorder.drain()


@contextmanager
def open_local(home: Home, *, create: bool = False) -> Iterator[Ledger]:
    """Opens the home's ledger for the length of the block, and turns SQLite's errors into a Failure.

    Without `create`, a ledger that does not exist yet reads as empty.
    """
    _drain_spool(home)
    try:
        with closing(Ledger(home.ledger, create=create)) as ledger:
            yield ledger
    except sqlite3.Error as error:
        cure = (
            "The next hook call sets it aside and starts a new one."
            if is_corrupt(error)
            else "Run `hookledger doctor`."
        )
        raise Failure(f"{home.ledger}: {error}. {cure}") from error


@contextmanager
def open_team(url: str) -> Iterator["TeamStore"]:
    """Connects to a team's server for the length of the block. It needs the `team` extra."""
    with needs_extra("team", "Reading a team's ledger"):
        from hookledger.ledger.postgres.server import Address
        from hookledger.ledger.postgres.store import TeamStore
    with Address(url).connect() as db:
        yield TeamStore(db)


@contextmanager
def open_store(home: Home, url: str | None = None) -> Iterator[Store]:
    """Opens a team's server if there is a URL, and otherwise the home's ledger."""
    if url is None:
        with open_local(home) as ledger:
            yield ledger
    else:
        with open_team(url) as store:
            yield store
