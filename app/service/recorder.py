"""Gives each call a transaction on its session. While the ledger cannot be reached, calls wait in the spool."""

import fcntl
import os
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from msgspec import Raw, structs

from hookledger.events import codec, limits
from hookledger.events.calls import UNIDENTIFIED, Call, SubagentStopped, ToolRequested
from hookledger.events.decisions import Decision, ReplyLost
from hookledger.events.errors import Failure
from hookledger.events.facts import TextChanged
from hookledger.ledger.spool import Spool, Spooled
from hookledger.ledger.sqlite import Ledger, is_busy, is_corrupt, now
from hookledger.ledger.store import Stream, records, stream_with
from hookledger.projections.session import Session, evolve, stopping_agent
from hookledger.service.open_session import OpenSession
from hookledger.sources.home import Home

T = TypeVar("T")
Key = tuple[str, str]  # Host and session id.
UNAVAILABLE = (sqlite3.Error, OSError, Failure)
_LOCK_POLL_SECONDS = 0.05


class Recorder:
    """Keeps the ledger open and recent sessions folded. Safe for several threads, which take turns."""

    def __init__(self, home: Home) -> None:
        self._home, self.spool = home, Spool(home.spools)
        self._lock = threading.Lock()
        self._ledger: Ledger | None = None
        self._opened: tuple[int, bool] | None = None  # The file's inode, and whether commits are synced.
        self._sessions: OrderedDict[int, Session] = OrderedDict()
        self._scopes: dict[Key, frozenset[str]] = {}  # Of those sessions. It is read without the lock.
        self._gave_up = 0.0  # When a call last stopped waiting for the ledger's lock.

    def close(self) -> None:
        if self._ledger:
            self._ledger.close()
        self._ledger = None
        self._sessions.clear()

    def _inode(self) -> int:
        try:
            return os.stat(self._home.ledger).st_ino
        except FileNotFoundError:
            return 0

    def _open(self, durable: bool) -> Ledger:
        if self._ledger is None or self._opened != (self._inode(), durable):  # It may have been moved or deleted.
            self.close()
            self._opened = self._inode(), durable
            self._ledger = Ledger(self._home.ledger, timeout=_LOCK_POLL_SECONDS, durable=durable)
            self._opened = self._inode(), durable
        return self._ledger

    def _set_aside(self) -> None:
        """Renames a corrupt ledger, unless another process has done so since it was opened here."""
        aside = self._home.folder / f"corrupt-{now()}.db"
        folder = os.open(self._home.folder, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if self._opened and self._inode() == self._opened[0]:
                for suffix in ("-wal", "-shm", ""):  # Before closing, which would delete the log.
                    with suppress(FileNotFoundError):
                        os.rename(f"{self._home.ledger}{suffix}", f"{aside}{suffix}")
        finally:
            os.close(folder)
            self.close()

    def _when_unlocked(self, work: Callable[[Ledger], T], durable: bool = False) -> T:
        """Tries some work until it gets the write lock, for as long as the lock's holders make progress.

        A corrupt ledger is set aside, and the work tried on a new one. Raises one of UNAVAILABLE.
        """
        started = progressed = time.monotonic()
        head, renewed = None, False
        while True:
            try:
                return work(self._open(durable))
            except sqlite3.Error as error:
                if is_corrupt(error) and not renewed:
                    self._set_aside()
                    renewed = True
                    continue
                if not is_busy(error):
                    self.close()  # So that a file that was read-only is opened afresh.
                    raise
                with suppress(sqlite3.Error):
                    if self._ledger and head != (head := self._ledger.head()):
                        progressed = max(progressed, time.monotonic() - _LOCK_POLL_SECONDS)
                moment = time.monotonic()
                if moment - progressed > limits.LOCK_SECONDS or moment - started > limits.BUSY_LOCK_SECONDS:
                    self._gave_up = moment
                    raise
                time.sleep(0.001)

    def _fold(self, ledger: Ledger, stream: Stream) -> Session:
        """Takes a session out of the cache, and brings it up to date. It goes back only after a commit."""
        session = self._sessions.pop(stream.number, None)
        session = session if session and session.length <= stream.length else Session()
        if session.length < stream.length:
            for record in records(ledger, stream, session.length):
                evolve(session, record)
        return session

    @contextmanager
    def _transaction(self, ledger: Ledger, key: Key, project: str, at: int) -> Iterator[OpenSession]:
        with ledger.transaction():
            stream = ledger.open_stream(*key)
            yield (session := OpenSession(ledger, stream, self._fold(ledger, stream), at))
            if session.appended:
                state, project = session.state, stream.project or project
                summary = structs.replace(stream, project=project, status=state.status, calls=state.calls)
                ledger.append(summary, session.appended, at)
        self._keep(stream, session.state)

    def _keep(self, stream: Stream, state: Session) -> Session:
        """Puts a folded session into the cache, in place of the one that was used longest ago."""
        self._sessions[stream.number] = state
        if len(self._sessions) > limits.CACHED_SESSIONS:
            self._sessions.popitem(last=False)
        if len(self._scopes) > 2 * limits.CACHED_SESSIONS:
            self._scopes.clear()
        self._scopes[stream.host, stream.session_id] = state.scopes
        return state

    @contextmanager
    def open(
        self, key: Key, project: str, durable: bool = False, started: float | None = None
    ) -> Iterator[OpenSession]:
        """Opens a session for one call, after its spooled calls. Raises one of UNAVAILABLE.

        If another call has given up on the ledger's lock since this one `started`, this one does not wait in its turn.
        """

        def begin(ledger: Ledger) -> OpenSession:
            if self.spool.waiting():
                self._drain_before(ledger, key)
            return transaction.enter_context(self._transaction(ledger, key, project, now()))

        started = started or time.monotonic()
        with self._lock:
            if self._gave_up > started:
                raise Failure("the ledger is locked")
            try:
                with ExitStack() as transaction:
                    yield self._when_unlocked(begin, durable)
            except sqlite3.Error as error:
                if is_corrupt(error):  # The call goes to the spool, and from there into a new ledger.
                    self._set_aside()
                elif not is_busy(error):
                    self.close()
                raise

    def _drain(self, ledger: Ledger, paths: Sequence[Path], until: float) -> None:
        """Moves these spooled calls into the ledger, as far as it gets before the time `until`."""
        for path, spooled in self.spool.read(paths):
            if time.monotonic() > until:
                return
            call, *decisions = (codec.decode(bytes(raw)) for raw in spooled.events)
            if isinstance(call, Call):
                with self._transaction(
                    ledger, (spooled.host, spooled.session_id), spooled.project, spooled.time
                ) as one:
                    # Another process may have drained it while this one waited for the lock.
                    if path.exists():
                        one.append_spooled(call, decisions)
                path.unlink(missing_ok=True)
        self.spool.tidy()

    def _drain_before(self, ledger: Ledger, key: Key) -> None:
        """Drains one session's spooled calls, which must precede its next, and gives the others a little time."""
        earlier = self.spool.waiting(key)
        self._drain(ledger, earlier, time.monotonic() + 5 * limits.SPOOL_DRAIN_SECONDS)
        if any(path.exists() for path in earlier):
            raise Failure("this session's earlier calls are still being taken from the spool")
        self._drain(ledger, self.spool.waiting(), time.monotonic() + limits.SPOOL_DRAIN_SECONDS)

    def drain(self) -> None:
        """Moves every spooled call into the ledger."""
        if paths := self.spool.waiting():
            with self._lock:
                self._when_unlocked(lambda ledger: self._drain(ledger, paths, float("inf")))

    def _folded(self, key: Key) -> Session | None:
        """Returns a session's state outside a transaction, or None if it has no stream. The caller holds the lock."""
        ledger = self._ledger or self._open(durable=False)
        stream = stream_with(ledger, *key)
        return self._keep(stream, self._fold(ledger, stream)) if stream else None

    def obligation_scopes(self, key: Key) -> frozenset[str]:
        """Returns the nested rule folders that have an obligation in a session, and so bear on each of its calls."""
        if (known := self._scopes.get(key)) is not None:
            return known
        with self._lock, suppress(*UNAVAILABLE):
            if session := self._folded(key):
                return session.scopes
        return frozenset()

    def with_agent(self, key: Key, call: Call) -> Call:
        """Gives a subagent's stop that came without an id that of its agent, if the session tells which it is."""
        if isinstance(call, SubagentStopped) and call.agent_id == UNIDENTIFIED:
            with self._lock, suppress(*UNAVAILABLE):
                if session := self._folded(key):
                    return structs.replace(call, agent_id=stopping_agent(session, call) or UNIDENTIFIED)
        return call

    def find_request(self, key: Key, use_id: str) -> tuple[ToolRequested | None, list[TextChanged]]:
        """Returns the latest recorded request for a use of a tool, and the changes of text that it foresaw."""
        with self._lock, suppress(*UNAVAILABLE):
            ledger = self._ledger or self._open(durable=False)
            stream = stream_with(ledger, *key)
            for reach in limits.REQUEST_EVENTS:
                latest = list(records(ledger, stream, max(0, stream.length - reach))) if stream else []
                for record in reversed(latest):
                    if isinstance(call := record.event, ToolRequested) and call.use_id == use_id:
                        facts = (one.event for one in latest if isinstance(one.event, TextChanged))
                        own = [codec.unpack(fact, ledger.blob) for fact in facts if fact.call == record.index]
                        return codec.unpack(call, ledger.blob, ("covered",)), own
        return None, []

    def spool_call(self, key: Key, project: str, call: Call, decisions: Sequence[Decision]) -> bool:
        """Spools a call with the decisions that answered it. Returns False if no disk would take it."""
        events = [Raw(codec.encode(event)) for event in (structs.replace(call, spooled=True), *decisions)]
        return self.spool.put(Spooled(*key, project, now(), events), call.call_id)

    def record_lost_reply(self, key: Key, project: str, call: Call, told: str, durable: bool) -> bool:
        """Appends or spools the news that a reply did not reach the host. Returns False if no disk would take it."""
        lost = ReplyLost(agent_id=call.agent_id, told=told)
        try:
            with self.open(key, project, durable) as session:
                session.append_lost_reply(call, lost)
        except UNAVAILABLE:
            return self.spool_call(key, project, call, [lost])
        return True


class MemoryRecorder(Recorder):
    """A recorder that writes no file. Its sessions last until the process ends, or until they take too much memory."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.spool = Spool(())

    def _open(self, durable: bool) -> Ledger:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if self._ledger is None or self._ledger.db.execute(size).fetchone()[0] > limits.UNRECORDED_BYTES:
            self.close()
            self._ledger = Ledger(Path(os.devnull), create=False)  # An empty file is opened as a ledger in memory.
        return self._ledger
