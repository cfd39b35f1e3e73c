"""Checking a ledger's chain and blobs. Any value in a row may be garbage, and of any type."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import starmap

import msgspec

from hookledger.events import codec
from hookledger.events.base import SessionForgotten
from hookledger.events.calls import Call
from hookledger.events.errors import Failure
from hookledger.ledger import chain
from hookledger.ledger.retention import HEAD_BYTES, pruned_heads
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import OWN_HOST, Checkpoint, Row, Stream

_PROGRESS_EVERY = 256
_SUMMARIES = "SELECT number, session_id, length, calls, last_position, updated FROM streams"
_LOWEST_POSITION = -(1 << 63)


class Verdict(msgspec.Struct, frozen=True):
    """The result of verifying one ledger.

    `head` is the chain hash after the last sound event. `note` qualifies a verdict that is ok.
    """

    ledger_id: str
    ok: bool
    events: int
    head: str
    first_bad: int | None = None
    problem: str = ""
    note: str = ""


class BlobReferences(msgspec.Struct, gc=False):
    """The one field of a stored event that names its blobs."""

    blobs: dict[str, str] = {}


class _StreamProgress(msgspec.Struct):
    """How far one stream has been followed. `stream` is None once it is forgotten."""

    stream: Stream | None
    seal: bytes
    first: int  # A position.
    rows: int = 0
    next_index: int | None = None
    last: Row | None = None
    has_call: bool = False


def _contents_problem(row: Row, seen: _StreamProgress) -> str:
    """Says how a row's body disagrees with its digest or its stream, or returns ""."""
    if row.body is None:
        return "the event's contents were removed" if seen.stream else ""
    if not seen.stream:
        return "the event was altered, or its session was taken out of the list"
    if type(row.index) is not int or type(row.time) is not int:
        return "the event was altered"
    if row.digest != chain.digest(seen.seal, row.index, row.time, row.body):
        return "the event was altered"
    return ""


class _ChainChecker:
    """Checks a ledger's rows one by one, in order, and remembers how far the chain is sound."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.start = ledger.checkpoint(ledger.id)
        self.position, self.chain, self.events = self.start.position, self.start.chain, 0
        self._declared_checkpoint = 0  # The furthest checkpoint that an event vouches for.
        self._summaries = ledger.db.execute(_SUMMARIES).fetchall()  # Listing would leave out a hidden stream.
        self._streams_seen: dict[int, _StreamProgress] = {}
        self._check_blob = lru_cache(maxsize=4096)(lambda key: len(ledger.blob(key)))

    def _progress_of(self, row: Row) -> _StreamProgress:
        """Returns how far the row's stream has been followed, and starts on it if this is its first row."""
        if row.stream not in self._streams_seen:
            stream = self._ledger.stream(self._ledger.id, row.stream)
            seal = chain.seal(stream.salt, stream.host, stream.session_id) if stream else b""
            self._streams_seen[row.stream] = _StreamProgress(stream, seal, row.position)
        return self._streams_seen[row.stream]

    def _row_problem(self, row: Row) -> str:
        """Says what is wrong with the next row, or returns "". Raises Failure if one of its blobs is bad."""
        seen = self._progress_of(row)
        if problem := _contents_problem(row, seen):
            return problem
        if chain.link(self.chain, row.digest) != row.chain:
            return "the event is out of place"
        if seen.next_index not in (None, row.index):
            return "an earlier event of its session is missing"
        seen.next_index = row.index + 1
        seen.rows, seen.last = seen.rows + 1, row
        if row.body and not seen.has_call:
            seen.has_call = isinstance(codec.decode(row.body), Call)
        if row.body and b'"blobs":' in row.body:
            for key in msgspec.json.decode(row.body, type=BlobReferences).blobs.values():
                self._check_blob(key)
        if row.body and seen.stream and seen.stream.host == OWN_HOST:
            self._accept_forgetting(codec.decode(row.body))
        return ""

    def _accept_forgetting(self, event: object) -> None:
        """Accepts the empty rows that a forgetting names, unless there are more than it counted."""
        if isinstance(event, SessionForgotten):
            self._declared_checkpoint = max(self._declared_checkpoint, event.checkpoint)
            emptied = {n: seen.rows for n in event.streams if (seen := self._streams_seen.get(n)) and not seen.stream}
            if sum(emptied.values()) <= event.events:
                for number in emptied:
                    del self._streams_seen[number]

    def check_row(self, row: Row) -> tuple[int, str] | None:
        """Checks the next row. Returns the position that is at fault and the problem, or None."""
        if row.position != self.position + 1:
            inserted = row.position <= self.position
            return min(row.position, self.position + 1), f"the event was {'inserted' if inserted else 'removed'}"
        try:
            problem = self._row_problem(row)
        except Failure as error:
            problem = f"its {error}"
        except (TypeError, ValueError, AttributeError, RecursionError):
            problem = "the event was altered"
        if problem:
            return row.position, problem
        self.position, self.chain, self.events = row.position, row.chain, self.events + 1
        return None

    def finish(self) -> tuple[int, str] | None:
        """Looks for the faults that show only after the last row. Returns a position and a problem, or None."""
        if self.start.position > self._declared_checkpoint:
            return (
                self._declared_checkpoint + 1,
                f"the events up to {self.start.position} were removed, but not by forgetting",
            )
        if unexcused := [seen.first for seen in self._streams_seen.values() if not seen.stream]:
            return min(unexcused), "the event's contents were removed, but not by forgetting"
        return next(filter(None, starmap(self._summary_fault, self._summaries)), None)

    def _summary_fault(
        self, number: int, session_id: str, length: object, calls: object, *end: object
    ) -> tuple[int, str] | None:
        """Compares a stream's row in the list with its events. Commands trust that row, so a false one hides them."""
        seen = self._streams_seen.get(number)
        found = (seen.next_index or 0) if seen else 0
        if not isinstance(length, int) or found < length:
            return self.position + 1, f"the end was cut off: session {session_id} has {found} of its {length} events"
        if not (seen and seen.last):
            return None
        if found > length:
            return seen.first, f"session {session_id} is listed with {length} of its {found} events"
        actual = seen.last.position, seen.last.time
        is_current = all(isinstance(listed, int) and listed >= real for listed, real in zip(end, actual, strict=True))
        if not is_current or (seen.has_call and not calls):
            return seen.first, f"the listing of session {session_id} was altered"
        return None


