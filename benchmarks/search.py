"""Searching a ledger of a million events by words, against listing its sessions."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.history import _HOOKLEDGER, LARGE, MOST_TIMES, _whole_ledger, new_ledger
from benchmarks.measure import report, timed

SEARCHES = {
    "a common word": ["src"],
    "two words": ["push", "--force"],
    "a path": ["db/migrations"],
    "words that never meet": ["compiled", "migrations"],
    "an unknown word": ["walrus"],
}


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        env = new_ledger(Path(scratch), LARGE)
        _whole_ledger(f"search, indexing first: {LARGE:,} events", ["search", "src"], env)
        index, ledger = (Path(scratch, name).stat().st_size for name in ("search.db", "ledger.db"))
        report("search: the index against the ledger, on disk", f"{index / ledger:.2f}x ({index >> 20} MB)")
        for title, words in SEARCHES.items():
            commands = [*_HOOKLEDGER, "sessions"], [*_HOOKLEDGER, "search", *words]
            # The best of each, taken in turn: whatever else the machine does can only add time.
            rounds = [[timed(command, b"", env) for command in commands] for _ in range(5)]
            listing, searching = map(min, zip(*rounds, strict=True))
            ratio = searching / listing
            figure = f"{ratio:.2f}x ({searching * 1000:.0f} ms)"
            report(f"search for {title}, against sessions", figure, f"<= {MOST_TIMES}x", ratio <= MOST_TIMES)
