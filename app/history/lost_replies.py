"""Finds out whether the reply to a recorded call reached the host."""

from itertools import islice

from hookledger.events import codec, limits
from hookledger.events.base import Record
from hookledger.events.decisions import ReplyLost
from hookledger.ledger.store import Store, Stream


def losses_of(store: Store, stream: Stream, index: int) -> list[Record]:
    """Returns the `reply.lost` events for the call at an index. They can follow it by several calls."""
    rows = islice((row for page in store.pages(stream, index + 1) for row in page), limits.LOST_REPLY_EVENTS)
    found = (Record(row[0], row[1], row[2], codec.decode(row[3])) for row in rows if b"reply.lost" in row[3])
    return [record for record in found if isinstance(record.event, ReplyLost) and record.event.call == index]
