"""Importing Claude Code's transcripts: redacted as live calls are, in short transactions, and each call once."""

import heapq
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from hookledger.engine.actions import read_command, touches_of
from hookledger.engine.time_budget import TimeBudget
from hookledger.events import codec, limits
from hookledger.events.base import Record
from hookledger.events.calls import Call
from hookledger.events.redaction.calls import redact_call, without_secret_files
from hookledger.events.redaction.memory import SessionMemory
from hookledger.handlers.hosts import claude
from hookledger.handlers.hosts.fields import Fields
from hookledger.handlers.reading import decode_json
from hookledger.handlers.transcripts import TranscriptCall, TranscriptLine, read_line, transcript_calls
from hookledger.history.transfer.batch_append import BatchAppender, Imported
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import TRANSCRIPT, records
from hookledger.projections.session import Session, evolve
from hookledger.sources.cache import read_regular
from hookledger.sources.project_config import Project

_CHUNK_BYTES = 64 * limits.KB
_PARSE_SLACK = 20  # No agent is waiting, and a parse that is given up cannot tell which files a command reads.


def _raw_lines(path: Path, progress: Callable[[int], None]) -> Iterator[bytes | None]:
    """Yields a file's lines.

    None stands for a line past the limit. The file is not kept open, since a session can have hundreds.
    """
    offset = 0
    while True:
        chunk: list[bytes | None] = []
        with path.open("rb") as file:
            file.seek(offset)
            while file.tell() - offset < _CHUNK_BYTES and (line := file.readline(limits.TRANSCRIPT_LINE_BYTES)):
                whole = len(line) < limits.TRANSCRIPT_LINE_BYTES
                chunk.append(line if whole else None)
                while not whole and line and not line.endswith(b"\n"):
                    line = file.readline(_CHUNK_BYTES)
            progress(file.tell() - offset)
            offset = file.tell()
        if not chunk:
            return
        yield from chunk


def _parsed_lines(path: Path, skipped: Counter[str], progress: Callable[[int], None]) -> Iterator[TranscriptLine]:
    """Yields a transcript's messages, and counts in `skipped` the lines that are too long or broken."""
    for data in _raw_lines(path, progress):
        if data is None:
            skipped["oversized_lines"] += 1
        elif not data.isspace():
            try:
                line = read_line(data)
            except ValueError:
                skipped["bad_lines"] += 1
            else:
                if line:
                    yield line


def session_of(path: Path) -> str | None:
    """Returns the session id of a file's first message, or None if it has none and so is no transcript."""
    return next((line.session_id for line in _parsed_lines(path, Counter(), lambda size: None)), None)


def _agent_type(path: Path) -> str:
    """Reads a subagent's type from the file beside its transcript, or returns ""."""
    with suppress(OSError, ValueError, RecursionError):  # Early releases did not write this file.
        meta = read_regular(str(path.with_suffix(".meta.json")), limits.TRANSCRIPT_META_BYTES)
        return Fields(decode_json(meta)).text("agentType")
    return ""


class _SessionImport:
    """One session on its way into the ledger."""

    def __init__(self, ledger: Ledger, session_id: str, project: Project, result: Imported) -> None:
        self._project, self._session = project, Session()
        self._known: set[str] = set()
        self._redactor = project.redactor.for_session(SessionMemory())
        root = project.redactor.text(project.root)
        self.appender = BatchAppender(ledger, (claude.HOST.name, session_id, TRANSCRIPT), root, result)
        if self.appender.existing:
            for record in records(ledger, self.appender.existing):
                evolve(self._session, record)
                self._known.add(getattr(record.event, "call_id", ""))

    def _redacted_call(self, recorded: TranscriptCall) -> Call:
        """Parses a transcript's payload into a call, and redacts it as a live one would be."""
        call = redact_call(claude.HOST.parse(recorded.payload)[1], self._redactor)
        script = read_command(call, self._project.user_home, TimeBudget(time.thread_time, (), _PARSE_SLACK))
        call = without_secret_files(call, touches_of(call, script), self._redactor)
        return structs.replace(call, call_id=recorded.call_id)

    def take(self, recorded: TranscriptCall) -> None:
        """Appends a call, unless this or an earlier import has it already."""
        call = self._redacted_call(recorded)  # Of a known call too, since later ones may repeat its secrets.
        if recorded.call_id not in self._known:
            self._known.add(recorded.call_id)
            stored, blobs = codec.pack(call)
            evolve(self._session, Record(0, self._session.length, recorded.time, stored))
            self.appender.add(recorded.time, stored, codec.encode(stored), blobs, self._session.status)


def import_transcripts(
    ledger: Ledger,
    paths: Sequence[Path],
    project_for: Callable[[str], Project],
    result: Imported,
    progress: Callable[[int], None],
) -> None:
    """Imports the calls in one session's files, in order of time.

    Sessions that are excluded, or were recorded live, are skipped. `project_for` gives the config for a working
    directory.
    """

    def begin(first: TranscriptCall) -> _SessionImport | None:
        """Starts the import of a session at its first call, or returns None if it is to be skipped."""
        project = project_for(first.payload["cwd"])
        session_id = project.redactor.text(first.payload["session_id"])[: limits.NAME]
        copies = [s for s in ledger.streams(session_id) if (s.host, s.session_id) == (claude.HOST.name, session_id)]
        if project.excluded or any(stream.origin != TRANSCRIPT for stream in copies):
            result.skipped["excluded_sessions" if project.excluded else "recorded_sessions"] += 1
            return None
        return _SessionImport(ledger, session_id, project, result)

    imports: dict[str, _SessionImport | None] = {}  # A resumed session's file can begin with lines of the one before.
    files = (transcript_calls(_parsed_lines(path, result.skipped, progress), _agent_type(path)) for path in paths)
    for recorded in heapq.merge(*files, key=lambda recorded: recorded.time):
        if (session_id := recorded.payload["session_id"]) not in imports:
            imports[session_id] = begin(recorded)
        if session_import := imports[session_id]:
            session_import.take(recorded)
    for session_import in filter(None, imports.values()):
        session_import.appender.finish()
