import pytest

from tests.inline import Inline


@pytest.fixture
def cli(session, monkeypatch):
    """Commands, run in the session's project and on its ledger."""
    monkeypatch.chdir(session.project)
    return Inline(session.home)


@pytest.fixture
def save(session):
    def save(name, text):
        (path := session.project / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return save
