"""The views, the grants and the owner's ways to remove things, as docs/teams.md gives them."""

import json
import re
from importlib.resources import files
from pathlib import Path

import pytest

from hookledger.events import codec
from hookledger.events.errors import Failure
from hookledger.ledger.sqlite import now
from tests.cluster import PASSWORD, sql

pytestmark = pytest.mark.postgres
DAY = 86_400_000_000
ERASE_FORGOTTEN = "SELECT hookledger.erase(ledger_id, session_id, position) FROM hookledger.forgotten"


@pytest.fixture
def worked(session, machine):
    session.add_rule("no-deploy", "Deploys go through CI.", bashPatterns=["^make deploy"], action="deny")
    session.prompt("a long prompt " * 100)
    session.run("make deploy " + "TARGET " * 100)
    session.run("printf '\\u0000'", "a\0b")
    session.read("app/page.tsx")
    machine.sync()
    return machine


@pytest.fixture
def login(cluster, machine):
    """Gives the URL of a new user who has one of the shipped roles."""
    machine.sync()
    sql(machine.url, files("hookledger.ledger.postgres").joinpath("grants.sql").read_text())
    database = machine.url.rpartition("/")[2]

    def make(role):
        sql(machine.url, f"CREATE ROLE {role}_{database} LOGIN PASSWORD '{PASSWORD}' IN ROLE hookledger_{role}")
        return cluster.url(database, f"{role}_{database}")

    return make


@pytest.mark.parametrize("older_schema", [False, True])
def test_a_rule_set_that_is_stored_in_parts_is_shown_whole(session, machine, older_schema):
    if older_schema:
        sql(machine.url, files("hookledger.ledger.postgres").joinpath("001.sql").read_text())
        sql(machine.url, "INSERT INTO hookledger.formats VALUES (1)")
    for name in ("a", "a-z", "ab", "z"):
        session.add_rule(name, "A long text. " * 500, pathPatterns=["*.py"], unknownKey=1)
    (session.project / "pkg/.hookledger/rules").mkdir(parents=True)
    (session.project / "pkg/.hookledger/rules/m.md").write_text("---\npathPatterns: ['*.py']\n---\nIts own.\n")
    session.read("pkg/a.py")
    machine.sync()

    (loaded,) = (record.event for record in session.records() if record.event.type == "rules.loaded")
    assert loaded.rules.problems
    assert sql(machine.url, "SELECT count(*) FROM hookledger.entries WHERE body ~ 'rules.2'") == [(1,)]
    assert sql(machine.url, "SELECT data FROM hookledger.events WHERE type = 'rules.loaded'") == [
        (json.loads(codec.encode(loaded)),)
    ]
    assert not machine.verdict().problem


def test_views_show_what_is_in_blobs(worked, session):
    calls = sql(
        worked.url, "SELECT command, paths FROM hookledger.tool_calls WHERE type = 'tool.requested' ORDER BY position"
    )

    assert calls == [
        ("make deploy " + "TARGET " * 100, []),
        ("printf '\\u0000'", []),
        (None, [f"{session.project}/app/page.tsx"]),
    ]
    assert sql(worked.url, "SELECT prompt FROM hookledger.prompts") == [("a long prompt " * 100,)]
    assert sql(worked.url, "SELECT data ->> 'prompt' FROM hookledger.events WHERE position = 1") == [
        ("a long prompt " * 100,)
    ]
    assert sql(worked.url, "SELECT skill, verdict FROM hookledger.decisions") == [("no-deploy", "deny")]
    assert sql(worked.url, "SELECT session_id, calls FROM hookledger.sessions") == [(session.id, 6)]


def test_a_null_character_in_a_rule_fails_no_query(session, machine):
    session.add_rule("odd", "Long advice. " * 100, bashPatterns=["^ls|\0|\\\\u0000"])
    session.run("ls")
    machine.sync()

    assert sql(machine.url, "SELECT DISTINCT pattern FROM hookledger.decisions") == [("^ls|?|\\\\u0000",)]
    assert len(sql(machine.url, "SELECT data FROM hookledger.events")) == len(session.records())


def test_the_queries_in_the_manual_find_something(worked, login):
    manual = (Path(__file__).parents[3] / "docs/teams.md").read_text()
    reader = login("reader")
    queries = re.findall(r"(?ms)^SELECT .*?;", manual[manual.index("## SQL") : manual.index("## What")])

    assert len(queries) > 1 and all(sql(reader, query) for query in queries)


