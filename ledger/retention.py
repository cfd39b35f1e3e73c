"""Removing streams from a ledger so that its chain still verifies and its file holds nothing of them."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from hookledger.events import codec, limits
from hookledger.events.base import SessionForgotten
from hookledger.ledger.sqlite import Ledger, now
from hookledger.ledger.store import OWN_HOST, Stream

HEAD_BYTES = 8
_ROW_BYTES = 100  # What a row takes beside its body: two hashes, its numbers and its index entry.
_PAUSE_SECONDS = 0.02  # Waiting hooks poll for the lock, so they get it only if it stays free for a moment.
_CHOSEN = "(SELECT value FROM json_each(?1))"


def used_bytes(ledger: Ledger) -> int:
    """Returns the size of the ledger's pages that hold data, which leaves out free ones."""
    query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
    return int(ledger.db.execute(query + "pragma_page_size").fetchone()[0])


def pruned_heads(ledger: Ledger) -> list[bytes]:
    """Returns the first bytes of some chain hashes from before the checkpoint, oldest first."""
    row = ledger.db.execute("SELECT CAST(heads AS BLOB) FROM retention").fetchone()
    heads = row[0] if row else b""
    return [heads[start : start + HEAD_BYTES] for start in range(0, len(heads), HEAD_BYTES)]


def _bytes_per_stream(ledger: Ledger, oldest_first: Sequence[Stream]) -> Counter[int]:
    """Estimates each stream's bytes, by its number.

    A shared blob counts for the stream that would be the last to go.
    """
    query = f"SELECT stream, sum(coalesce(length(body), 0) + {_ROW_BYTES}) FROM events GROUP BY stream"
    sizes = Counter(dict(ledger.db.execute(query)))
    rank = {stream.number: place for place, stream in enumerate(oldest_first)}
    query = "SELECT length(data), group_concat(stream) FROM blob_refs JOIN blobs USING (hash) GROUP BY hash"
    for size, numbers in ledger.db.execute(query):
        sizes[max(map(int, numbers.split(",")), key=lambda number: rank.get(number, -1))] += size + _ROW_BYTES
    return sizes


def expired(ledger: Ledger, before: int | None, max_bytes: int | None) -> list[Stream]:
    """Chooses the streams to prune.

    Those are the ones last written before the time `before`, and then the oldest others until the rest is estimated to
    fit into `max_bytes`.
    """
    oldest_first = list(ledger.streams())[::-1]
    chosen, recent = [], []
    for stream in oldest_first:
        if before is not None and stream.updated < before:
            chosen.append(stream)
        else:
            recent.append(stream)
    if max_bytes is not None and (excess := used_bytes(ledger) - max_bytes) > 0:
        sizes = _bytes_per_stream(ledger, oldest_first)
        scale = used_bytes(ledger) / max(sizes.total(), 1)
        freed = sum(sizes[stream.number] for stream in chosen)
        for stream in recent:
            if freed * scale >= excess:
                break
            chosen.append(stream)
            freed += sizes[stream.number]
    return chosen


def _forgotten_prefix_end(ledger: Ledger, own: Stream) -> int:
    """Returns the last position up to which every event is forgotten.

    Earlier records of forgetting, in the stream `own`, go with the rows that they explain.
    """
    query = "SELECT position - 1 FROM events WHERE body IS NOT NULL AND stream != ? ORDER BY position LIMIT 1"
    row = ledger.db.execute(query, (own.number,)).fetchone()
    return int(row[0]) if row else ledger.head().position


def _delete_prefix(ledger: Ledger, end: int) -> None:
    """Deletes the rows up to position `end`, and moves the checkpoint there.

    It keeps some of their chain hashes, so that `verify` can recognise a head that was noted before.
    """
    last = ledger.db.execute("SELECT position, chain FROM events WHERE position = ?", (end,)).fetchone()
    if not last:
        return
    # A head is mostly noted between sessions, or not long ago.
    query = """SELECT chain FROM events WHERE position <= ?1 AND (position > ?1 - ?2 OR position IN
               (SELECT max(position) FROM events WHERE position <= ?1 GROUP BY stream)) ORDER BY position"""
    heads = pruned_heads(ledger) + [row[0][:HEAD_BYTES] for row in ledger.db.execute(query, (end, limits.PRUNED_TAIL))]
    ledger.db.execute("UPDATE retention SET heads = ?", (b"".join(heads[-limits.PRUNED_HEADS :]),))
    ledger.db.execute("UPDATE ledger SET checkpoint_position = ?, checkpoint_chain = ?", last)
    ledger.db.execute("DELETE FROM events WHERE position <= ?", (end,))


