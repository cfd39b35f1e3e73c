"""Guarded calls on an overloaded hook: none may get through or be lost, and the ledger must say what was told."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, contextmanager, suppress

from benchmarks.measure import installed_rig, report
from hookledger.service import client, control
from hookledger.service.recorder import Recorder
from tests.mishaps import MISHAPS, deploy, furnish, verdict
from tests.rig import Rig

HOST_TIMEOUT_SECONDS = 5
RECORDING_SECONDS = 60  # A client that has reached its deadline goes on for this long.


class GuardedCalls:
    """Sends calls that a guard denies, and remembers what the host was told of each."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.slowest = rig, 0.0
        self.told: dict[str, str | None] = {}

    def send(self, session: int = 0) -> None:
        payload, started = deploy(self.rig) | {"session_id": f"s{session}"}, time.perf_counter()
        told = verdict(self.rig.hook(payload))
        seconds = time.perf_counter() - started
        self.slowest = max(self.slowest, seconds)
        self.told[payload["tool_use_id"]] = told if seconds < HOST_TIMEOUT_SECONDS else None

    def recorded(self) -> list[tuple[str, str | None]]:
        """Reads from the ledger each call's id, and what it says that the host was told."""
        with closing(Recorder(self.rig.home)) as recorder:
            recorder.drain()
        ids, verdicts = {}, {}
        for event in self.rig.events():
            if event["type"] == "tool.requested":
                ids[event["session_id"], event["index"]] = event["tool_use_id"]
            elif event["type"] in ("tool.guarded", "reply.lost"):
                verdicts[event["session_id"], event.get("call", 0)] = event.get("verdict") or event.get("told") or None
        return sorted((use, verdicts.get(call)) for call, use in ids.items())

    def report(self, work: str) -> None:
        deadline = time.monotonic() + RECORDING_SECONDS
        while (recorded := self.recorded()) != sorted(self.told.items()) and time.monotonic() < deadline:
            time.sleep(1)
        told = list(self.told.values())
        counts = {
            "got through": told.count(None),
            "lost or doubled": abs(len(told) - len(recorded)),
            "recorded otherwise than told": sum(self.told.get(use) != said for use, said in recorded),
        }
        report(f"Slowest call: {work}", f"{self.slowest:.2f} s; {told.count('ask')} of {len(told)} asked")
        for name, number in counts.items():
            report(f"  Calls {name}", str(number), "0", number == 0)


def locked_ledger() -> None:
    with installed_rig() as rig:
        furnish(rig)
        (calls := GuardedCalls(rig)).send()
        with MISHAPS["ledger locked"](rig), ThreadPoolExecutor(64) as pool:
            list(pool.map(calls.send, range(64)))
        calls.report("64 hooks at once on a locked ledger")


def huge_project() -> None:
    with installed_rig() as rig:
        rig.add_rule("no-deploy", "No.", rig.home.rules, bashPatterns=["^make deploy"], action="deny")
        for number in range(10_000):
            rig.add_rule(f"rule-{number}", "Text.", pathPatterns=[f"src/{number}/**"], bashPatterns=[f"^tool{number} "])
        calls = GuardedCalls(rig)
        for _ in range(3):
            calls.send()
        calls.report("10,000 project rules on a cold service")
        if pid := control.stop(rig.home):  # It may still be reading the rules, and then writes into its home.
            rig.wait_until(lambda: not rig.is_alive(pid))


@contextmanager
def busy_machine() -> Iterator[None]:
    """Runs two spinning processes for each core."""
    spinners = [subprocess.Popen([sys.executable, "-IS", "-c", "while True: pass"]) for _ in range(2 * os.cpu_count())]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def kills_under_load() -> None:
    chance, done = random.Random(8), threading.Event()

    def kill_services() -> None:
        while not done.wait(chance.uniform(0.1, 2)):
            if pid := client.lock_holder()[0]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    with installed_rig() as rig:
        furnish(rig)
        calls = GuardedCalls(rig)
        with chdir(rig.home.folder), busy_machine(), ThreadPoolExecutor(5) as pool:
            killer = pool.submit(kill_services)
            try:
                list(pool.map(calls.send, [number % 4 for number in range(200)]))
            finally:
                done.set()
            killer.result()
        calls.report("200 calls, 4 at once, kills under CPU load")


def run_overloads() -> None:
    locked_ledger()
    huge_project()
    kills_under_load()
