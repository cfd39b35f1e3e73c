"""Syncing beside a plain COPY of the same rows, its memory, and what an event takes on the server."""

import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from benchmarks.ledgers import generate
from benchmarks.measure import medians, report
from hookledger.events import NoteRecorded
from hookledger.history.stores import open_local
from hookledger.history.transfer.sync import Address, sync
from hookledger.ledger.postgres.sender import send
from hookledger.sources.home import Home
from tests.cluster import Cluster, running_cluster, sql
from tests.rig import Rig

EVENTS = 120_000
TABLES = ("entries", "blobs", "streams", "tallies", "batches")
_SIZE = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
           WHERE relnamespace = 'hookledger'::regnamespace AND relkind = 'r'"""
# From a small parent, because a child's peak starts from that of the process which forked it.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))"""


def _empty(cluster: Cluster, folder: Path) -> str:
    """A new database with the schema."""
    sync(Home(folder / "nobody"), Address(url := cluster.database()))
    sql(url, "CHECKPOINT")
    return url


def _psql_copy(cluster: Cluster, url: str, folder: Path, direction: str) -> None:
    """Binary files, ready made: the fastest way into the same tables."""
    source = "(TABLE hookledger.{})" if direction == "TO" else "hookledger.{}"
    commands = [f"-c\\copy {source.format(table)} {direction} '{folder / table}' (FORMAT binary)" for table in TABLES]
    subprocess.run([cluster.programs / "psql", "-qX1", "-vON_ERROR_STOP=1", *commands, url], check=True)


def _rates(cluster: Cluster, home: Home, folder: Path) -> None:
    events = sync(home, Address(full := cluster.database())).sent
    _psql_copy(cluster, full, folder, "TO")

    def trial(syncing: bool) -> float:
        url, started = _empty(cluster, folder), time.perf_counter()
        sync(home, Address(url)) if syncing else _psql_copy(cluster, url, folder, "FROM")
        seconds = time.perf_counter() - started
        assert sql(url, "SELECT count(*) FROM hookledger.entries") == [(events,)]
        sql(full, f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
        return seconds

    times = medians({"copy": lambda: trial(False), "sync": lambda: trial(True)}, 5, warm_up=0)
    ratio = times["copy"] / times["sync"]
    report("Floor: psql's binary COPY of the same rows", f"{events / times['copy']:,.0f} events/s")
    report(f"Sync of {events:,} events", f"{ratio:.2f} x floor", "0.5", ratio >= 0.5)
    report("On the server, with indexes and blobs", f"{sql(full, _SIZE)[0][0] / events:.0f} bytes an event")


def _batch_bytes(cluster: Cluster, folder: Path, batches: int = 1000) -> float:
    """What a follower's small batches add, over the same events sent at once."""
    home, often, once = Home(folder / "follower"), _empty(cluster, folder), _empty(cluster, folder)
    with open_local(home, create=True) as ledger, Address(often).connect() as db:
        for _ in range(batches):
            ledger.record("script", "notes", [NoteRecorded(name="n")], "/home/user/code/project", "active")
            list(send(db, ledger, "laptop.example.com:/home/ana/.hookledger"))
    sync(home, Address(once))
    return float(sql(often, _SIZE)[0][0] - sql(once, _SIZE)[0][0]) / batches


def _peak_megabytes(cluster: Cluster, rig: Rig) -> float:
    command = [sys.executable, "-ISc", _PEAK, sys.executable, "-Pm", "hookledger", "sync", cluster.database()]
    return float(subprocess.check_output(command, env=rig.env))


def run(options: Namespace) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as name,
        closing(Rig(name)) as rig,
        running_cluster(durable=True) as cluster,
    ):
        generate(rig.home, EVENTS // 4)
        small = _peak_megabytes(cluster, rig)
        generate(rig.home, EVENTS - EVENTS // 4)
        large = _peak_megabytes(cluster, rig)
        _rates(cluster, rig.home, rig.folder)
        report("Each batch of a follower adds", f"{_batch_bytes(cluster, rig.folder):.0f} bytes")
    report("Sync's memory, for 4 times the events", f"{small:.0f} MB, {large:.0f} MB", "the same", large < 1.2 * small)
