"""Checking a ledger's chain and blobs. Any value in a row may be garbage, and of any type."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

import msgspec

from hookledger.events import codec
from hookledger.events.base import SessionForgotten
from hookledger.events.errors import Failure
from hookledger.ledger import chain
from hookledger.ledger.retention import HEAD_BYTES, pruned_heads
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import OWN_HOST, Row, Stream

_PROGRESS_EVERY = 256
_LOWEST = -(1 << 63)


class Verdict(msgspec.Struct, frozen=True):
    """`head` is the chain hash after the last sound event. `note` qualifies a verdict that is ok."""

    ledger_id: str
    ok: bool
    events: int
    head: str
    first_bad: int | None = None
    problem: str = ""
    note: str = ""


class _BlobReferences(msgspec.Struct):
    blobs: dict[str, str] = {}


class _StreamProgress(msgspec.Struct):
    """How far one stream has been followed. `stream` is None once it is forgotten."""

    stream: Stream | None
    seal: bytes
    first: int  # A position.
    rows: int = 0
    next_index: int | None = None


class _ChainChecker:
    """Takes a ledger's rows in order."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.start = ledger.checkpoint(ledger.id)
        self.position, self.chain, self.events = self.start.position, self.start.chain, 0
        self._declared = 0  # The furthest checkpoint that an event vouches for.
        self._listed = list(ledger.streams())
        self._trails: dict[int, _StreamProgress] = {}
        self._check_blob = lru_cache(maxsize=4096)(lambda key: len(ledger.blob(key)))

    def _trail(self, row: Row) -> _StreamProgress:
        if row.stream not in self._trails:
            stream = self._ledger.stream(self._ledger.id, row.stream)
            seal = chain.seal(stream.salt, stream.host, stream.session_id) if stream else b""
            self._trails[row.stream] = _StreamProgress(stream, seal, row.position)
        return self._trails[row.stream]

    def _fault(self, row: Row) -> str:
        trail = self._trail(row)
        if row.body is None:
            if trail.stream:
                return "the event's contents were removed"
        elif not trail.stream:
            return "the event was altered, or its session was taken out of the list"
        elif (type(row.index), type(row.time)) != (int, int) or row.digest != chain.digest(
            trail.seal, row.index, row.time, row.body
        ):
            return "the event was altered"
        if chain.link(self.chain, row.digest) != row.chain:
            return "the event is out of place"
        if trail.next_index not in (None, row.index):
            return "an earlier event of its session is missing"
        trail.next_index, trail.rows = row.index + 1, trail.rows + 1
        if row.body and b'"blobs":' in row.body:
            for key in msgspec.json.decode(row.body, type=_BlobReferences).blobs.values():
                self._check_blob(key)
        if row.body and trail.stream and trail.stream.host == OWN_HOST:
            self._excuse(codec.decode(row.body))
        return ""

    def _excuse(self, event: object) -> None:
        """Accepts the empty rows that a forgetting names, unless there are more than it counted."""
        if isinstance(event, SessionForgotten):
            self._declared = max(self._declared, event.checkpoint)
            emptied = {n: trail.rows for n in event.streams if (trail := self._trails.get(n)) and not trail.stream}
            if sum(emptied.values()) <= event.events:
                for number in emptied:
                    del self._trails[number]

    def take(self, row: Row) -> tuple[int, str] | None:
        """The position that is at fault, and how."""
        if row.position != self.position + 1:
            inserted = row.position <= self.position
            return min(row.position, self.position + 1), f"the event was {'inserted' if inserted else 'removed'}"
        try:
            problem = self._fault(row)
        except Failure as error:
            problem = f"its {error}"
        except (TypeError, ValueError, AttributeError, RecursionError):
            problem = "the event was altered"
        if problem:
            return row.position, problem
        self.position, self.chain, self.events = row.position, row.chain, self.events + 1
        return None

    def finish(self) -> tuple[int, str] | None:
        """What shows only once every row has been seen."""
        if self.start.position > self._declared:
            return self._declared + 1, f"the events up to {self.start.position} were removed, but not by forgetting"
        if unexcused := [trail.first for trail in self._trails.values() if not trail.stream]:
            return min(unexcused), "the event's contents were removed, but not by forgetting"
        for stream in self._listed:
            found = trail.next_index or 0 if (trail := self._trails.get(stream.number)) else 0
            if not isinstance(stream.length, int) or found < stream.length:
                counts = f"session {stream.session_id} has {found} of its {stream.length} events"
                return self.position + 1, f"the end was cut off: {counts}"
        return None


@contextmanager
def _snapshot(ledger: Ledger) -> Iterator[None]:
    """One state of the ledger, whatever is written or forgotten meanwhile, in which broken text is readable."""
    ledger.db.text_factory = lambda data: data.decode("utf-8", "replace")
    ledger.db.execute("SAVEPOINT verifying")
    try:
        yield
    finally:
        ledger.db.text_factory = str
        if ledger.db.in_transaction:
            ledger.db.execute("RELEASE verifying")


def verify(ledger: Ledger, head: str = "", progress: Callable[[int], None] | None = None) -> Verdict:
    """`head` is a chain hash that was noted earlier, and must still be in the chain. `progress` gets positions."""
    with _snapshot(ledger):
        walk = _ChainChecker(ledger)
        start = walk.start
        if (type(start.position), type(start.chain)) != (int, bytes) or (
            not start.position and start.chain != chain.GENESIS
        ):
            return Verdict(ledger.id, False, 0, chain.GENESIS.hex(), 1, "the checkpoint was altered")
        seen, fault = head in ("", chain.GENESIS.hex()), None
        for row in ledger.scan(ledger.id, _LOWEST):
            if fault := walk.take(row):
                break
            seen = seen or row.chain.hex() == head
            if progress and not walk.events % _PROGRESS_EVERY:
                progress(walk.position)
        pruned = [known.hex() for known in pruned_heads(ledger)] if start.position else []
    if progress:
        progress(walk.position)
    found = walk.events, walk.chain.hex()
    if fault := fault or walk.finish():
        return Verdict(ledger.id, False, *found, *fault)
    if seen:
        return Verdict(ledger.id, True, *found)
    collapsed = f"the events up to position {start.position}, which were forgotten"
    if head == start.chain.hex() or head[: 2 * HEAD_BYTES] in pruned:
        note = f"The given head lies among {collapsed}, so it vouches for nothing that is left. Note the new head."
        return Verdict(ledger.id, True, *found, note=note)
    problem = "the given head is not in the chain: its tail was cut off, or it was rewritten"
    return Verdict(
        ledger.id, False, *found, None, problem + f", or the head lay among {collapsed}" * bool(start.position)
    )