def _forget_streams(ledger: Ledger, streams: Sequence[Stream]) -> None:
    """Empties the streams' rows, deletes the blobs that only they cite, and records the forgetting.

    Call it inside a transaction.
    """
    numbers = tuple(sorted(stream.number for stream in streams))
    chosen, db = (codec.encode(numbers).decode(),), ledger.db
    events = db.execute(f"UPDATE events SET body = NULL, time = 0 WHERE stream IN {_CHOSEN}", chosen).rowcount
    db.execute(
        f"""DELETE FROM blobs WHERE hash IN (SELECT hash FROM blob_refs WHERE stream IN {_CHOSEN}) AND NOT EXISTS
            (SELECT 1 FROM blob_refs WHERE hash = blobs.hash AND stream NOT IN {_CHOSEN})""",
        chosen,
    )
    for table, column in (("blob_refs", "stream"), ("signals", "stream"), ("streams", "number")):
        db.execute(f"DELETE FROM {table} WHERE {column} IN {_CHOSEN}", chosen)
    db.execute("UPDATE retention SET unswept = 1")
    own = ledger.open_stream(OWN_HOST, "")
    end = _forgotten_prefix_end(ledger, own)
    ledger.append(own, [SessionForgotten(streams=numbers, events=events, checkpoint=end)], now())
    _delete_prefix(ledger, end)


def _batches(streams: Sequence[Stream]) -> Iterator[list[Stream]]:
    """Groups streams so that forgetting one group holds the write lock only briefly."""
    batch: list[Stream] = []
    events = 0
    for stream in streams:
        if batch and events + stream.length > limits.FORGET_EVENTS:
            yield batch
            batch, events = [], 0
        batch.append(stream)
        events += stream.length
    if batch:
        yield batch


def remove(ledger: Ledger, streams: Sequence[Stream], *, spare_active: bool = False) -> Iterator[Stream]:
    """Forgets streams, and yields each when it is gone. `spare_active` keeps those that have grown since."""
    for batch_number, batch in enumerate(_batches(streams)):
        if batch_number:
            time.sleep(_PAUSE_SECONDS)
        with ledger.transaction():
            going = []
            for chosen in batch:
                current = ledger.stream(ledger.id, chosen.number)
                if current and not (spare_active and current.length > chosen.length):
                    going.append(current)
            if going:
                _forget_streams(ledger, going)
        yield from going


def is_unswept(ledger: Ledger) -> bool:
    """Whether the ledger's files may still hold something that was removed."""
    return bool(ledger.db.execute("SELECT max(unswept) FROM retention").fetchone()[0])


def sweep(ledger: Ledger) -> str:
    """Rewrites the ledger's files so that nothing removed is left in them. Returns what prevented that, or "".

    secure_delete zeroes a deleted row, but not the copies that SQLite left behind when it moved that row between
    pages. Only VACUUM is rid of those, and only then can the write-ahead log be emptied for good.
    """
    db, obstacle = ledger.db, ""
    unswept = is_unswept(ledger)
    db.executescript("PRAGMA incremental_vacuum")
    if unswept:
        try:
            db.execute("UPDATE retention SET unswept = 2")  # A removal from here on sets it back to 1.
            db.execute("VACUUM")
        except sqlite3.OperationalError as error:
            obstacle = f"it could not be rewritten ({error})"
    busy_timeout = db.execute("PRAGMA busy_timeout").fetchone()[0]
    db.execute("PRAGMA busy_timeout = 100")  # A checkpoint keeps hooks from writing for as long as it waits.
    try:
        deadline = time.monotonic() + (limits.SWEEP_SECONDS if unswept else 1)
        while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                return obstacle or "another program is in the middle of reading it"
            time.sleep(0.1)
        if unswept and not obstacle:  # Only now, so that a run which is killed earlier is known to be unfinished.
            db.execute(f"PRAGMA busy_timeout = {busy_timeout}")
            db.execute("UPDATE retention SET unswept = 0 WHERE unswept = 2")
            db.execute("PRAGMA busy_timeout = 100")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        db.execute(f"PRAGMA busy_timeout = {busy_timeout}")
    return obstacle
