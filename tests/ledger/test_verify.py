"""Finding any change to a ledger's rows."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.events import NoteRecorded
from hookledger.ledger import retention
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import find_stream
from hookledger.ledger.verify import verify


def note(ledger, session, data=None):
    return ledger.record("script", session, [NoteRecorded(name="step", data=data)])


def filled(ledger):
    """Positions 1 to 3 are a's, 4 and 6 are b's, and 5 is c's. The event at 4 cites a blob."""
    for session, data in zip("aaabcb", [1, 2, 3, "long " * 200, 5, 6], strict=True):
        note(ledger, session, data)
    return ledger


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path / "ledger.db")) as ledger:
        yield filled(ledger)


def check(ledger, head=""):
    return verify(ledger, head)


def forget(ledger, session):
    list(retention.remove(ledger, [find_stream(ledger, session)]))


def test_a_sound_ledger_verifies_and_reports_its_progress(ledger):
    reached = []

    verdict = verify(ledger, "", reached.append)

    assert (verdict.ok, verdict.events, verdict.head, reached[-1]) == (True, 6, ledger.head().chain.hex(), 6)


SWAP = "UPDATE events SET position = -position WHERE position IN (2, 3); "
SWAP += "UPDATE events SET position = position + 5 WHERE position < 0"
EMPTY_B = "UPDATE events SET body = NULL WHERE stream = 2; DELETE FROM streams WHERE number = 2"
FALSE_CHECKPOINT = """UPDATE ledger SET (checkpoint_position, checkpoint_chain) =
    (SELECT position, chain FROM events WHERE position = 3);
    DELETE FROM events WHERE stream = 1; DELETE FROM streams WHERE number = 1"""


@pytest.mark.parametrize(
    ("edit", "position", "problem"),
    [
        ("UPDATE events SET body = CAST(replace(body, '2', '7') AS BLOB) WHERE position = 2", 2, "altered"),
        ("UPDATE events SET body = replace(body, '2', '7') WHERE position = 2", 2, "altered"),
        ("UPDATE events SET body = CAST(x'ff' AS TEXT) WHERE position = 2", 2, "altered"),
        ("UPDATE events SET time = time + 1 WHERE position = 5", 5, "altered"),
        ("UPDATE streams SET session_id = 'z' WHERE number = 2", 4, "altered"),
        ("DELETE FROM events WHERE position = 1", 1, "removed"),
        ("DELETE FROM events WHERE position = 3", 3, "removed"),
        ("DELETE FROM events WHERE position >= 5", 5, "cut off"),
        ("DELETE FROM events", 1, "cut off"),
        ("INSERT INTO events VALUES (0, 1, 3, 1, x'7b7d', x'', x'')", 0, "inserted"),
        (SWAP, 2, "out of place"),
        ("DELETE FROM blobs", 4, "is missing"),
        ("UPDATE blobs SET data = 'other'", 4, "is damaged"),
        ("UPDATE events SET body = NULL WHERE position = 5", 5, "contents were removed"),
        (EMPTY_B, 4, "not by forgetting"),
        (FALSE_CHECKPOINT, 1, "not by forgetting"),
        ("UPDATE ledger SET checkpoint_chain = 7", 1, "checkpoint"),
    ],
)
def test_the_first_bad_event_is_named(ledger, edit, position, problem):
    ledger.db.executescript(edit)

    verdict = check(ledger)

    assert (verdict.ok, verdict.first_bad) == (False, position)
    assert problem in verdict.problem


GARBAGE = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False) | st.text(max_size=4) | st.binary(max_size=40)


@given(st.sampled_from(["stream", "idx", "time", "body", "digest", "chain"]), st.integers(1, 6), GARBAGE)
def test_any_value_in_any_column_is_found(tmp_path_factory, column, position, value):
    with closing(Ledger(tmp_path_factory.getbasetemp() / "never-made.db", create=False)) as ledger:
        change = f"UPDATE events SET {column} = ?1 WHERE position = ?2 AND {column} IS NOT ?1"
        try:
            changed = filled(ledger).db.execute(change, (value, position)).rowcount
        except sqlite3.IntegrityError:
            changed = 0

        assert check(ledger).first_bad == (position if changed else None)


def test_an_event_cannot_be_hidden_in_a_session_that_was_forgotten(ledger):
    forget(ledger, "c")
    ledger.db.execute("UPDATE events SET body = NULL, stream = 3, idx = 1 WHERE position = 6")
    ledger.db.execute("UPDATE streams SET length = 1 WHERE number = 2")

    assert not check(ledger).ok


def test_only_a_head_shows_a_tail_that_was_cut_with_care(ledger):
    head = check(ledger).head
    ledger.db.executescript("DELETE FROM events WHERE position = 6; UPDATE streams SET length = 1 WHERE number = 2")
    assert check(ledger).ok
    assert not check(ledger, head).ok

    note(ledger, "b", "something else")
    assert "rewritten" in check(ledger, head).problem


def test_a_head_outlives_forgetting(ledger):
    early, late = next(ledger.scan(ledger.id, 1)).chain.hex(), check(ledger).head

    forget(ledger, "a")
    forget(ledger, "b")

    assert (check(ledger, late).ok, check(ledger, late).note) == (True, "")
    assert check(ledger, early).ok
    assert "vouches for nothing" in check(ledger, early).note
    assert not check(ledger, "ab" * 32).ok


@pytest.mark.parametrize("change", ["length = 0", "length = 1", "calls = 0", "updated = 1", "last_position = 0"])
def test_a_session_that_is_hidden_by_its_listing_is_found(session, change):
    session.read("a.py")
    with closing(Ledger(session.home / "ledger.db")) as ledger:
        head = verify(ledger).head
        ledger.db.execute(f"UPDATE streams SET {change}")

        verdict = verify(ledger, head)

    assert (verdict.ok, verdict.first_bad, session.id in verdict.problem) == (False, 1, True)
