"""Where sessions come from: their repository and, on a team's server, their person and machine."""

import os
import re
from functools import cache

from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Store, Stream
from hookledger.sources.work import trees_of

_WORKTREE = re.compile(r"/\.(?:\w+/)?worktrees/.*")


def project_name(project: str) -> str:
    """Names a project by its folder, with one name for all its worktrees. One that is gone is known by its place."""
    return os.path.basename(_WORKTREE.sub("", min(trees_of(project), default=project)))


class Origins:
    """Says who recorded the sessions of one store, on which machine and in which repository."""

    def __init__(self, store: Store) -> None:
        self.senders: dict[str, tuple[str, str]] = {}  # The person and the machine, by ledger id.
        self._repository = cache(project_name)
        if not isinstance(store, Ledger):
            from hookledger.ledger.postgres.search import senders_of
            from hookledger.ledger.postgres.store import TeamStore

            assert isinstance(store, TeamStore)
            self.senders = senders_of(store)

    def of(self, stream: Stream) -> dict[str, str]:
        """Returns a session's `person`, `machine` and `repository`. The first two are empty in a local ledger."""
        person, machine = self.senders.get(stream.ledger_id, ("", ""))
        return {"person": person, "machine": machine, "repository": self._repository(stream.project)}

    def on_server(self, stream: Stream) -> dict[str, str]:
        """Returns the same with the `ledger_id`, which a position needs there. A local ledger gives nothing."""
        return self.of(stream) | {"ledger_id": stream.ledger_id} if self.senders else {}
