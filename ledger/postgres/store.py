"""The store contract over a team's server."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import islice, starmap

from hookledger.events.errors import Failure
from hookledger.ledger.postgres.server import FORMAT, Connection, format_of
from hookledger.ledger.store import OWN_HOST, Checkpoint, Row, RowPage, Stream

_STREAMS = """SELECT ledger_id, stream, host, session_id, salt, '', project, status, calls, length, started, updated
              FROM hookledger.summaries"""
_ROW = "position, stream, idx, time, convert_to(body, 'UTF8'), digest, chain"
_PAGE = 2000


class TeamStore:
    """The `Store` of every ledger synced to a server. It holds no transaction open, and threads can share it."""

    def __init__(self, db: Connection) -> None:
        if format_of(db) < FORMAT:
            raise Failure("This database has no current hookledger schema. Have its owner run `hookledger sync URL`.")
        self.db = db
        self._numbers: dict[str, int] = {}

    def close(self) -> None:
        """Closes the connection."""
        self.db.close()

    def number(self, ledger_id: str) -> int:
        """Returns the number that stands for a ledger in the server's tables, or 0 if it is not there."""
        if ledger_id not in self._numbers:
            self._numbers.update(self.db.execute("SELECT id, number FROM hookledger.ledgers").fetchall())
        return self._numbers.get(ledger_id, 0)

    def ledger_ids(self) -> list[str]:
        """Lists the ledgers in the order in which they were first synced."""
        return [found for (found,) in self.db.execute("SELECT id FROM hookledger.ledgers ORDER BY number")]

    def checkpoint(self, ledger_id: str) -> Checkpoint:
        """Returns where the server's copy of a ledger's chain begins."""
        query = "SELECT checkpoint_position, checkpoint_chain FROM hookledger.ledgers WHERE id = %s"
        return Checkpoint(*self.db.execute(query, (ledger_id,)).fetchall()[0])

    def streams(self, prefix: str = "", limit: int | None = None) -> Iterator[Stream]:
        """Yields every ledger's streams whose session id starts with `prefix`, the most recently written first."""
        among = "AND session_id >= %(prefix)s AND session_id < %(prefix)s || chr(1114111)" if prefix else ""
        query = f"{_STREAMS} WHERE host != '{OWN_HOST}' {among} ORDER BY updated DESC, position DESC LIMIT %(limit)s"
        return starmap(Stream, self.db.execute(query, {"prefix": prefix, "limit": limit or None}, binary=True))

    def stream(self, ledger_id: str, number: int) -> Stream | None:
        """Returns a stream by its number, or None if the server has none of its contents."""
        query = f"{_STREAMS} WHERE ledger = %s AND stream = %s ORDER BY position DESC LIMIT 1"
        row = self.db.execute(query, (self.number(ledger_id), number)).fetchone()
        return Stream(*row) if row else None

    def rows(self, stream: Stream, start: int = 0) -> Iterator[Row]:
        """Yields a stream's rows from index `start` on."""
        query = f"""SELECT {_ROW} FROM hookledger.entries WHERE ledger = %s AND stream = %s AND idx >= %s
                    ORDER BY idx LIMIT {_PAGE}"""
        ledger = self.number(stream.ledger_id)
        while page := self.db.execute(query, (ledger, stream.number, start), binary=True).fetchall():
            yield from starmap(Row, page)
            if len(page) < _PAGE:
                return
            start = page[-1][2] + 1

    def pages(self, stream: Stream, start: int = 0) -> Iterator[RowPage]:
        """Yields a stream's events from index `start` on, many at a time and without their hashes."""
        rows = ((row.position, row.index, row.time, row.body) for row in self.rows(stream, start) if row.body)
        while page := list(islice(rows, _PAGE)):
            yield page

    def scan(self, ledger_id: str, after: int = 0) -> Iterator[Row]:
        """Yields a ledger's rows past position `after`, in order."""
        # An upper bound and not LIMIT: on a table without statistics, that sorts all the rest for each page.
        rest = "FROM hookledger.entries WHERE ledger = %(ledger)s AND position > %(after)s"
        query = f"SELECT {_ROW} {rest} AND position < (SELECT min(position) {rest}) + {_PAGE} ORDER BY position"
        while page := self.db.execute(
            query, {"ledger": self.number(ledger_id), "after": after}, binary=True
        ).fetchall():
            yield from starmap(Row, page)
            after = page[-1][0]

    def blob(self, key: str) -> bytes:
        """Returns a blob's content by its SHA-256. Raises Failure if it is missing or damaged."""
        query = "SELECT convert_to(content, 'UTF8') FROM hookledger.blobs WHERE hash = %s LIMIT 1"
        row = self.db.execute(query, (bytes.fromhex(key),), binary=True).fetchone()
        if not row or sha256(row[0]).hexdigest() != key:
            raise Failure(f"blob {key[:12]} is {'damaged' if row else 'missing'}")
        return bytes(row[0])
