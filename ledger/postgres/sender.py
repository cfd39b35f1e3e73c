"""Appending a local ledger to the server, one batch in each transaction."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from hashlib import sha256

import zstandard
from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import Failure
from hookledger.ledger.postgres.batch import PACKED_COLUMNS, StreamPart, SyncBatch, read_batch
from hookledger.ledger.postgres.server import Connection
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Checkpoint

_COPY_HEADER, _COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"  # Of the binary format.
_TALLY_TYPES = ("int8", "int8", "int4", "int4", "int4", "int4", "text", "text", "bytea[]")


class Head(Struct, frozen=True):
    """How far the server has a ledger, and who sent the last of it."""

    number: int
    position: int
    chain: bytes
    machine: str


def head_of(db: Connection, ledger_id: str) -> Head | None:
    """Returns how far the server has a ledger, or None if it does not know it."""
    query = """SELECT ledger, position, chain, machine FROM hookledger.batches
               WHERE ledger = (SELECT number FROM hookledger.ledgers WHERE id = %s) ORDER BY position DESC LIMIT 1"""
    row = db.execute(query, (ledger_id,)).fetchone()
    return Head(*row) if row else None


def _diverged_error(ledger: Ledger, head: Head) -> Failure:
    """Returns the error for a local ledger that does not continue what the server has."""
    return Failure(
        f"The server has ledger {ledger.id} up to position {head.position}, from {head.machine}, and the ledger here "
        "does not continue that. It is a copy of another machine's, or was restored or changed; the two are never "
        f"merged. To sync from here, run `hookledger service stop` and move {ledger.path} away: a new ledger starts."
    )


def _continues(batch: SyncBatch, head: Head, machine: str) -> bool:
    """Whether the batch follows on from what the server has.

    After pruning no hash is left to compare, so only the machine that sent the head may go on from it.
    """
    return batch.start.chain == head.chain if batch.start.position == head.position else machine == head.machine


@contextmanager
def _locked_head(db: Connection, ledger_id: str, *, durable: bool) -> Iterator[Head | None]:
    """Opens a transaction in which nobody else changes this ledger on the server, and gives its head."""
    stall = limits.SYNC_STALL_SECONDS * 1000  # A laptop that is shut in mid-batch must not keep its ledger's lock.
    settings = (
        f"SET LOCAL idle_in_transaction_session_timeout = {stall}; SET LOCAL lock_timeout = {stall};"
        f"SET LOCAL statement_timeout = {10 * stall};"
    )
    if not durable:
        settings += "SET LOCAL synchronous_commit = off"
    with db.transaction():
        db.execute(settings)
        db.execute("SELECT hookledger.lock(%s)", (ledger_id,))
        yield head_of(db, ledger_id)


def _move_head(db: Connection, number: int, end: Checkpoint, machine: str) -> Head:
    """Records on the server that the ledger now reaches `end`."""
    row = number, end.position, end.chain, machine
    db.execute("INSERT INTO hookledger.batches (ledger, position, chain, machine) VALUES (%s, %s, %s, %s)", row)
    return Head(*row)


def _register(db: Connection, ledger: Ledger, machine: str) -> Head:
    """Gives a new ledger its number on the server, and returns its head.

    It begins with an empty batch, because its rows cannot be packed before it has that number.
    """
    start = ledger.checkpoint(ledger.id)
    with _locked_head(db, ledger.id, durable=False) as head:
        if head:
            return head
        insert = "INSERT INTO hookledger.ledgers VALUES (DEFAULT, %s, %s, %s) RETURNING number"
        [(number,)] = db.execute(insert, (ledger.id, start.position, start.chain))
        return _move_head(db, number, start, machine)


def _erased_streams(db: Connection, number: int, batch: SyncBatch) -> set[int]:
    """Returns the streams whose contents are in the batch, although the server's owner has erased them."""
    query = "SELECT stream FROM hookledger.withheld WHERE ledger = %s AND stream = ANY (%s::integer[])"
    shared = [stream for stream, part in batch.parts.items() if not part.withheld]
    return {stream for (stream,) in db.execute(query, (number, shared))}


def _send_entries(db: Connection, batch: SyncBatch) -> None:
    with db.cursor().copy(f"COPY hookledger.entries ({PACKED_COLUMNS}) FROM STDIN (FORMAT binary)") as copy:
        for data in (_COPY_HEADER, *batch.packed, _COPY_TRAILER):
            copy.write(data)


