"""Read commands on a ledger of a million events, against one of ten thousand."""

import argparse
import os
import pty
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchmarks.measure import report, timed

SMALL, LARGE = 10_000, int(os.environ.get("BENCH_EVENTS", "1000000"))
MOST_TIMES, MOST_MB = 2, 200
_HOOKLEDGER = [sys.executable, "-Pm", "hookledger"]
# In a process of its own, since a child's peak memory starts at that of its parent.
_GENERATE = """
import sys; from pathlib import Path; from benchmarks.ledgers import generate, write_rules
generate(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])); write_rules(Path(sys.argv[1], "edited"))
"""


def new_ledger(folder: Path, events: int, session_events: int = 500) -> dict[str, str]:
    """The variables under which commands read a new ledger."""
    subprocess.run([sys.executable, "-c", _GENERATE, folder, str(events), str(session_events)], check=True)
    return {"HOME": str(folder), "HOOKLEDGER_HOME": str(folder), "PATH": os.defpath, "TERM": "xterm"}


def _whole_ledger(title: str, arguments: Sequence[str], env: dict[str, str], status: int = 0) -> None:
    """Runs a command with a terminal as its stderr, and reports its peak memory and whether it drew progress."""
    ours, theirs = pty.openpty()
    started, shown = time.perf_counter(), False
    child = subprocess.Popen([*_HOOKLEDGER, *arguments], env=env, stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    with suppress(OSError):  # How Linux ends a terminal.
        while drawn := os.read(ours, 65536):
            shown = shown or b"%" in drawn or "━".encode() in drawn
    os.close(ours)
    _, ended, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(ended)
    if child.returncode != status:
        raise RuntimeError(f"hookledger {' '.join(arguments)} exited with {child.returncode}")
    megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    figure = f"{megabytes:.0f} MB, {time.perf_counter() - started:.0f} s, {'progress' if shown else 'NO progress'}"
    report(title, figure, f"< {MOST_MB} MB, progress", megabytes < MOST_MB and shown)


def _reworded(env: dict[str, str]) -> str:
    """A folder in which every rule has other text, so that every delivery is a difference."""
    folder = Path(env["HOOKLEDGER_HOME"], "edited")
    for file in folder.iterdir():
        file.write_text(file.read_text("utf-8") + "One more line.\n", "utf-8")
    return str(folder)


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        small, large = new_ledger(Path(scratch, "small"), SMALL), new_ledger(Path(scratch, "large"), LARGE)
        for arguments in (["sessions"], ["state", "last"], ["timeline"], ["report"], ["why", "migrations"]):
            # The best of each, taken in turn: whatever else the machine does can only add time.
            rounds = [[timed([*_HOOKLEDGER, *arguments], b"", env) for env in (small, large)] for _ in range(9)]
            few, many = map(min, zip(*rounds, strict=True))
            ratio = many / few
            figure = f"{ratio:.2f}x ({many * 1000:.0f} ms)"
            title = f"{arguments[0]}: {LARGE:,} events against {SMALL:,}"
            report(title, figure, f"<= {MOST_TIMES}x", ratio <= MOST_TIMES)
        for name in ("export", "verify"):
            _whole_ledger(f"{name}: {LARGE:,} events", [name], large)
        huge = new_ledger(Path(scratch, "huge"), LARGE // 5, LARGE // 5)
        title = f"replay --rules, all reworded: one session of {LARGE // 5:,} events"
        _whole_ledger(title, ["replay", "--json", "--rules", _reworded(huge)], huge, status=1)
