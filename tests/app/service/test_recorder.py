"""The way into the ledger, when it is shared with other processes or has been out of order."""

import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from unittest import mock

from hookledger.events import limits
from hookledger.events.calls import TurnStopped
from hookledger.ledger.sqlite import Ledger
from hookledger.service.recorder import UNAVAILABLE, Recorder
from hookledger.sources.home import Home

KEY = ("claude", "s1")


def spool(recorder, call_id):
    recorder.spool_call(KEY, "", TurnStopped(hook="Stop", call_id=call_id), [])


def calls(home):
    with closing(Ledger(home.ledger)) as ledger:
        return sum(stream.calls for stream in ledger.streams())


def test_two_processes_that_drain_one_spool_record_each_call_once(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECENT_CALLS", 2)
    with closing(Recorder(home := Home(tmp_path))) as slow, closing(Recorder(home)) as quick:
        for number in range(4):
            spool(slow, f"c{number}")
        read = slow.spool.read

        def overtaken(paths):
            for found in read(paths):
                quick.drain()
                yield found

        monkeypatch.setattr(slow.spool, "read", overtaken)
        slow.drain()

    assert calls(home) == 4


def test_a_parallel_call_that_is_spooled_meanwhile_does_not_send_this_one_there_too(tmp_path, monkeypatch):
    with closing(Recorder(home := Home(tmp_path))) as recorder:
        spool(recorder, "earlier")
        parallel = ["parallel"]
        monkeypatch.setattr(recorder.spool, "tidy", lambda: parallel and spool(recorder, parallel.pop()))

        with recorder.open(KEY, "") as session:
            session.append(TurnStopped(hook="Stop", call_id="this"))
        recorder.drain()

    assert calls(home) == 3


def test_calls_that_queue_for_a_locked_ledger_share_one_wait(tmp_path):
    with closing(Recorder(home := Home(tmp_path))) as recorder, closing(Ledger(home.ledger)) as other:
        waits = mock.patch.object(recorder, "_when_unlocked", wraps=recorder._when_unlocked)
        together = threading.Barrier(16)

        def is_refused(number):
            together.wait()
            with suppress(*UNAVAILABLE), recorder.open(KEY, ""):
                return False
            return True

        with other.transaction(), waits as waited, ThreadPoolExecutor(16) as pool:
            assert all(pool.map(is_refused, range(16)))

        assert waited.call_count <= 2
        with recorder.open(KEY, "") as session:
            assert session.index == 0


def test_making_the_ledger_writable_again_is_enough(tmp_path):
    with closing(Ledger((home := Home(tmp_path)).ledger)):
        companions = list(tmp_path.glob("ledger.db-*"))
        for path in companions:
            path.chmod(0o400)  # As SQLite makes them beside a read-only file.

        Ledger(home.ledger).close()

        assert [path.stat().st_mode & 0o777 for path in companions] == [0o600, 0o600]


def test_a_guard_answers_when_the_ledger_is_locked_and_the_environment_has_been_removed(session, monkeypatch):
    session.add_rule("no-deploy", "No.", bashPatterns=["^make deploy"], action="deny")
    session.start()
    monkeypatch.setitem(sys.modules, "structlog", None)
    monkeypatch.setattr(limits, "LOCK_SECONDS", 0)

    with closing(sqlite3.connect(session.home / "ledger.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")

        assert session.run("make deploy").guard == "deny"
