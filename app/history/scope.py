"""Which sessions a command means.

Inside a project that has sessions, it means that project's, with those of its worktrees. Elsewhere, or with `--all`,
it means every one. Callers pass the project's root, or None for every project.
"""

import os
from collections.abc import Callable
from functools import cache

from msgspec import Struct

from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Store, Stream, find_stream
from hookledger.sources.project import find_root
from hookledger.sources.worktrees import worktrees


class Scope(Struct, frozen=True):
    """Streams, the most recently written first, and the project that they are limited to, if they are."""

    project: str | None
    streams: list[Stream]


def in_project(store: Store, root: str) -> Callable[[Stream], bool]:
    """Returns a test of whether a stream belongs to the project at `root` or to one of its worktrees.

    A repository nested in the project is another project. Teammates keep their clones in different places, so on a
    team's server a folder of the same name counts too.
    """
    folders = worktrees(root)
    names = set() if isinstance(store, Ledger) else {os.path.basename(folder) for folder in folders}

    @cache
    def holds(project: str) -> bool:
        if not os.path.isabs(project) or "\0" in project:
            return False
        real = os.path.realpath(project)
        return real in folders or find_root(real) in folders or os.path.basename(project) in names

    return lambda stream: holds(stream.project)


def scope_of(store: Store, root: str | None) -> Scope:
    """Returns the project's streams if an agent has called in any of them, and otherwise all of the store's."""
    streams = list(store.streams())
    if root is not None:
        own = list(filter(in_project(store, root), streams))
        if any(stream.calls for stream in own):
            return Scope(root, own)
    return Scope(None, streams)


def find_session(store: Store, session: str, root: str | None, ledger_id: str | None = None) -> Stream:
    """Returns the stream that a user means by an id, a unique prefix of one, or `last`. Raises BadInput.

    `last` is the newest session of the project at `root`, if it has one. An id is looked up in every project.
    """
    if session == "last" and root is not None:
        belongs = in_project(store, root)
        for limit in (16, None):  # It is nearly always among the newest few, and a server can hold very many.
            for stream in store.streams(limit=limit):
                if stream.calls and ledger_id in (None, stream.ledger_id) and belongs(stream):
                    return stream
    return find_stream(store, session, ledger_id)
