"""The slowest call while things break around the hook. What is recorded meanwhile is checked by the tests."""

import time
from argparse import Namespace

from benchmarks import workload
from benchmarks.measure import installed_rig, report
from benchmarks.overload import run_overloads
from tests.mishaps import MISHAPS, deploy, furnish, kill_at_random, verdict
from tests.rig import Rig


class Stopwatch:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.slowest = rig, 0.0

    def __call__(self, payload: object) -> object:
        started = time.perf_counter()
        reply = self.rig.hook(payload)
        self.slowest = max(self.slowest, time.perf_counter() - started)
        return reply

    def report(self, work: str, sound: bool = True) -> None:
        report(f"Slowest call: {work}", f"{self.slowest:.2f} s", "2 s", sound and self.slowest < 2)


def run(options: Namespace) -> None:
    for name, mishap in MISHAPS.items():
        with installed_rig() as rig:
            workload.furnish(rig, workload.real_rules(options.rules))
            furnish(rig)
            rig.hook(deploy(rig))
            hook = Stopwatch(rig)
            with mishap(rig):
                denied = [verdict(hook(deploy(rig))) for _ in range(3)] == ["deny"] * 3
        hook.report(name, denied)
    with installed_rig() as rig:
        furnish(rig)
        hook = Stopwatch(rig)
        for payload in (
            b"[" * 10**6,
            b"\xff" * 10**6,
            b"x" * 10**8,
            rig.tool("Bash", command="echo word; " * 2_500_000),
        ):
            hook(payload)
        hook.report("nested, not UTF-8, 100 MB, a 27 MB command")
    with installed_rig() as rig:
        furnish(rig)
        sent, delivered = kill_at_random(rig, 1000, hook := Stopwatch(rig))
        recorded = [event["tool_use_id"] for event in rig.events() if event["type"] == "tool.requested"]
        hook.report("1,000 calls, killed at random", sorted(recorded) == sorted(sent) and delivered == 100)
    run_overloads()
