"""The contract through which every read command sees a store, and the reading that it makes possible."""

from collections.abc import Container, Iterator
from typing import Protocol

from msgspec import Struct

from hookledger.events import codec
from hookledger.events.base import Record
from hookledger.events.errors import BadInput
from hookledger.events.redaction.redactor import storable

OWN_HOST = "hookledger"  # Of the stream that holds a ledger's `session.forgotten` events. It is no session.
TRANSCRIPT = "transcript"  # The origin of a stream that was read from a host's transcript, and has only calls.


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
    def ledger_ids(self) -> list[str]: ...

    def checkpoint(self, ledger_id: str) -> Checkpoint: ...

    def streams(self, prefix: str = "", limit: int | None = None) -> Iterator[Stream]:
        """Streams that are not forgotten and whose session id starts with `prefix`, the most recently written first."""

    def stream(self, ledger_id: str, number: int) -> Stream | None:
        """None if it was forgotten."""

    def rows(self, stream: Stream, start: int = 0) -> Iterator[Row]:
        """A stream's rows from index `start` on."""

    def pages(self, stream: Stream, start: int = 0) -> Iterator[RowPage]:
        """The same without the hashes, which folding has no use for, and many at a time. No page is empty."""

    def scan(self, ledger_id: str, after: int = 0) -> Iterator[Row]:
        """A ledger's rows past position `after`, in order, in constant memory."""

    def blob(self, key: str) -> bytes:
        """Raises Failure if it is missing or damaged."""

    def close(self) -> None: ...


def records(store: Store, stream: Stream, start: int = 0, *, restore: Container[str] | None = ()) -> Iterator[Record]:
    """A stream's events. `restore` names the bulky fields to fetch from their blobs; None means all."""
    decode = codec.decode if restore == () else lambda body: codec.unpack(codec.decode(body), store.blob, restore)
    for page in store.pages(stream, start):
        for position, index, time, body in page:
            yield Record(position, index, time, decode(body))


def row_at(store: Store, ledger_id: str, position: int) -> Row | None:
    row = next(store.scan(ledger_id, position - 1), None)
    return row if row and row.position == position else None


def stream_with(store: Store, host: str, session_id: str, origin: str = "") -> Stream | None:
    """The stream that has exactly this key. Unlike `Ledger.open_stream`, it starts none."""
    key = host, session_id, origin
    return next((s for s in store.streams(session_id) if (s.host, s.session_id, s.origin) == key), None)


def read_position(store: Store, text: str) -> tuple[str | None, int]:
    """A position as a user writes it: N, or LEDGER:N with a prefix of a ledger's id."""
    prefix, _, number = text.strip().rpartition(":")
    if not (number.isascii() and number.isdigit() and len(number) < 19):
        raise BadInput(f"{text!r} is not a position. Give a number, as `hookledger timeline` shows them, or LEDGER:N.")
    found = [ledger_id for ledger_id in store.ledger_ids() if ledger_id.startswith(prefix.lower())] if prefix else [""]
    if len(found) != 1:
        raise BadInput(f"{len(found)} ledgers start with {prefix!r}. `hookledger sessions --json` has their ids.")
    return found[0] or None, int(number)


def find_stream(store: Store, session: str, ledger_id: str | None = None) -> Stream:
    """The stream that a user means by an id, a unique prefix of one, or `last`."""

    def among(prefix: str = "", limit: int | None = None) -> list[Stream]:
        return [stream for stream in store.streams(prefix, limit) if ledger_id in (None, stream.ledger_id)]

    if session == "last":  # The last that an agent called in, if there is one, and not a device's or a script's.
        recent = [stream for stream in among(limit=16) if stream.calls] or among()
        if recent:
            return next((stream for stream in recent if stream.calls), recent[0])
        raise BadInput("No session has been recorded yet. Run `hookledger install` in a project and start your agent.")
    found = among(storable(session).decode()) if session else []
    found = [stream for stream in found if stream.session_id == session] or found
    ids = sorted({stream.session_id for stream in found})
    if not ids:
        raise BadInput(f"No session starts with {session!r}. `hookledger sessions` lists them.")
    if len(ids) > 1:
        raise BadInput(f"{len(ids)} sessions start with {session!r}: {', '.join(ids[:5])}. Give more of the id.")
    return min(found, key=lambda stream: bool(stream.origin))  # The original, if it was imported as well.
