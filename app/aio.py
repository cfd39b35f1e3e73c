"""Reading and following the local ledger from asyncio.

async for entry in hookledger.aio.follow(after=checkpoint):
    evolve(state, entry.event)
    checkpoint = entry.position
"""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import aiosqlite
from msgspec import Struct

from hookledger.events import codec
from hookledger.events.base import Record
from hookledger.events.errors import BadInput, Failure
from hookledger.ledger import schema
from hookledger.ledger.sqlite import inflate
from hookledger.sources.home import Home, find_home

__all__ = ["Entry", "follow", "read"]

_PAGE = 500
_POLL_SECONDS = 0.2
_ROWS = f"""SELECT position, idx, time, body, host, session_id FROM events JOIN streams ON number = stream
            WHERE position > ? AND body IS NOT NULL ORDER BY position LIMIT {_PAGE}"""
_STATE = "SELECT id, coalesce((SELECT max(position) FROM events), checkpoint_position) FROM ledger"


class Entry(Record, frozen=True, gc=False):
    """A record, whole, with the stream that it belongs to. Its `position` is the checkpoint to resume after."""

    ledger_id: str
    host: str
    session_id: str


class _Page(Struct, frozen=True):
    ledger_id: str = ""
    head: int = 0
    stored: list[Entry] = []
    blobs: dict[str, bytes] = {}  # Compressed.

    def entries(self) -> Iterator[Entry]:
        for entry in self.stored:
            event = codec.unpack(entry.event, lambda key: inflate(key, self.blobs.get(key)))
            yield Entry(entry.position, entry.index, entry.time, event, entry.ledger_id, entry.host, entry.session_id)


async def _fetch(db: aiosqlite.Connection, path: Path, after: int) -> _Page:
    await db.execute("BEGIN")  # One snapshot, so that `forget` cannot take a blob from between the two queries.
    [(version,)] = await db.execute_fetchall("PRAGMA user_version")
    if version > schema.FORMAT:
        raise Failure(f"{path} was written by a later release. Upgrade hookledger.")
    if not version:  # It is being created.
        return _Page()
    [(ledger_id, head)] = await db.execute_fetchall(_STATE)
    stored = [
        Entry(position, index, time, codec.decode(body), ledger_id, host, session_id)
        for position, index, time, body, host, session_id in await db.execute_fetchall(_ROWS, (after,))
    ]
    cited = [bytes.fromhex(key) for key in {key for entry in stored for key in entry.event.blobs.values()}]
    found = await db.execute_fetchall(
        f"SELECT hash, data FROM blobs WHERE hash IN ({','.join('?' * len(cited))})", cited
    )
    return _Page(ledger_id, head, stored, {name.hex(): data for name, data in found})


async def _page(path: Path, after: int) -> _Page:
    """Reads the events that follow a position, a page of them.

    No connection stays open between pages, so a consumer can stop anywhere and a slow one holds nothing up.
    """
    if not path.exists():
        return _Page()
    try:
        async with aiosqlite.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None) as db:
            return await _fetch(db, path, after)
    except sqlite3.Error as error:
        raise Failure(f"{path}: {error}. Run `hookledger doctor`.") from error


async def _entries(after: int, home: str | os.PathLike[str] | None, *, forever: bool) -> AsyncIterator[Entry]:
    path, ledger_id = (find_home() if home is None else Home(home)).ledger, ""
    while True:
        page = await _page(path, after)
        if ledger_id not in ("", page.ledger_id):
            raise Failure(f"{path} was replaced by another ledger. Start again from position 0.")
        if after > page.head:
            raise BadInput(f"{path} ends at position {page.head}, so {after} is not a checkpoint of it. Start from 0.")
        ledger_id = page.ledger_id
        for entry in page.entries():
            yield entry
        if len(page.stored) == _PAGE:
            after = page.stored[-1].position
        elif forever:
            after = page.head
            await asyncio.sleep(_POLL_SECONDS)
        else:
            return


def read(after: int = 0, *, home: str | os.PathLike[str] | None = None) -> AsyncIterator[Entry]:
    """Every event past position `after`, in order, but for those that were forgotten."""
    return _entries(after, home, forever=False)


def follow(after: int = 0, *, home: str | os.PathLike[str] | None = None) -> AsyncIterator[Entry]:
    """The same, and then each new event as it is appended. It waits for a ledger that does not exist yet."""
    return _entries(after, home, forever=True)
