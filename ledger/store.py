"""The contract through which every read command sees a store, and the reading that it makes possible."""

from collections.abc import Container, Iterator
from typing import Protocol

from msgspec import Struct

from hookledger.events import codec
from hookledger.events.base import Record
from hookledger.events.errors import BadInput
from hookledger.events.redaction.redactor import storable

OWN_HOST = "hookledger"  # Of the stream that holds a ledger's `session.forgotten` events. It is no session.
TRANSCRIPT = "transcript"  # The origin of a stream that was read from a host's transcript, and has no decisions.


class Stream(Struct, frozen=True):
    """One session's or one device's events. Times are Unix microseconds."""

    ledger_id: str  # The ledger that holds it.
    number: int  # Within that ledger.
    host: str
    session_id: str
    salt: bytes
    origin: str  # "" if it was recorded there; otherwise where it was imported from.
    project: str
    status: str
    calls: int
    length: int
    started: int
    updated: int


class Row(Struct, frozen=True, gc=False):
    """An event as it is stored. A forgotten one has no body."""

    position: int
    stream: int
    index: int
    time: int
    body: bytes | None
    digest: bytes
    chain: bytes


RowPage = list[tuple[int, int, int, bytes]]  # Position, index, time and body.


class Checkpoint(Struct, frozen=True):
    """Where a ledger's chain begins: the last position of a wholly forgotten prefix, and its chain hash."""

    position: int
    chain: bytes


class Store(Protocol):
    """What a read command needs of a ledger, whether that is the local file or a team's server."""

    def ledger_ids(self) -> list[str]:
        """Lists the ledgers that the store holds. The local file holds one."""

    def checkpoint(self, ledger_id: str) -> Checkpoint:
        """Returns where a ledger's chain begins."""

    def streams(self, prefix: str = "", limit: int | None = None) -> Iterator[Stream]:
        """Yields the streams whose session id starts with `prefix`, the most recently written first.

        Forgotten ones are left out.
        """

    def stream(self, ledger_id: str, number: int) -> Stream | None:
        """Returns a stream by its number, or None if it was forgotten."""

    def rows(self, stream: Stream, start: int = 0) -> Iterator[Row]:
        """Yields a stream's rows from index `start` on."""

    def pages(self, stream: Stream, start: int = 0) -> Iterator[RowPage]:
        """Yields a stream's events from index `start` on, many at a time.

        They lack the hashes, which folding has no use for. No page is empty.
        """

    def scan(self, ledger_id: str, after: int = 0) -> Iterator[Row]:
        """Yields a ledger's rows past position `after`, in order, in constant memory."""

    def blob(self, key: str) -> bytes:
        """Returns a blob's content by its SHA-256. Raises Failure if it is missing or damaged."""

    def close(self) -> None:
        """Closes the connection."""


def records(store: Store, stream: Stream, start: int = 0, *, restore: Container[str] | None = ()) -> Iterator[Record]:
    """Yields a stream's decoded events from index `start` on.

    `restore` names the bulky fields to fetch from their blobs; None means all.
    """
    decode = codec.decode if restore == () else lambda body: codec.unpack(codec.decode(body), store.blob, restore)
    for page in store.pages(stream, start):
        for position, index, time, body in page:
            yield Record(position, index, time, decode(body))


def row_at(store: Store, ledger_id: str, position: int) -> Row | None:
    """Returns the row at a position, or None if the ledger has none there."""
    row = next(store.scan(ledger_id, position - 1), None)
    return row if row and row.position == position else None


def stream_with(store: Store, host: str, session_id: str, origin: str = "") -> Stream | None:
    """Returns the stream that has exactly this key, or None. Unlike `Ledger.open_stream`, it starts none."""
    key = host, session_id, origin
    return next((s for s in store.streams(session_id) if (s.host, s.session_id, s.origin) == key), None)


def read_position(store: Store, text: str) -> tuple[str | None, int]:
    """Parses a position as a user writes it: N, or LEDGER:N with a prefix of a ledger's id.

    Returns the ledger's whole id, or None, and the number.
    """
    prefix, _, number = text.strip().rpartition(":")
    if not (number.isascii() and number.isdigit() and len(number) < 19):
        raise BadInput(f"{text!r} is not a position. Give a number, as `hookledger timeline` shows them, or LEDGER:N.")
    found = [ledger_id for ledger_id in store.ledger_ids() if ledger_id.startswith(prefix.lower())] if prefix else [""]
    if len(found) != 1:
        which = f"{len(found)} ledgers start" if found else "No ledger starts"
        raise BadInput(f"{which} with {prefix!r}. `hookledger sessions --json` has the ids.")
    return found[0] or None, int(number)


def find_stream(store: Store, session: str, ledger_id: str | None = None) -> Stream:
    """Returns the stream that a user means by an id, a unique prefix of one, or `last`. Raises BadInput."""
    if session == "last":
        return _last_stream(store, ledger_id)
    found = _streams_in(store, ledger_id, storable(session).decode()) if session else []
    if exact := [stream for stream in found if stream.session_id == session]:
        found = exact
    ids = sorted({stream.session_id for stream in found})
    if not ids:
        raise BadInput(f"No session starts with {session!r}. `hookledger sessions` lists them.")
    if len(ids) > 1:
        raise BadInput(f"{len(ids)} sessions start with {session!r}: {', '.join(ids[:5])}. Give more of the id.")
    return min(found, key=lambda stream: bool(stream.origin))  # The original, if it was imported as well.


def _streams_in(store: Store, ledger_id: str | None, prefix: str = "", limit: int | None = None) -> list[Stream]:
    """Lists the store's streams, newest first, keeping only one ledger's if `ledger_id` is given."""
    return [stream for stream in store.streams(prefix, limit) if ledger_id in (None, stream.ledger_id)]


def _last_stream(store: Store, ledger_id: str | None) -> Stream:
    """Returns the newest stream that an agent called in or, failing that, a device's or a script's."""
    for limit in (16, None):  # It is nearly always among the newest few, and a server can hold very many.
        streams = _streams_in(store, ledger_id, limit=limit)
        for stream in streams:
            if stream.calls:
                return stream
    if not streams:
        raise BadInput("No session has been recorded yet. Run `hookledger install` in a project and start your agent.")
    return streams[0]
