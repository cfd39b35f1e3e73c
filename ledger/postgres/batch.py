"""The next part of a local ledger, packed as the server takes it."""

import os
import re
import struct
from collections.abc import Container, Iterable
from contextlib import closing, suppress
from itertools import groupby
from operator import itemgetter

import msgspec
from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import Failure
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Checkpoint, Stream
from hookledger.ledger.verify import BlobReferences

EventRow = tuple[int, int, int, int, bytes, bytes, bytes | None]  # Position, time, stream, index, digest, chain, body.


class StreamPart(Struct):
    """What a batch holds of one stream. `stream` is None if it has been forgotten."""

    stream: Stream | None
    withheld: str  # Why only its digests go, or "".
    first: EventRow
    last: EventRow
    blobs: set[bytes] = set()


class SyncBatch(Struct):
    """The events that one transaction sends, with their streams and blobs.

    `start` is past the position that was asked for if the events between have been pruned.
    """

    start: Checkpoint
    end: Checkpoint
    events: int = 0
    packed: list[bytes] = []
    parts: dict[int, StreamPart] = {}
    blobs: dict[bytes, bytes] = {}  # Compressed, as they are stored.


_decode_citing = msgspec.json.Decoder(BlobReferences).decode
_mentions_blobs = re.compile(rb'"blobs":').search
_AT_ONCE = 200  # Entries between looks at a batch's size. So few stay in the processor's cache until they are packed.

# COPY's binary format. A row is its number of fields, and then each one's size and bytes. NULL has the size -1.
PACKED_COLUMNS = "position, time, ledger, stream, idx, digest, chain, body"
_pack = struct.Struct("!h iq iq ii ii ii i32s i32s i").pack


def chain_at(ledger: Ledger, position: int) -> bytes | None:
    """Returns the chain hash at a position, or None if the ledger ends before it or has been pruned past it."""
    query = """SELECT chain FROM events WHERE position = ?1
               UNION ALL SELECT checkpoint_chain FROM ledger WHERE checkpoint_position = ?1"""
    row = ledger.db.execute(query, (position,)).fetchone()
    return row[0] if row else None


def cited_blobs(bodies: Iterable[bytes | None]) -> set[bytes]:
    """Returns the hashes of the blobs that these stored events cite."""
    cited: set[bytes] = set()
    for body in filter(_mentions_blobs, filter(None, bodies)):
        try:  # noqa: SIM105
            cited.update(map(bytes.fromhex, _decode_citing(body).blobs.values()))
        except ValueError:  # A damaged event is sent as it is, and `verify` names it on both sides.
            pass
    return cited


def _pack_rows(number: int, run: list[EventRow], withheld: bool) -> bytes:
    """Packs consecutive events of one stream in COPY's binary format, without their bodies if `withheld`.

    The driver's write_row would take about as long for a row as the server takes to store it.
    """
    pieces = []
    for position, time, stream, index, digest, link, body in run:
        size = -1 if withheld or body is None else len(body)
        try:
            pieces.append(_pack(8, 8, position, 8, time, 4, number, 4, stream, 4, index, 32, digest, 32, link, size))
        except struct.error:  # SQLite takes any value in any column.
            raise Failure(f"The event at position {position} is damaged. Run `hookledger verify`.") from None
        if body and not withheld:
            pieces.append(body)
    return b"".join(pieces)


def _start_part(ledger: Ledger, first: EventRow, erased: Container[int]) -> StreamPart:
    """Starts a batch's part for the stream of this event, and decides whether its contents are withheld."""
    stream = ledger.stream(ledger.id, first[2])
    if not stream:
        withheld = "forgotten"
    elif stream.origin:
        withheld = "imported"
    elif stream.number in erased:
        withheld = "erased"
    else:
        withheld = ""
    return StreamPart(stream, withheld, first, first)


def _add_blobs(ledger: Ledger, batch: SyncBatch, names: set[bytes]) -> int:
    """Adds the named blobs that the batch does not have yet, and returns their size in bytes."""
    if not (new := [name for name in names if name not in batch.blobs]):
        return 0
    found = dict(
        ledger.db.execute(f"SELECT hash, CAST(data AS BLOB) FROM blobs WHERE hash IN ({','.join('?' * len(new))})", new)
    )
    batch.blobs |= found
    return sum(map(len, found.values()))


def _collect_batch(ledger: Ledger, after: int, number: int, erased: Container[int]) -> SyncBatch:
    """Reads and packs the events past position `after`, until the batch reaches its limit in events or bytes."""
    start = ledger.checkpoint(ledger.id)
    if start.position < after:
        start = Checkpoint(after, chain_at(ledger, after) or b"")
    batch, size = SyncBatch(start, start), 0
    query = """SELECT position, time, stream, idx, digest, chain, CAST(body AS BLOB) FROM events
               WHERE position > ? ORDER BY position LIMIT ?"""
    with closing(ledger.db.execute(query, (start.position, limits.SYNC_EVENTS))) as cursor:
        while size < limits.SYNC_BYTES and (entries := cursor.fetchmany(_AT_ONCE)):
            pieces = []
            for stream, group in groupby(entries, itemgetter(2)):
                run = list(group)
                if stream not in batch.parts:
                    batch.parts[stream] = _start_part(ledger, run[0], erased)
                part = batch.parts[stream]
                part.last = run[-1]
                pieces.append(_pack_rows(number, run, bool(part.withheld)))
                if not part.withheld:
                    cited = cited_blobs(map(itemgetter(6), run))
                    part.blobs |= cited
                    size += _add_blobs(ledger, batch, cited)
            batch.packed.append(b"".join(pieces))
            batch.events, batch.end = batch.events + len(entries), Checkpoint(entries[-1][0], entries[-1][5])
            size += len(batch.packed[-1])
    return batch


def read_batch(ledger: Ledger, after: int, number: int, erased: Container[int]) -> SyncBatch:
    """Reads the next batch to send, from past position `after`.

    It is one consistent reading, so that a `forget` beside it shows wholly or not at all. `number` is the ledger's on
    the server, and `erased` has the streams whose contents the server no longer wants.
    """
    ledger.db.execute("BEGIN")
    try:
        batch = _collect_batch(ledger, after, number, erased)
    finally:
        ledger.db.rollback()
    # Commits are not synced to disk. If a power cut undid one that the server has, the two would never agree again.
    with suppress(FileNotFoundError), open(f"{ledger.path}-wal", "rb") as log:
        os.fsync(log.fileno())
    return batch
