"""Forgetting sessions in every file of a home: the ledger, the search index, the spool and the service's log."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from hookledger.history.scope import find_session
from hookledger.history.search.index_file import discard_index
from hookledger.history.transfer.output import replacing
from hookledger.history.unfinished import noted
from hookledger.ledger import retention
from hookledger.ledger.spool import Spool
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Stream
from hookledger.sources.home import Home


class Forgotten(Struct):
    """The result of forgetting.

    `elsewhere` lists files that are not ours to change and may still hold the sessions. Sizes are in bytes.
    """

    sessions: int = 0
    events: int = 0
    freed: int = 0
    size: int = 0
    elsewhere: list[str] = []
    unfinished: str = ""  # Why the ledger's own files may still hold them.

    def combined_with(self, later: "Forgotten") -> "Forgotten":
        """Returns the totals of this run and a later one."""
        sums = self.sessions + later.sessions, self.events + later.events, self.freed + later.freed
        return Forgotten(*sums, later.size, sorted({*self.elsewhere, *later.elsewhere}), later.unfinished)


class _LogLine(Struct):
    """The one field of a line in the service's log that says whose it is."""

    session_id: str | None = None


def copies_of(ledger: Ledger, session: str, root: str | None = None) -> list[Stream]:
    """Returns the stream of the session that a user means, with every import of it."""
    session_id = find_session(ledger, session, root).session_id
    return [stream for stream in ledger.streams(session_id) if stream.session_id == session_id]


def _scrub_log(path: Path, streams: Sequence[Stream]) -> None:
    """Drops the sessions' own lines, and lines of no session that mention one or its project."""
    ids = {stream.session_id for stream in streams}
    names = {name for stream in streams for name in (stream.session_id, stream.project) if name.strip("/")}
    spellings = {re.escape(text) for name in names for text in (name.encode(), _json_escaped(name))}
    mention = re.compile(rb"(?<![\w-])(?:%s)(?![\w-])" % b"|".join(spellings))

    def keeps(line: bytes) -> bool:
        with suppress(ValueError, RecursionError):
            if session_id := msgspec.json.decode(line, type=_LogLine).session_id:
                return session_id not in ids and "[REDACTED" not in session_id  # That could be anybody's.
        return not mention.search(line)

    with suppress(FileNotFoundError):
        lines = path.read_bytes().splitlines(keepends=True)
        if len(kept := list(filter(keeps, lines))) < len(lines):
            with replacing(path) as file:
                file.writelines(kept)


def _json_escaped(text: str) -> bytes:
    return json.dumps(text)[1:-1].encode()


def _other_copies(home: Home, streams: Sequence[Stream], env: Mapping[str, str]) -> list[str]:
    """Lists the files outside the ledger that may still hold these streams: corrupt ledgers and audit logs."""
    from hookledger.sources.config import expand
    from hookledger.sources.project_config import current_project  # It brings the whole engine with it.

    found = sorted(map(str, home.folder.glob("corrupt-*.db*")))
    for root in sorted({stream.project or "/" for stream in streams}):
        project = current_project(home, root, env)
        if (named := project.config.audit_log_file) and named.lower() != "off":
            found += filter(os.path.exists, [expand(named, project.user_home, root)])
    return list(dict.fromkeys(found))


def forget(
    home: Home,
    ledger: Ledger,
    streams: Sequence[Stream],
    env: Mapping[str, str],
    progress: Callable[[int], None] = lambda events: None,
    *,
    spare_active: bool = False,
) -> Forgotten:
    """Removes streams from the ledger, the search index, the spool and the log, and then rewrites the ledger's files.

    It also finishes any earlier run that was interrupted.
    """
    before, spool = home.ledger_bytes(), Spool(home.spools)
    with noted(home, streams) as chosen:
        try:
            for stream in retention.remove(ledger, streams, spare_active=spare_active):
                progress(stream.length)
        finally:
            gone = [stream for stream in dict.fromkeys(chosen) if not ledger.stream(ledger.id, stream.number)]
            if gone or retention.is_unswept(ledger):
                discard_index(home)
            for stream in gone:
                spool.discard(stream.host, stream.session_id)
            if gone:
                home.parse_cache.unlink(missing_ok=True)  # It may hold rules that only these sessions had.
                _scrub_log(home.log, gone)
                _scrub_log(home.log.with_suffix(".log.1"), gone)
        unfinished = retention.sweep(ledger)
    size = home.ledger_bytes()
    elsewhere = _other_copies(home, gone, env) if gone else []
    return Forgotten(len(gone), sum(s.length for s in gone), max(before - size, 0), size, elsewhere, unfinished)
