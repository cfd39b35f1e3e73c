"""Appending an imported stream in transactions so short that live hooks do not notice."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct, field, structs

from hookledger.events import limits
from hookledger.events.base import Consequence, Event
from hookledger.events.calls import Call
from hookledger.events.errors import Failure
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import stream_with


class Imported(Struct):
    """The result of an import: the sessions that got new events and, by reason, what was passed over."""

    sessions: int = 0
    events: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = []


class BatchAppender:
    """Appends one imported stream's events, committing them in small batches.

    `key` is the host, session id and origin. `existing` is the stream as an earlier import left it, or None.
    """

    def __init__(self, ledger: Ledger, key: tuple[str, str, str], project: str, result: Imported) -> None:
        self._ledger, self._key, self._project, self._result = ledger, key, project, result
        self.existing = stream_with(ledger, *key)
        self._start = self._length = self.existing.length if self.existing else 0
        self._bodies: list[tuple[int, bytes]] = []
        self._blobs: dict[str, bytes] = {}
        self._calls, self._bytes, self._status = 0, 0, ""

    def add(self, time: int, event: Event, body: bytes, blobs: Mapping[str, bytes], status: str) -> None:
        """Adds an event, first committing the batch if that is full. `status` is the stream's after this event."""
        fullness = max(len(self._bodies) / limits.IMPORT_EVENTS, self._bytes / limits.IMPORT_BYTES)
        if fullness >= (10 if isinstance(event, Consequence) else 1):  # A call and its decisions stay together.
            self._commit()
        self._bodies.append((time, body))
        self._blobs.update(blobs)
        self._bytes += len(body) + sum(map(len, blobs.values()))
        if isinstance(event, Call):
            self._calls += 1
        self._status = status

    def _commit(self) -> None:
        """Appends the batch. Raises Failure if another process has changed the stream meanwhile."""
        with self._ledger.transaction():
            stream = self._ledger.open_stream(*self._key)
            if stream.length != self._length:
                raise Failure(f"Session {stream.session_id} was imported or forgotten meanwhile. Run this again.")
            project, calls = stream.project or self._project, stream.calls + self._calls
            stream = structs.replace(stream, project=project, status=self._status, calls=calls)
            self._ledger.append_stored(stream, self._bodies, self._blobs)
        self._length += len(self._bodies)
        self._bodies, self._blobs, self._calls, self._bytes = [], {}, 0, 0

    def finish(self) -> None:
        """Commits the last batch, and counts the session in the result."""
        if self._bodies:
            self._commit()
            self._result.sessions += 1
            self._result.events += self._length - self._start
        else:
            self._result.skipped["unchanged_sessions"] += 1
