"""A stream's events, grouped by the call that they belong to."""

from collections.abc import Iterable, Iterator

from hookledger.events.base import Consequence, Record
from hookledger.events.decisions import ReplyLost


def by_call(stream_records: Iterable[Record]) -> Iterator[list[Record]]:
    """Groups each call with the facts and decisions of its transaction. Any other event comes alone."""
    group: list[Record] = []
    for record in stream_records:
        event = record.event
        follows = group and isinstance(event, Consequence) and event.call == group[0].index
        if group and (not follows or type(event) is ReplyLost):
            yield group
            group = []
        group.append(record)
    if group:
        yield group
