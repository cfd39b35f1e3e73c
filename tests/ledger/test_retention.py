"""Removing streams so that the chain still verifies."""

import os
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.events import NoteRecorded, limits
from hookledger.ledger import retention
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import find_stream, records
from hookledger.ledger.verify import verify


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path / "ledger.db")) as ledger:
        yield ledger


def note(ledger, session, data=None):
    return ledger.record("script", session, [NoteRecorded(name="step", data=data)])


def forget(ledger, session):
    return list(retention.remove(ledger, [find_stream(ledger, session)]))


def rows(ledger, table):
    return ledger.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_blob_goes_with_its_last_reference(ledger):
    for session in "ab":
        note(ledger, session, "shared " * 100)
    note(ledger, "a", "own " * 200)

    forget(ledger, "a")
    assert rows(ledger, "blobs") == 1
    assert next(records(ledger, find_stream(ledger, "b"), restore=None)).event.data == "shared " * 100

    forget(ledger, "b")
    assert (rows(ledger, "blobs"), rows(ledger, "blob_refs"), rows(ledger, "events")) == (0, 0, 1)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), max_size=25))
def test_any_history_of_forgetting_verifies_and_reuses_no_number(tmp_path_factory, steps):
    with closing(Ledger(tmp_path_factory.getbasetemp() / "never-made.db", create=False)) as ledger:
        alive, retired, last = {}, set(), 0
        for session, forgets in steps:
            if forgets and session in alive:
                retired.add(forget(ledger, session)[0].number)
                del alive[session]
            else:
                assert note(ledger, session, session * 500) > last
                alive.setdefault(session, []).append(ledger.head().position)
            last = ledger.head().position

        assert verify(ledger).ok
        assert {s.session_id: [r.position for r in records(ledger, s)] for s in ledger.streams()} == alive
        assert retired.isdisjoint(stream.number for stream in ledger.streams())
        assert rows(ledger, "blobs") == len(alive)
        first = min((positions[0] for positions in alive.values()), default=last + 1)
        assert all(row.body for row in ledger.scan(ledger.id) if row.position < first)


def test_pruning_spares_a_session_that_has_called_since_it_was_chosen(ledger):
    note(ledger, "a")
    note(ledger, "b")
    chosen = retention.expired(ledger, None, 1)
    note(ledger, "a")

    assert [stream.session_id for stream in retention.remove(ledger, chosen, spare_active=True)] == ["b"]


@pytest.mark.slow
def test_interleaved_rows_leave_no_copy_and_give_their_space_back(ledger):
    for turn in range(3000):
        note(ledger, "keep" if turn % 10 == 0 else "private-id", f"{turn % 10}-marker {os.urandom(150).hex()}")
    retention.sweep(ledger)
    before = ledger.path.stat().st_size

    forget(ledger, "private-id")
    assert retention.sweep(ledger) == ""

    held = b"".join(path.read_bytes() for path in ledger.path.parent.iterdir())
    assert (held.count(b"-marker"), held.count(b"0-marker"), held.count(b"private-id")) == (300, 300, 0)
    assert ledger.path.stat().st_size < before / 3


def test_a_reader_that_holds_the_old_pages_is_reported_and_a_later_sweep_finishes(ledger, monkeypatch):
    monkeypatch.setattr(limits, "SWEEP_SECONDS", 0)
    note(ledger, "a", "marker")
    with closing(Ledger(ledger.path)) as reader:
        reader.db.executescript("BEGIN; SELECT * FROM events")
        forget(ledger, "a")
        assert "reading" in retention.sweep(ledger)

    assert retention.sweep(ledger) == ""
    assert not any(b"marker" in path.read_bytes() for path in ledger.path.parent.iterdir())