@contextmanager
def _snapshot(ledger: Ledger) -> Iterator[None]:
    """Reads one state of the ledger, whatever is written or forgotten meanwhile. Broken text is readable in it."""
    ledger.db.text_factory = lambda data: data.decode("utf-8", "replace")
    ledger.db.execute("SAVEPOINT verifying")
    try:
        yield
    finally:
        ledger.db.text_factory = str
        if ledger.db.in_transaction:
            ledger.db.execute("RELEASE verifying")


def _is_valid_checkpoint(checkpoint: Checkpoint) -> bool:
    """Whether its fields have the right types and, if nothing has been pruned, it is the genesis hash."""
    if type(checkpoint.position) is not int or type(checkpoint.chain) is not bytes:
        return False
    return checkpoint.position != 0 or checkpoint.chain == chain.GENESIS


def _judge_missing_head(sound: Verdict, head: str, start: Checkpoint, pruned: list[bytes]) -> Verdict:
    """Amends the verdict on a sound chain that lacks `head`. That is a fault unless the head was pruned."""
    collapsed = f"the events up to position {start.position}, which were forgotten"
    if head == start.chain.hex() or head[: 2 * HEAD_BYTES] in [known.hex() for known in pruned]:
        note = f"The given head lies among {collapsed}, so it vouches for nothing that is left. Note the new head."
        return msgspec.structs.replace(sound, note=note)
    problem = "the given head is not in the chain: its tail was cut off, or it was rewritten"
    if start.position:
        problem += f", or the head lay among {collapsed}"
    return msgspec.structs.replace(sound, ok=False, problem=problem)


def verify(ledger: Ledger, head: str = "", progress: Callable[[int], None] | None = None) -> Verdict:
    """Checks every event and blob of a ledger against the chain, and stops at the first fault.

    `head` is a chain hash that was noted earlier, and must still be in the chain. `progress` gets positions.
    """
    with _snapshot(ledger):
        checker = _ChainChecker(ledger)
        if not _is_valid_checkpoint(checker.start):
            return Verdict(ledger.id, False, 0, chain.GENESIS.hex(), 1, "the checkpoint was altered")
        head_found = head in ("", chain.GENESIS.hex())
        fault = None
        for row in ledger.scan(ledger.id, _LOWEST_POSITION):
            if fault := checker.check_row(row):
                break
            head_found = head_found or row.chain.hex() == head
            if progress and checker.events % _PROGRESS_EVERY == 0:
                progress(checker.position)
        pruned = pruned_heads(ledger) if checker.start.position else []
    if progress:
        progress(checker.position)
    if fault := fault or checker.finish():
        return Verdict(ledger.id, False, checker.events, checker.chain.hex(), *fault)
    sound = Verdict(ledger.id, True, checker.events, checker.chain.hex())
    return sound if head_found else _judge_missing_head(sound, head, checker.start, pruned)
