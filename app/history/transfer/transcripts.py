"""Importing hosts' transcripts: redacted as live calls are, in short transactions, and each call once."""

import heapq
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec import structs

from hookledger.engine.actions import touches_of
from hookledger.engine.time_budget import TimeBudget
from hookledger.events import codec, limits
from hookledger.events.base import Event, Record
from hookledger.events.calls import Call
from hookledger.events.facts import BranchObserved, Fact, TokensCounted
from hookledger.events.redaction.calls import redact_call, without_secret_files
from hookledger.events.redaction.memory import SessionMemory
from hookledger.handlers.hosts import HOSTS
from hookledger.handlers.transcripts.lines import TranscriptCall
from hookledger.history.transfer.batch_append import BatchAppender, Imported
from hookledger.history.transfer.relocation import relocate, root_there
from hookledger.history.transfer.transcript_files import TranscriptFile
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import TRANSCRIPT, records
from hookledger.projections import usage
from hookledger.projections.session import Session, evolve
from hookledger.sources.project_config import Project
from hookledger.sources.token_counts import redact_count

_PARSE_SLACK = 20  # No agent is waiting, and a parse that is given up cannot tell which files a command reads.


class _SessionImport:
    """One session on its way into the ledger. `there` is its project's folder on another machine, or ""."""

    def __init__(self, ledger: Ledger, key: tuple[str, str], project: Project, there: str, result: Imported) -> None:
        self._host, self._project, self._there = HOSTS[key[0]], project, there
        self._session, self._usage = Session(), usage.Usage()
        self._known: set[str] = set()
        self._redactor = project.redactor.for_session(SessionMemory())
        self._last_call = Record(0, 0, 0, Event())
        self.appender = BatchAppender(ledger, (*key, TRANSCRIPT), project.redactor.text(project.root), result)
        if self.appender.existing:
            for record in records(ledger, self.appender.existing):
                self._fold(record)

    def _fold(self, record: Record) -> None:
        evolve(self._session, record)
        usage.evolve(self._usage, record.event)
        if isinstance(record.event, Call):
            self._known.add(record.event.call_id)
            self._last_call = record

    def _append(self, event: Event, at: int) -> None:
        stored, blobs = codec.pack(event)
        self._fold(Record(0, self._session.length, at, stored))
        self.appender.add(at, stored, codec.encode(stored), blobs, self._session.status)

    def _append_fact(self, fact: Fact) -> None:
        self._append(structs.replace(fact, call=self._last_call.index), self._last_call.time)

    def _redacted_call(self, recorded: TranscriptCall) -> Call:
        """Parses a transcript's payload into a call, and redacts it as a live one would be."""
        call = relocate(self._host.parse(recorded.payload)[1], self._there, self._project.root)
        call = redact_call(call, self._redactor)
        script = self._project.read_command(call, TimeBudget(time.thread_time, (), _PARSE_SLACK))
        call = without_secret_files(call, touches_of(call, script), self._redactor)
        return structs.replace(call, call_id=recorded.call_id)

    def _branch(self, name: str) -> BranchObserved:
        """Returns the fact for a transcript's branch, which stands for its project. Other folders' are unknown."""
        redact = self._project.redactor.text
        name = "" if name == "HEAD" else redact(name[: limits.PATH])  # Claude Code's word for a detached head.
        return BranchObserved(branch=name, trees={"/": None, redact(self._project.root): name})

    def take(self, recorded: TranscriptCall) -> None:
        """Appends a call with its facts, unless this or an earlier import has it already."""
        call = self._redacted_call(recorded)  # Of a known call too, since later ones may repeat its secrets.
        if recorded.call_id in self._known:
            return
        self._append(call, recorded.time)
        if recorded.branch and (branch := self._branch(recorded.branch)) != self._session.branch:
            self._append_fact(branch)
        for fact in recorded.facts:
            self._append_fact(fact)

    def finish(self, counts: Iterable[TokensCounted]) -> None:
        """Appends the token counts that have grown, as facts of the last call, and commits."""
        for counted in counts:
            counted = redact_count(counted, self._project.redactor)
            if usage.is_news(self._usage, counted):
                self._append_fact(counted)
        self.appender.finish()


class TranscriptImporter:
    """Imports sessions, skipping those that are excluded or were recorded live.

    `project_for` gives the config for a working directory. With `into`, every session moves to that project.
    """

    def __init__(
        self, ledger: Ledger, project_for: Callable[[str], Project], into: Project | None, result: Imported
    ) -> None:
        self._ledger, self._project_for, self._into, self._result = ledger, project_for, into, result

    def _begin(self, host: str, first: TranscriptCall) -> _SessionImport | None:
        """Starts the import of a session at its first call, or returns None if it is to be skipped."""
        cwd = HOSTS[host].parse({"cwd": first.payload["cwd"].encode(errors="replace").decode()})[1].cwd
        original = self._project_for(cwd)
        project = self._into or original
        session_id = project.redactor.text(first.payload["session_id"])[: limits.NAME]
        copies = [s for s in self._ledger.streams(session_id) if (s.host, s.session_id) == (host, session_id)]
        if project.excluded or original.excluded:
            self._result.skipped["excluded_sessions"] += 1
        elif any(stream.origin != TRANSCRIPT for stream in copies):
            self._result.skipped["recorded_sessions"] += 1
        elif self._into and any(stream.project != project.redactor.text(project.root) for stream in copies):
            self._result.skipped["misplaced_sessions"] += 1
        else:
            there = root_there(cwd, project.root) if self._into else ""
            return _SessionImport(self._ledger, (host, session_id), project, there, self._result)
        return None

    def take(self, host: str, paths: Sequence[Path], progress: Callable[[int], None]) -> None:
        """Imports the calls in one session's files, in order of time."""
        imports: dict[str, _SessionImport | None] = {}  # A resumed session's file can begin with the one before.
        files = [TranscriptFile(path, host) for path in paths]
        calls = (file.calls(self._result.skipped, progress) for file in files)
        for recorded in heapq.merge(*calls, key=lambda recorded: recorded.time):
            if (session_id := recorded.payload["session_id"]) not in imports:
                imports[session_id] = self._begin(host, recorded)
            if session_import := imports[session_id]:
                session_import.take(recorded)
        for session_id, session_import in imports.items():
            if session_import:
                session_import.finish(counted for file in files for counted in file.tally.facts(session_id))
