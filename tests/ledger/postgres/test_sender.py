"""What reaches the server, and what is refused."""

import shutil

import pytest

from hookledger.events import limits
from hookledger.events.errors import Failure
from tests.cluster import sql

pytestmark = pytest.mark.postgres


def test_only_what_is_new_is_sent(machine, monkeypatch):
    monkeypatch.setattr(limits, "SYNC_EVENTS", 4)
    machine.note("a", 10, "large " * 100)
    assert (machine.sync().sent, machine.sync().sent) == (10, 0)
    machine.note("a", 3, "large " * 100)

    synced = machine.sync()
    assert (synced.sent, synced.position) == (3, 13)
    assert sql(machine.url, "SELECT count(*) FROM hookledger.blobs") == [(1,)]
    assert machine.verdict().ok


def test_a_home_without_a_ledger_creates_the_schema_and_nothing_else(machine):
    assert machine.sync().position == 0
    assert sql(machine.url, "SELECT * FROM hookledger.ledgers") == []
    assert not machine.home.ledger.exists()


def test_a_copy_of_a_ledger_is_refused_once_the_two_differ(machine, other):
    machine.note("a", 5)
    machine.sync()
    shutil.copytree(machine.home.folder, other.home.folder)
    machine.note("a", 2, "here")
    machine.sync()

    for _ in ("behind", "level", "ahead"):
        with pytest.raises(Failure, match=r"copy of another machine's.*never merged"):
            other.sync()
        other.note("a", 2, "there")
    assert (other.verdict().first_bad, other.verdict().problem) == (6, "the local ledger differs from what it sent")
    assert (machine.verdict().ok, machine.verdict().events) == (True, 7)


def test_a_copy_cannot_get_in_by_pruning_the_evidence(machine, other):
    machine.note("a", 5)
    machine.sync()
    shutil.copytree(machine.home.folder, other.home.folder)
    other.note("a", 2)
    other.forget("a")

    with pytest.raises(Failure, match="never merged"):
        other.sync()


def test_a_ledger_that_moves_to_a_new_machine_goes_on(machine, other):
    machine.note("a", 5)
    machine.sync()
    shutil.move(machine.home.folder, other.home.folder)
    other.note("a")

    assert other.sync().sent == 1


def test_imported_and_forgotten_events_send_only_their_digests(machine):
    machine.note("kept")
    machine.note("imported", 2, "private " * 100, origin="elsewhere")
    machine.note("half", 1, "public")
    machine.sync()
    machine.note("half", 3, "private " * 99)
    machine.forget("half")
    machine.sync()

    assert sql(machine.url, "SELECT count(*), count(body) FROM hookledger.entries") == [(8, 3)]
    assert sql(machine.url, "SELECT * FROM hookledger.blobs") == []
    assert sql(machine.url, "SELECT session_id FROM hookledger.sessions ORDER BY 1") == [("half",), ("kept",)]
    verdict = machine.verdict()
    assert verdict.ok and "2 imported" in verdict.note and "3 forgotten" in verdict.note


def test_pruning_past_what_was_sent_leaves_a_gap_that_verify_reports(machine):
    machine.note("a", 3)
    machine.sync()
    machine.note("a", 4)
    machine.forget("a")
    machine.note("b", 2)

    assert machine.sync().position == 10
    verdict = machine.verdict()
    assert (verdict.ok, verdict.events) == (True, 6)
    assert "4 pruned before they were sent" in verdict.note
    sql(machine.url, "DELETE FROM hookledger.entries WHERE position = 3")
    assert machine.verdict().first_bad == 3


def test_a_damaged_blob_holds_nothing_up_and_is_reported(machine):
    machine.note("a", 1, "large " * 100)
    machine.note("b")
    machine.change("UPDATE blobs SET data = x'00'")

    assert machine.sync().sent == 2
    assert "is missing" in machine.verdict().problem


def test_a_damaged_row_is_named(machine):
    machine.note("a", 3)
    machine.change("UPDATE events SET time = 'noon' WHERE position = 2")

    with pytest.raises(Failure, match="position 2 is damaged"):
        machine.sync()


def test_a_later_format_is_left_alone(machine):
    machine.sync()
    sql(machine.url, "INSERT INTO hookledger.formats VALUES (99)")

    with pytest.raises(Failure, match="Upgrade hookledger"):
        machine.sync()


def test_two_senders_of_one_ledger_send_each_event_once(machine, monkeypatch):
    from hookledger.history.transfer.sync import Address, sync

    monkeypatch.setattr(limits, "SYNC_EVENTS", 4)
    machine.note("a", 20)
    overtaken = []

    first = sync(machine.home, Address(machine.url), lambda sent: sent and overtaken.append(machine.sync().sent))

    assert (first.sent, overtaken, first.position) == (4, [16], 20)
    assert (machine.verdict().ok, machine.verdict().events) == (True, 20)


def test_a_malformed_host_name_is_a_failure_like_any_other(machine, monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", lambda host, *rest, **options: host.encode("idna"))  # Its first step.

    with pytest.raises(Failure, match="not a host name"):
        machine.sync("postgresql://localhost..:1/team")