def _send_blobs(db: Connection, number: int, blobs: dict[bytes, bytes]) -> None:
    """Sends those of the blobs that the server lacks, decompressed."""
    query = """SELECT wanted FROM unnest(%b::bytea[]) wanted
               LEFT JOIN LATERAL (SELECT hash FROM hookledger.blobs WHERE hash = wanted AND ledger = %s LIMIT 1) held
               ON true WHERE held.hash IS NULL"""
    if blobs and (missing := db.execute(query, (list(blobs), number), binary=True).fetchall()):
        decompress = zstandard.ZstdDecompressor().decompress  # Making one costs ten times as much as using it.
        with db.cursor().copy("COPY hookledger.blobs FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(("bytea", "int4", "bytea"))
            for (name,) in missing:
                # One damaged blob must not hold up all later events. `verify` names it.
                with suppress(zstandard.ZstdError, MemoryError):
                    if sha256(content := decompress(blobs[name])).digest() == name:
                        copy.write_row((name, number, content))


def _send_summaries(db: Connection, number: int, parts: list[StreamPart]) -> None:
    """Sends each stream's key and its latest totals, from which the server lists sessions."""
    streams = [(s.number, s.host, s.session_id, s.salt, s.started) for part in parts if (s := part.stream)]
    insert = """INSERT INTO hookledger.streams SELECT %s, *
                FROM unnest(%b::integer[], %b::text[], %b::text[], %b::bytea[], %b::bigint[]) ON CONFLICT DO NOTHING"""
    db.execute(insert, (number, *map(list, zip(*streams, strict=True))))
    with db.cursor().copy("COPY hookledger.tallies FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(_TALLY_TYPES)
        for part in parts:
            if stream := part.stream:
                position, time, _, index, *_ = part.last
                summary = stream.calls, index + 1, stream.project, stream.status
                copy.write_row((position, time, number, stream.number, *summary, list(part.blobs)))


def _append_batch(db: Connection, head: Head, batch: SyncBatch, machine: str) -> Head:
    """Writes a batch to the server, inside the caller's transaction, and returns the new head."""
    if head.position < batch.start.position:
        gap = head.number, head.position, batch.start.position, batch.start.chain
        db.execute("INSERT INTO hookledger.gaps VALUES (%s, %s, %s, %s)", gap)
    for stream, part in batch.parts.items():
        if part.withheld:
            row = head.number, stream, part.first[0], part.withheld
            db.execute("INSERT INTO hookledger.withheld VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING", row)
    _send_entries(db, batch)
    _send_blobs(db, head.number, batch.blobs)
    if shared := [part for part in batch.parts.values() if not part.withheld]:
        _send_summaries(db, head.number, shared)
    return _move_head(db, head.number, batch.end, machine)


def send(db: Connection, ledger: Ledger, machine: str) -> Iterator[tuple[int, int]]:
    """Sends what the server lacks. Yields the events sent and the position reached, at first and after each batch."""
    head, goal = head_of(db, ledger.id), ledger.head().position
    if not head and not goal:
        return
    head = head or _register(db, ledger, machine)
    yield 0, head.position
    erased: set[int] = set()
    batch = read_batch(ledger, head.position, head.number, erased)
    with ThreadPoolExecutor(1) as reader:  # The next batch is read while the server works on this one.
        while True:
            if not _continues(batch, head, machine):
                raise _diverged_error(ledger, head)
            if head.position >= goal:
                return
            following = reader.submit(read_batch, ledger, batch.end.position, head.number, erased)
            # The last commit waits for the disk for all. What a crash loses before then is sent again.
            with _locked_head(db, ledger.id, durable=batch.end.position >= goal) as current:
                if not current:
                    raise Failure(f"Ledger {ledger.id} was removed from the server while it was sent. Sync again.")
                unwanted = _erased_streams(db, head.number, batch)
                stale = current != head or bool(unwanted)  # Another process has sent or erased since it was read.
                head = current if stale else _append_batch(db, head, batch, machine)
            sent = 0 if stale else batch.events
            batch = following.result()
            if stale:
                erased |= unwanted
                batch = read_batch(ledger, head.position, head.number, erased)
            yield sent, head.position
