import os
from contextlib import closing

import pytest

from benchmarks.ledgers import generate
from hookledger.events import limits
from hookledger.history.replay.compare import Replayer
from hookledger.history.replay.screening import screen
from hookledger.ledger.sqlite import Ledger


@pytest.mark.slow
def test_workers_count_exact_sessions_and_leave_a_changed_one_to_be_described(tmp_path, monkeypatch):
    generate(tmp_path, 700, 300)
    monkeypatch.setattr(limits, "CALLS_FOR_WORKERS", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    with closing(Ledger(tmp_path / "ledger.db")) as ledger:
        changed, exact = streams = list(ledger.streams())
        rename = "UPDATE events SET body = CAST(replace(body, '\"typescript\"', '\"other\"') AS BLOB) WHERE stream = ?"
        for (trigger,) in ledger.db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            ledger.db.execute(f"DROP TRIGGER {trigger}")
        ledger.db.execute(rename, (changed.number,))
        screened = list(screen(ledger, streams))
        assert screened == [None, exact.calls]
        alone, helped = Replayer(ledger), Replayer(ledger)
        assert list(helped.run(streams, screened=screened)) == list(alone.run(streams)) != []
        assert helped.totals == alone.totals
