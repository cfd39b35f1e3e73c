"""The local ledger: appending to it, and the store contract over it."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from itertools import starmap
from pathlib import Path

import zstandard
from msgspec import structs

from hookledger.events import codec
from hookledger.events.base import Event
from hookledger.events.errors import Failure
from hookledger.events.facts import DeviceObserved
from hookledger.ledger import chain, schema
from hookledger.ledger.store import OWN_HOST, Checkpoint, Row, RowPage, Stream

STREAM_COLUMNS = "number, host, session_id, salt, origin, project, status, calls, length, started, updated"
ROW_COLUMNS = "position, stream, idx, time, body, digest, chain"
_PAGE = 1000  # Rows read at a time. An open cursor would keep the write-ahead log from being recycled.


def now() -> int:
    """Returns the time in Unix microseconds, as the ledger stores it."""
    return time.time_ns() // 1000


def inflate(key: str, data: bytes | None) -> bytes:
    """Decompresses a stored blob. Raises Failure if it is missing or does not hash to `key`."""
    try:
        content = None if data is None else zstandard.decompress(data)
    except (zstandard.ZstdError, TypeError, MemoryError):
        content = None
    if content is None or sha256(content).hexdigest() != key:
        raise Failure(f"blob {key[:12]} is {'missing' if data is None else 'damaged'}")
    return content


class Ledger:
    """One connection to a ledger file, for one thread at a time. It can be read as a `Store`."""

    def __init__(self, path: Path, *, create: bool = True, timeout: float = 10, durable: bool = False) -> None:
        self.path = path
        self.db = schema.connect(path, create=create, timeout=timeout, durable=durable)
        self.id: str = self.db.execute("SELECT id FROM ledger").fetchone()[0]
        self._compress = zstandard.ZstdCompressor(level=3).compress

    def close(self) -> None:
        """Closes the connection."""
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Holds the ledger's one write lock, so that what is read inside is still true at the commit."""
        self.db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.db.execute("COMMIT")
        finally:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")

    def open_stream(self, host: str, session_id: str, origin: str = "") -> Stream:
        """Returns the stream with this key, and starts it if there is none. Call it inside a transaction."""
        find = f"SELECT {STREAM_COLUMNS} FROM streams WHERE session_id = ? AND host = ? AND origin = ?"
        if not (row := self.db.execute(find, (session_id, host, origin)).fetchone()):
            insert = "INSERT INTO streams VALUES (NULL, ?, ?, ?, ?, '', '', 0, 0, 0, 0, 0)"
            self.db.execute(insert, (host, session_id, os.urandom(16), origin))
            row = self.db.execute(find, (session_id, host, origin)).fetchone()
        return Stream(self.id, *row)

    def append(self, stream: Stream, events: Iterable[Event], at: int) -> int:
        """Appends events at the time `at`, inside a transaction, and returns the first one's position.

        `stream` is as open_stream gave it in this transaction, with its project, status and calls brought up to date.
        """
        bodies = []
        blobs: dict[str, bytes] = {}
        for event in events:
            stored, cited = codec.pack(event)
            bodies.append((at, codec.encode(stored)))
            blobs |= cited
        return self.append_stored(stream, bodies, blobs)

    def append_stored(self, stream: Stream, bodies: list[tuple[int, bytes]], blobs: Mapping[str, bytes]) -> int:
        """Appends events that are encoded already, each with its time, and returns the first one's position.

        As with `append`, call it inside a transaction.
        """
        for key, content in blobs.items():
            self.keep_blob(stream, key, content)
        head = self.head()
        seal, previous, rows = chain.seal(stream.salt, stream.host, stream.session_id), head.chain, []
        for offset, (at, body) in enumerate(bodies):
            digest = chain.digest(seal, stream.length + offset, at, body)
            previous = chain.link(previous, digest)
            rows.append((head.position + 1 + offset, stream.number, stream.length + offset, at, body, digest, previous))
        self.db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        summary = (stream.project, stream.status, stream.calls, stream.length + len(rows))
        self.db.execute(
            "UPDATE streams SET project = ?, status = ?, calls = ?, length = ?, started = ?, updated = ?,"
            " last_position = ? WHERE number = ?",
            (*summary, stream.started or bodies[0][0], bodies[-1][0], rows[-1][0], stream.number),
        )
        return head.position + 1

    def keep_blob(self, stream: Stream, key: str, content: bytes) -> None:
        """Stores a blob, inside a transaction, until all the streams that it was kept for are forgotten."""
        name = bytes.fromhex(key)
        if not self.db.execute("SELECT 1 FROM blobs WHERE hash = ?", (name,)).fetchone():
            self.db.execute("INSERT INTO blobs VALUES (?, ?)", (name, self._compress(content)))
        self.db.execute("INSERT OR IGNORE INTO blob_refs VALUES (?, ?)", (name, stream.number))

    def record(self, host: str, session_id: str, events: Iterable[Event], project: str = "", status: str = "") -> int:
        """Appends events that depend on no state, in a transaction of their own. They must be redacted already."""
        with self.transaction():
            stream = self.open_stream(host, session_id)
            stream = structs.replace(stream, project=project or stream.project, status=status or stream.status)
            return self.append(stream, events, now())

    def signal(self, project: str, incident: DeviceObserved) -> None:
        """Lets the sessions of a project observe a device's trouble. `incident.device` is its stream's session id."""
        with self.transaction():
            row = (project, self.open_stream("device", incident.device).number, incident.topic, now())
            self.db.execute("INSERT OR REPLACE INTO signals VALUES (?, ?, ?, ?, ?)", (*row, codec.encode(incident)))

    def signals(self, project: str, since: int) -> list[DeviceObserved]:
        """Returns the device incidents that were signalled to a project at or after the time `since`."""
        rows = self.db.execute("SELECT body FROM signals WHERE project = ? AND time >= ?", (project, since))
        return [event for (body,) in rows if isinstance(event := codec.decode(body), DeviceObserved)]

    def head(self) -> Checkpoint:
        """Returns the last position and its chain hash."""
        row = self.db.execute("SELECT position, chain FROM events ORDER BY position DESC LIMIT 1").fetchone()
        return Checkpoint(*row) if row else self.checkpoint(self.id)

    def ledger_ids(self) -> list[str]:
        """Lists this ledger's id, the only one in the file."""
        return [self.id]

    def checkpoint(self, ledger_id: str) -> Checkpoint:
        """Returns where the chain begins. `ledger_id` is ignored, here and below, since the file holds one ledger."""
        return Checkpoint(*self.db.execute("SELECT checkpoint_position, checkpoint_chain FROM ledger").fetchone())

    def streams(self, prefix: str = "", limit: int | None = None) -> Iterator[Stream]:
        """Yields the streams whose session id starts with `prefix`, the most recently written first."""
        # Times place imported streams, but clocks get set back: none is newer than what was recorded after it.
        recorded_since = "min(CASE origin WHEN '' THEN updated END) OVER (ORDER BY last_position DESC)"
        query = f"""SELECT {STREAM_COLUMNS} FROM streams WHERE session_id >= ?1 AND session_id < ?1 || x'ff'
                    AND length > 0 AND host != '{OWN_HOST}'
                    ORDER BY min(updated, coalesce({recorded_since}, updated)) DESC, last_position DESC LIMIT ?2"""
        return (Stream(self.id, *row) for row in self.db.execute(query, (prefix, limit or -1)).fetchall())

    def stream(self, ledger_id: str, number: int) -> Stream | None:
        """Returns a stream by its number, or None if it was forgotten."""
        row = self.db.execute(f"SELECT {STREAM_COLUMNS} FROM streams WHERE number = ?", (number,)).fetchone()
        return row and Stream(self.id, *row)

    def rows(self, stream: Stream, start: int = 0) -> Iterator[Row]:
        """Yields a stream's rows from index `start` on."""
        query = f"SELECT {ROW_COLUMNS} FROM events WHERE stream = ? AND idx >= ? ORDER BY idx LIMIT {_PAGE}"
        while page := self.db.execute(query, (stream.number, start)).fetchall():
            yield from starmap(Row, page)
            start = page[-1][2] + 1

    def pages(self, stream: Stream, start: int = 0) -> Iterator[RowPage]:
        """Yields a stream's events from index `start` on, many at a time and without their hashes."""
        query = f"""SELECT position, idx, time, body FROM events
                    WHERE stream = ? AND idx >= ? AND body IS NOT NULL ORDER BY idx LIMIT {_PAGE}"""
        while page := self.db.execute(query, (stream.number, start)).fetchall():
            yield page
            start = page[-1][1] + 1

    def scan(self, ledger_id: str, after: int = 0) -> Iterator[Row]:
        """Yields the rows of all streams past position `after`, in order."""
        query = f"SELECT {ROW_COLUMNS} FROM events WHERE position > ? ORDER BY position LIMIT {_PAGE}"
        while page := self.db.execute(query, (after,)).fetchall():
            yield from starmap(Row, page)
            after = page[-1][0]

    def blob(self, key: str) -> bytes:
        """Returns a blob's content by its SHA-256. Raises Failure if it is missing or damaged."""
        row = self.db.execute("SELECT data FROM blobs WHERE hash = ?", (bytes.fromhex(key),)).fetchone()
        return inflate(key, row and row[0])


def is_corrupt(error: sqlite3.Error) -> bool:
    """Whether the error says that the file is damaged or is no database."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_busy(error: sqlite3.Error) -> bool:
    """Whether the error says that another connection holds the lock."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
