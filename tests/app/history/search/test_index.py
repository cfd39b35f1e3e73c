"""The index is a cache: whatever happens to it, a search gives the same answer, and it forgets."""

import shutil
import sqlite3
from contextlib import closing, nullcontext

import pytest

from hookledger.events import limits
from hookledger.history import forget
from hookledger.history.search.find import Query, search
from hookledger.history.search.index_file import turn_at_index
from hookledger.history.stores import open_local
from hookledger.ledger import retention
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import find_stream
from hookledger.sources.home import Home
from hookledger.testing import Session
from tests.inline import Inline

PRIVATE = "qzxprivatewordqzx"


@pytest.fixture
def cli(session, tmp_path):
    """A home with two sessions, of which `session` holds a private word."""
    session.run(f"make {PRIVATE}")
    with Session(tmp_path) as other:
        for number in range(5):
            other.run(f"make part{number}")
    return Inline(session.home)


def commands(cli):
    return [hit["text"] for hit in cli.json("search", "make")]


KEPT = [f"make part{number}" for number in range(4, -1, -1)]
ALL = [*KEPT, f"make {PRIVATE}"]


def search_with(cli, advance):
    """Searches, and calls `advance` after each batch that is indexed."""
    with open_local(Home(cli.home)) as ledger:
        found = search(Home(cli.home), ledger, Query(["make"]), lambda title, total: nullcontext(advance))
    return [hit.text for hit in found.hits]


def test_hooks_do_not_touch_the_index(session, cli):
    assert not (cli.home / "search.db").exists()
    commands(cli)
    before = (cli.home / "search.db").read_bytes()
    session.run("make more")

    assert (cli.home / "search.db").read_bytes() == before
    assert (cli.home / "search.db").stat().st_mode & 0o077 == 0
    assert commands(cli) == ["make more", *ALL]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 99,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: data[:63] + b"\x63" + data[64:],  # Another version.
    ],
)
def test_a_damaged_index_is_built_again(cli, damage):
    commands(cli)
    index = cli.home / "search.db"
    index.write_bytes(damage(index.read_bytes()))
    (cli.home / "search.lock").unlink()  # So that only SQLite can tell.

    assert commands(cli) == ALL
    assert cli.files_with(PRIVATE).count("search.db") == 1


def test_damage_that_leaves_a_sound_database_is_noticed(cli):
    commands(cli)
    with closing(sqlite3.connect(cli.home / "search.db")) as index, index:
        index.execute("DELETE FROM calls")

    assert commands(cli) == ALL


def test_an_index_of_another_ledger_is_built_again(cli, tmp_path):
    commands(cli)
    with Session(tmp_path / "elsewhere") as other:
        other.run("make other")
    shutil.copy(cli.home / "search.db", other.home)

    assert Inline(other.home).json("search", "other")[0]["text"] == "make other"


def test_indexing_goes_on_from_where_it_was_stopped(cli, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_BATCH_CALLS", 3)
    first, second = [], []

    def stop_at_third(done):
        first.append(done)
        if len(first) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search_with(cli, stop_at_third)

    assert search_with(cli, second.append) == ALL
    assert sum(first[:2] + second) == sum(one["events"] for one in cli.json("sessions"))


def test_a_search_does_without_an_index_that_another_one_holds(cli, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_WAIT_SECONDS", 0)
    with turn_at_index(Home(cli.home)):
        assert commands(cli) == ALL
    assert not (cli.home / "search.db").exists()


def test_forgetting_leaves_nothing_in_the_index(session, cli):
    commands(cli)
    assert "search.db" in cli.files_with(PRIVATE)
    cli.run("forget", session.id, "--yes")

    assert cli.files_with(PRIVATE) == []
    assert commands(cli) == KEPT
    assert cli.files_with(PRIVATE) == []


def test_a_forget_that_was_stopped_clears_the_index_when_it_is_finished(session, cli, monkeypatch):
    def stop(home):
        raise SystemExit

    commands(cli)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(forget, "discard_index", stop)
        cli.run("forget", session.id, "--yes")
    assert "search.db" in cli.files_with(PRIVATE)
    cli.run("prune", "--older-than", "100y")

    assert cli.files_with(PRIVATE) == []


def test_a_forget_in_the_middle_of_indexing_leaves_nothing(session, cli, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_BATCH_CALLS", 2)
    batches = []

    def forget_at_second(done):
        batches.append(done)
        if len(batches) == 2:
            cli.run("forget", session.id, "--yes")

    assert search_with(cli, forget_at_second) == KEPT
    assert cli.files_with(PRIVATE) == []


def test_a_search_drops_what_was_forgotten_by_a_release_without_an_index(session, cli):
    commands(cli)
    with closing(Ledger(Home(cli.home).ledger)) as ledger:
        list(retention.remove(ledger, [find_stream(ledger, session.id)]))

    assert commands(cli) == KEPT
    assert "search.db" not in cli.files_with(PRIVATE)
