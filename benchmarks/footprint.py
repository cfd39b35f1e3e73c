"""Folding speed, the service's memory, and bytes on disk."""

import json
import sqlite3
import subprocess
import time
from argparse import Namespace
from contextlib import closing
from typing import Union

import msgspec

from benchmarks.measure import installed_rig, medians, report
from benchmarks.workload import furnish, ordinary_calls, play, real_rules
from hookledger.events.codec import EVENT_TYPES
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import find_stream, records
from hookledger.projections import fold
from hookledger.service import control
from hookledger.service.pipeline import Pipeline
from tests.rig import DATA


def _fold(options: Namespace) -> None:
    with installed_rig() as rig, closing(Pipeline(rig.home, watching=True)) as pipeline:
        furnish(rig, real_rules(options.rules))
        calls = ordinary_calls(rig)
        for _ in range(10_000):
            play(pipeline, rig, calls())
        decode = msgspec.json.Decoder(Union[tuple(EVENT_TYPES.values())]).decode  # noqa: UP007
        with closing(Ledger(rig.home.ledger)) as ledger, closing(sqlite3.connect(rig.home.ledger)) as db:
            stream = find_stream(ledger, "s1")

            def bare() -> float:
                started = time.perf_counter()
                query = "SELECT position, idx, time, body FROM events WHERE stream = ? ORDER BY idx"
                for row in db.execute(query, (stream.number,)):
                    decode(row[3])
                return time.perf_counter() - started

            def folded() -> float:
                started = time.perf_counter()
                assert fold(records(ledger, stream)).calls == 10_000
                return time.perf_counter() - started

            times = medians({"bare": bare, "fold": folded}, 15)
    share = times["bare"] / times["fold"]
    report("Folding a session, against sqlite3 and msgspec alone", f"{share:.0%} of its rate", "60%", share >= 0.6)


def _memory(options: Namespace) -> None:
    with installed_rig() as rig:
        furnish(rig, real_rules(options.rules))
        sizes = []
        for number in range(1, 1001):
            calls = ordinary_calls(rig, f"s{number}")
            prompt = rig.payload("UserPromptSubmit", f"s{number}", prompt=f"Add cron job {number} to the app")
            for payload in (prompt, calls(), calls(), calls()):
                rig.hook(payload)
            if number in (250, 1000):
                pid = control.status(rig.home).pid
                sizes.append((pid, int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024))
    (first, early), (last, late) = sizes
    assert first == last, "the service was replaced"
    figure = f"{late:.0f} MB ({early:.0f} MB at 250)"
    report("Service memory after 1,000 sessions", figure, "120 MB, flat", late < 120 and late < 1.1 * early)


def _disk(options: Namespace) -> None:
    with installed_rig() as rig:
        furnish(rig, real_rules(options.rules))
        files = [path for path in sorted(DATA.glob("hosts/claude/*.jsonl")) if "transcript" not in path.name]
        lines = "".join(path.read_text() for path in files).replace('"/project', f'"{rig.project}').splitlines()
        for line in lines:
            rig.hook(json.loads(line))
        control.stop(rig.home)
        rig.wait_until(lambda: not rig.home.ledger.with_name("ledger.db-wal").exists())
        size = rig.home.ledger.stat().st_size / len(lines)
    report(f"The ledger's file after {len(lines)} recorded calls", f"{size:,.0f} bytes a call", "1,500", size < 1500)


def run(options: Namespace) -> None:
    for part in (_fold, _disk, _memory):
        part(options)
