"""One contract, and the same tests against each store."""

from contextlib import ExitStack

import pytest

from hookledger.events import NoteRecorded, PromptSubmitted
from hookledger.events.errors import BadInput, Failure
from hookledger.history.replay.compare import replay
from hookledger.history.stores import open_local, open_store
from hookledger.ledger import retention
from hookledger.ledger.chain import GENESIS
from hookledger.ledger.store import Checkpoint, find_stream, read_position, records
from hookledger.sources.home import Home


@pytest.fixture
def ledger(session):
    with open_local(Home(session.home), create=True) as ledger:
        yield ledger


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def opened(request, session):
    """Gives the store, with all that has been recorded so far."""
    home, url = Home(session.home), None
    if request.param == "postgres":
        url = request.getfixturevalue("cluster").database()

    def open_it():
        if url:
            from hookledger.history.transfer.sync import Address, sync

            sync(home, Address(url))
        return stack.enter_context(open_store(home, url))

    with ExitStack() as stack:
        yield open_it


def note(ledger, session_id, count=1, **summary):
    ledger.record("script", session_id, [NoteRecorded(name="n", data=n) for n in range(count)], **summary)


def test_an_empty_store_has_no_sessions(opened):
    store = opened()

    assert list(store.streams()) == []
    with pytest.raises(BadInput, match="No session has been recorded"):
        find_stream(store, "last")


def test_streams_come_newest_first_with_their_latest_summary(ledger, opened):
    note(ledger, "a", project="/one", status="active")
    note(ledger, "b")
    opened()
    note(ledger, "a", 2, status="ended")
    store = opened()

    assert [(s.session_id, s.status, s.length) for s in store.streams()] == [("a", "ended", 3), ("b", "", 1)]
    assert list(store.streams()) == list(ledger.streams())
    assert [stream.session_id for stream in store.streams(limit=1)] == ["a"]


@pytest.mark.parametrize("prefix", ["a%", "a_", "A", "é", "'", "a\\", "😀"])
def test_a_prefix_is_text_and_not_a_pattern(ledger, opened, prefix):
    for session_id in ("ab", "e", f"{prefix}😀", f"{prefix}z"):
        note(ledger, session_id)

    assert {stream.session_id for stream in opened().streams(prefix)} == {f"{prefix}😀", f"{prefix}z"}


def test_rows_are_the_stored_bytes_in_order_across_pages(ledger, opened):
    note(ledger, "a", 2500)
    note(ledger, "b", 3)
    note(ledger, "a", 2000)
    store = opened()
    stream = find_stream(store, "a")

    assert store.ledger_ids() == [ledger.id]
    assert store.checkpoint(ledger.id) == Checkpoint(0, GENESIS)
    assert [row.index for row in store.rows(stream, 7)] == list(range(7, 4500))
    assert [row.position for row in store.scan(ledger.id, 10)] == list(range(11, 4504))
    assert list(store.scan(ledger.id)) == list(ledger.scan(ledger.id))
    assert read_position(store, f"{ledger.id[:6]}:12") == (ledger.id, 12)


def test_a_large_field_comes_back_from_its_blob(session, opened):
    session.prompt(text := 'naïve \\u0000 "quoted"\n\ttext 😀 ' * 100)
    store = opened()

    events = [record.event for record in records(store, find_stream(store, "last"), restore=None)]
    assert [event.prompt for event in events if isinstance(event, PromptSubmitted)] == [text]
    with pytest.raises(Failure, match="missing"):
        store.blob("0" * 64)


def test_a_forgotten_stream_keeps_only_its_digests(ledger, opened):
    for session_id in ("first", "kept", "gone"):
        note(ledger, session_id, 2)
    gone = find_stream(ledger, "gone")
    list(retention.remove(ledger, [find_stream(ledger, "first"), gone]))
    store = opened()

    assert [stream.session_id for stream in store.streams()] == ["kept"]
    assert store.stream(ledger.id, gone.number) is None
    assert store.checkpoint(ledger.id).position == 2
    assert [row.position for row in store.scan(ledger.id) if row.body is None] == [5, 6]


def test_a_session_replays_exactly(session, opened):
    session.add_rule("react", "Prefer server components. " * 40, pathPatterns=["app/**"])
    session.start()
    assert session.write("app/page.tsx", "export default 1\n" * 99).claimed == ["react"]
    store = opened()

    result = replay(store, list(store.streams()))
    assert (result.calls, result.differences) == (3, [])
