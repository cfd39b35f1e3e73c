"""A machine with a ledger, and a database of its own to sync to."""

import pytest

from hookledger.events import NoteRecorded
from hookledger.history.stores import open_local, open_team
from hookledger.ledger import retention
from hookledger.ledger.store import find_stream
from hookledger.sources.home import Home


class Machine:
    def __init__(self, folder, url):
        self.home, self.url = Home(folder), url

    def note(self, session_id, count=1, data=None, origin="", at=None):
        from hookledger.ledger.sqlite import now

        with open_local(self.home, create=True) as ledger, ledger.transaction():
            stream = ledger.open_stream("script", session_id, origin)
            ledger.append(stream, [NoteRecorded(name="n", data=data)] * count, at or now())

    def forget(self, *sessions):
        with open_local(self.home) as ledger:
            list(retention.remove(ledger, [find_stream(ledger, session) for session in sessions]))

    def change(self, statement):
        with open_local(self.home) as ledger:
            ledger.db.execute(statement)

    def sync(self, url=None):
        from hookledger.history.transfer.sync import Address, sync

        return sync(self.home, Address(url or self.url))

    def verdict(self, url=None):
        from hookledger.ledger.postgres.audit import audit

        with open_team(url or self.url) as store, open_local(self.home) as ledger:
            return audit(store, ledger, "", lambda done: None)[0][0]


@pytest.fixture
def url(cluster):
    return cluster.database()


@pytest.fixture
def machine(tmp_path, url):
    """Its home is that of the `session` fixture."""
    return Machine(tmp_path.resolve() / "home", url)


@pytest.fixture
def other(tmp_path, url):
    return Machine(tmp_path / "other", url)
