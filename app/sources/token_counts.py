"""Reading a live session's tokens from its host's transcripts, when a turn or the session ends.

The facts are running totals. So it is safe to remember only in memory how far each file was read: a new process
starts over, and arrives at the same numbers.
"""

import os
import stat
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import structs

from hookledger.events import limits
from hookledger.events.calls import Call, SessionEnded, SubagentStopped, TurnStopped
from hookledger.events.facts import TokensCounted
from hookledger.events.redaction.redactor import Redactor
from hookledger.handlers.transcripts import TOKEN_READERS, TokenReader
from hookledger.handlers.transcripts.lines import decode_line, text_at
from hookledger.projections import usage


def redact_count(counted: TokensCounted, redactor: Redactor) -> TokensCounted:
    """Returns a count as it may be stored."""

    def name(text: str) -> str:
        return redactor.text(text[: limits.PATH])[: limits.NAME]

    return structs.replace(counted, model=name(counted.model), agent_id=counted.agent_id and name(counted.agent_id))


class _FollowedFile:
    """One transcript, and how far it has been read."""

    def __init__(self, path: Path, reader: TokenReader) -> None:
        self._path, self.reader, self._offset = path, reader, 0

    def read_on(self, allowance: int) -> int:
        """Reads the whole lines that are new, until about `allowance` bytes are read. Returns how many were."""
        start = self._offset
        with suppress(OSError, ValueError), open(os.open(self._path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return 0
            file.seek(start)
            while self._offset - start < allowance:
                data = file.readline(limits.TOKEN_LINE_BYTES)
                if len(data) < limits.TOKEN_LINE_BYTES and not data.endswith(b"\n"):
                    break  # The host has yet to write the rest.
                self._offset += len(data)
                if any(mark in data for mark in self.reader.MARKS):
                    with suppress(ValueError):
                        self.reader.read(decode_line(data))
        return self._offset - start


class _FollowedSession:
    """A session's transcripts, and the counts that were handed out for it."""

    def __init__(self) -> None:
        self.files: dict[Path, _FollowedFile] = {}
        self.known: usage.Usage = {}
        self.lock = threading.Lock()


def _transcripts(payload: bytes) -> Iterator[Path]:
    """Yields the transcripts that a payload names, and those of the session's subagents beside them."""
    with suppress(OSError, ValueError):
        fields = decode_line(payload)
        for name in ("agent_transcript_path", "transcript_path"):
            path = Path(text_at(fields, name))
            if path.is_absolute() and path.suffix == ".jsonl":
                yield path
                yield from islice((path.with_suffix("") / "subagents").rglob("*.jsonl"), limits.TOKEN_FILES)


class TokenCounts:
    """Follows the transcripts of recent sessions. Safe for several threads."""

    def __init__(self) -> None:
        self._sessions: OrderedDict[tuple[str, str], _FollowedSession] = OrderedDict()
        self._lock = threading.Lock()

    def _session(self, key: tuple[str, str]) -> _FollowedSession:
        with self._lock:
            session = self._sessions.setdefault(key, _FollowedSession())
            self._sessions.move_to_end(key)
            if len(self._sessions) > limits.TOKEN_SESSIONS:
                self._sessions.popitem(last=False)
            return session

    def observe(
        self, call: Call, host: str, session_id: str, payload: bytes, redactor: Redactor
    ) -> list[TokensCounted]:
        """Returns the totals that have grown, if the call ends a turn or a session. Other calls read nothing."""
        if not isinstance(call, TurnStopped | SubagentStopped | SessionEnded) or host not in TOKEN_READERS:
            return []
        session, allowance, news = self._session((host, session_id)), limits.TOKEN_READ_BYTES, []
        with session.lock:
            for path in _transcripts(payload):
                if path not in session.files and len(session.files) < limits.TOKEN_FILES:
                    session.files[path] = _FollowedFile(path, TOKEN_READERS[host]())
            for file in session.files.values():
                allowance -= file.read_on(allowance)
                for counted in islice(file.reader.tally.facts(session_id), limits.TOKEN_FILES):
                    if usage.is_news(session.known, counted):
                        usage.evolve(session.known, counted)
                        news.append(redact_count(counted, redactor))
        return news