def test_a_sender_can_append_but_not_read_change_or_delete(machine, login):
    from psycopg.errors import InsufficientPrivilege

    sender, reader = login("sender"), login("reader")
    machine.note("a", 2, "large " * 100)
    machine.sync(sender)
    machine.note("a")
    machine.forget("a")
    machine.note("imported", origin="elsewhere")
    assert machine.sync(sender).position == 5

    columns = """SELECT DISTINCT ON (table_name) table_name, column_name FROM information_schema.columns
                 JOIN pg_tables ON (schemaname, tablename) = (table_schema, table_name)
                 WHERE table_schema = 'hookledger' AND is_identity = 'NO'"""
    refused = [
        statement.format(f"hookledger.{table}", column)
        for table, column in sql(machine.url, columns)
        for statement in ("UPDATE {} SET {} = NULL", "DELETE FROM {}", "TRUNCATE {}", "DROP TABLE {}")
    ]
    refused += [f"SELECT * FROM hookledger.{name}" for name in ("entries", "blobs", "streams", "events", "prompts")]
    refused += ["SELECT hookledger.erase(id, 'a') FROM hookledger.ledgers", "CALL hookledger.expire('0 days')"]
    import psycopg

    with psycopg.connect(sender, autocommit=True) as db:
        for statement in refused:
            with pytest.raises(InsufficientPrivilege):
                db.execute(statement)
    assert machine.verdict(reader).ok
    machine.note("b")
    with pytest.raises(Failure, match="Syncing needs the role hookledger_sender"):
        machine.sync(reader)


def test_a_role_that_cannot_create_the_schema_is_told_who_can(cluster, machine, login):
    elsewhere = login("sender").rpartition("/")[0] + "/" + cluster.database().rpartition("/")[2]

    with pytest.raises(Failure, match="database's owner"):
        machine.sync(elsewhere)


def test_forget_reaches_the_server_only_when_its_owner_erases(machine):
    machine.note("kept", 1, "shared " * 100)
    machine.note("gone", 1, "shared " * 100)
    machine.note("gone", 1, "private " * 100)
    machine.sync()
    machine.forget("gone")
    machine.sync()
    assert sql(machine.url, "SELECT count(*) FROM hookledger.events WHERE session_id = 'gone'") == [(2,)]

    assert sql(machine.url, ERASE_FORGOTTEN) == [(2,)]
    assert sql(machine.url, "SELECT session_id FROM hookledger.sessions") == [("kept",)]
    assert sql(machine.url, "SELECT left(content, 7) FROM hookledger.blobs") == [('"shared',)]
    assert "2 erased on the server" in machine.verdict().note


def test_a_session_is_listed_as_forgotten_although_the_record_of_that_was_pruned_unsent(machine):
    machine.note("first")
    machine.note("second")
    machine.sync()
    machine.forget("first")
    machine.note("kept")
    machine.forget("second")
    machine.sync()

    assert sql(machine.url, "SELECT session_id FROM hookledger.forgotten ORDER BY 1") == [("first",), ("second",)]


def test_erasing_what_was_forgotten_spares_a_later_session_with_the_same_id(machine):
    machine.note("notes", 2, "old")
    machine.sync()
    machine.forget("notes")
    machine.note("notes", 1, "new")
    machine.sync()

    assert sql(machine.url, ERASE_FORGOTTEN) == [(2,)]
    machine.note("notes", 1, "newer")
    machine.sync()
    kept = sql(machine.url, "SELECT data ->> 'data' FROM hookledger.events WHERE session_id = 'notes' ORDER BY 1")
    assert (kept, machine.verdict().ok) == ([("new",), ("newer",)], True)


def test_erasing_from_a_mistyped_ledger_is_an_error(machine):
    machine.note("a")

    with pytest.raises(Exception, match="Give the whole id"):
        sql(machine.url, "SELECT hookledger.erase(%s, 'a')", machine.sync().ledger_id[:12])


def test_an_erased_session_that_goes_on_stays_erased(machine):
    machine.note("a")
    sql(machine.url, "SELECT hookledger.erase(%s, 'a')", machine.sync().ledger_id)
    machine.note("a", 1, "large " * 100)
    machine.sync()

    assert sql(machine.url, "SELECT count(*), count(body) FROM hookledger.entries") == [(2, 0)]
    assert machine.verdict().ok


def test_expiry_takes_old_events_but_not_half_a_session(machine, other, session):
    machine.note("old", 3, "old " * 200, at=now() - 100 * DAY)
    session.prompt("begun long ago")
    other.note("old", 2, at=now() - 100 * DAY)
    other.sync()
    machine.sync()
    [(between,)] = sql(machine.url, "SELECT clock_timestamp()")
    session.prompt("resumed today")
    last = machine.sync().position

    import psycopg

    with psycopg.connect(machine.url, autocommit=True) as db:
        db.execute("CALL hookledger.expire(now() - %s)", (between,))

    assert sql(machine.url, "SELECT session_id FROM hookledger.sessions") == [(session.id,)]
    assert sql(machine.url, "SELECT count(*) FROM hookledger.blobs WHERE content ~ 'old old'") == [(0,)]
    assert (machine.verdict().ok, machine.verdict().events) == (True, last - 3)
    other.note("new")
    assert (other.sync().sent, other.verdict().ok, other.verdict().events) == (1, True, 1)
