"""Observing for `recall`: choosing a session of this project, and making a fact of the lines about it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import sha256

from hookledger.engine.context import MatchContext
from hookledger.engine.retrieval.past_turns import answering_turn
from hookledger.events import codec, limits
from hookledger.events.facts import RecalledText, TextRecalled
from hookledger.handlers.recalling import LAST_SESSION, WORKING_STATE, without_records
from hookledger.ledger.recalled import Recollection, own_stream, recent_sessions
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Stream
from hookledger.sources.home import Home
from hookledger.sources.memory.lines import Line, last_session_lines, related_lines, working_state_lines
from hookledger.sources.memory.reading import read_state, read_turns
from hookledger.sources.project import is_inside
from hookledger.sources.project_config import Project
from hookledger.sources.worktrees import worktrees


def _project_folders(root: str) -> set[str]:
    """Returns a project's root and its worktrees. Files in `.git` can name any folder, so that must name it back."""
    real = os.path.realpath(root)
    return {root, *(tree for tree in worktrees(root) if real in worktrees(tree))}


def _other_sessions(ledger: Ledger, session_id: str, root: str, cwd: str) -> list[Stream]:
    """Lists the project's other sessions, the newest first, and each once although it may also have been imported."""
    folders = _project_folders(root)
    if cwd and not any(is_inside(cwd, folder) for folder in folders):
        return []  # A repository can set the variable by which a host names the project.
    by_id: dict[str, Stream] = {}
    for stream in recent_sessions(ledger, folders):
        if stream.session_id != session_id:
            by_id.setdefault(stream.session_id, stream)
    return list(by_id.values())


def _searched(streams: Sequence[Stream]) -> Iterator[tuple[Stream, range]]:
    """Yields the newest sessions, each with the indexes of the events that are within the limit."""
    left = limits.RECALL_SEARCH_EVENTS
    for stream in streams:
        if left > 0:
            yield stream, range(max(0, stream.length - left), stream.length)
        left -= stream.length


def _recollection(
    kind: str, about: Stream, lines: Sequence[Line], most_bytes: int, is_own: bool = False
) -> Recollection:
    """Makes a fact of as many of the lines as fit."""
    kept, sizes = [], list[int]()
    for line in lines:
        size = len(line.text.encode())
        if sum(sizes) + size <= most_bytes:
            kept.append((line.place, line.text))
            sizes.append(size)
    content = codec.encode(RecalledText(tuple(kept), sha256(b"recalled" + about.salt).hexdigest()[:32]))
    key = sha256(content).hexdigest()
    fact = TextRecalled(kind=kind, key=key, sizes=tuple(sizes), blobs={"text": key} if is_own else {})
    return Recollection(fact, content, about)


def _working_state(ledger: Ledger, stream: Stream | None) -> Recollection | None:
    if stream and (lines := working_state_lines(read_state(ledger, stream))):
        return _recollection(WORKING_STATE, stream, lines, limits.RECALL_STATE_BYTES, is_own=True)
    return None


def _last_session(ledger: Ledger, others: Sequence[Stream]) -> Recollection | None:
    """Recalls the newest session in which the user asked for something."""
    for stream, indexes in _searched(others):
        if read_turns(ledger, stream, indexes):
            lines = last_session_lines(stream, read_state(ledger, stream))
            return _recollection(LAST_SESSION, stream, lines, limits.RECALL_NOTE_BYTES)
    return None


def _related_session(ledger: Ledger, others: Sequence[Stream], prompt: str, kind: str) -> Recollection | None:
    """Recalls the turn of another session that answers a prompt, with what was changed in it."""
    found = [(stream, turn) for stream, indexes in _searched(others) for turn in read_turns(ledger, stream, indexes)]
    if (place := answering_turn(prompt, [turn.words for _, turn in found])) is None:
        return None
    stream, turn = found[place]
    lines = related_lines(stream, turn, read_state(ledger, stream, turn.indexes))
    return _recollection(kind, stream, lines, limits.RECALL_NOTE_BYTES)


def recall(
    home: Home, key: tuple[str, str], project: Project, context: MatchContext, kinds: Sequence[str]
) -> list[Recollection]:
    """Returns one fact for each kind, for a call of the session `key`. It holds no lock."""
    recollections = []
    with closing(Ledger(home.ledger, create=False, timeout=limits.LOCK_SECONDS)) as ledger:
        for kind in kinds:
            found = None
            if kind == WORKING_STATE:
                found = _working_state(ledger, own_stream(ledger, *key))
            elif kind == LAST_SESSION:
                found = _last_session(ledger, _other_sessions(ledger, key[1], project.root, context.call.cwd))
            elif context.prompt:
                others = _other_sessions(ledger, key[1], project.root, context.call.cwd)
                found = _related_session(ledger, others, without_records(context.typed), kind)
            recollections.append(found or Recollection(TextRecalled(kind=kind)))
    return recollections
