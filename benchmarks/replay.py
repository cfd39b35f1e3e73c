"""`replay` of a million events, beside release 0.1 on the same ledger."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from benchmarks.earlier_release import release_0_1
from benchmarks.history import LARGE, MOST_MB, new_ledger
from benchmarks.measure import report


def _megabytes_in_use(root: int) -> float:
    """Adds up the memory of a process and of those that it started."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,rss="], capture_output=True, text=True, check=True).stdout
    rows = [list(map(int, line.split())) for line in listing.splitlines()]
    return sum(kilobytes for pid, parent, kilobytes in rows if root in (pid, parent)) / 1024


def _replay(python: str | Path, env: dict[str, str]) -> tuple[float, float]:
    """Returns the seconds that a replay takes, and the most memory that it was seen to use, twice a second."""
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen([python, "-Pm", "hookledger", "replay"], env=env, stdout=subprocess.DEVNULL) as child:
        while child.returncode is None:
            peak = max(peak, _megabytes_in_use(child.pid))
            try:
                child.wait(0.5)
            except subprocess.TimeoutExpired:
                continue
    if child.returncode:
        raise RuntimeError(f"replay exited with {child.returncode}")
    return time.perf_counter() - started, peak


def run(options: Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        env = new_ledger(Path(scratch), LARGE)
        (earlier, _), (seconds, megabytes) = _replay(release_0_1(), env), _replay(sys.executable, env)
    ratio, title = earlier / seconds, f"replay: {LARGE:,} events, {os.cpu_count()} cores"
    report(title, f"{ratio:.1f} x the rate of 0.1, {seconds:.0f} s", "3", ratio >= 3)
    report("Its processes together", f"{megabytes:.0f} MB", f"< {MOST_MB} MB", megabytes < MOST_MB)
