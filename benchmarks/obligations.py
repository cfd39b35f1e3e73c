"""What 20 obligations and 20 content guards add to the hook's time, and to the ledger."""

from argparse import Namespace
from contextlib import ExitStack, closing

from benchmarks.measure import hook, installed_rig, medians, report
from benchmarks.workload import furnish, ordinary_calls, play, real_rules
from hookledger.service.pipeline import Pipeline
from tests.rig import Rig

RULES = 20
LONG_SESSION = 100_000


def _add_rules(rig: Rig) -> None:
    """Each guard reads every edit. Every edit opens a fifth of the obligations, and every command meets those."""
    for number in range(RULES):
        is_busy = number % 5 == 0
        rig.add_rule(
            f"check-{number}",
            "Run the check.",
            action="deny",
            after={"write": "app/**" if is_busy else f"src/area{number}/**"},
            need={"run": "npm run build" if is_busy else f"tool{number} check"},
        )
        when = {"write": "**/*.{ts,tsx}", "adds": rf"\bforbidden{number}\("}
        rig.add_rule(f"no-call-{number}", "Do not call it.", action="deny", when=when)


def _fill(rig: Rig) -> int:
    """Plays one session up to its 100,000th event. Returns the number of calls."""
    with closing(Pipeline(rig.home, watching=True)) as pipeline:
        payloads, events, calls = ordinary_calls(rig), 0, 0
        while events < LONG_SESSION:
            events += 1 + len(play(pipeline, rig, payloads()).decisions)
            calls += 1
    return calls


def run(options: Namespace) -> None:
    with ExitStack() as stack:
        without, fresh, long = (stack.enter_context(installed_rig()) for _ in range(3))
        for rig in (without, fresh, long):
            furnish(rig, real_rules(options.rules))
        for rig in (fresh, long):
            _add_rules(rig)
        calls = _fill(long)
        assert long.json("state")["obligations"], "the obligations were not in force"
        size = sum(file.stat().st_size for file in long.home.folder.glob("ledger.db*")) / calls
        cases = {"With 20 obligations and 20 content guards": fresh, "The same, at the 100,000th event": long}
        trials = {name: hook(rig, ordinary_calls(rig)) for name, rig in {**cases, "without": without}.items()}
        times = medians(trials, 300, warm_up=12)
    for name in cases:
        ratio = times[name] / times["without"]
        report(name, f"{ratio:.2f} x without them", "1.1", ratio <= 1.1)
    report("The ledger's file, in that session", f"{size:,.0f} bytes a call", "1,500", size < 1500)
