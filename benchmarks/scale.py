"""The hook with many rules, a long session, a large ledger and large input."""

import itertools
import threading
from argparse import Namespace
from contextlib import ExitStack, closing

from benchmarks.ledgers import generate
from benchmarks.measure import floor, hook, installed_rig, medians, report
from benchmarks.workload import furnish, ordinary_calls, play, real_rules, source_text
from hookledger.service.pipeline import Pipeline

SIZE = 200_000
# What each part of the pipeline is slowest on: the shell parser, its walk, file operands, and the redactor.
SLOW_UNITS = [
    "a)",
    "a|",
    "a;",
    "a=b ",
    "$(a ",
    "cat a/b/c;",
    "bash -c 'a b';",
    "password=abc ",
    "pwd=abc;",
    "pwd='abc' ",
]
SLOW_UNITS += ["pwd=' a;' ", "mysql -pabc\n", "'a://a:b;@", "setToken('", "Cookie:a=b;"]


def _growth(options: Namespace) -> None:
    with ExitStack() as stack:
        small, rules, session, ledger = (stack.enter_context(installed_rig()) for _ in range(4))
        for rig in (small, rules, session, ledger):
            furnish(rig, real_rules(options.rules), 1000 if rig is rules else 47)
        generate(ledger.home, 1_000_000)
        with closing(Pipeline(session.home, watching=True)) as pipeline:
            calls, events = ordinary_calls(session), 0
            while events < 100_000:
                events += 1 + len(play(pipeline, session, calls()).decisions)
        cases = {"With 1,000 rules": rules, "At the 100,000th event of a session": session}
        cases |= {"On a million-event ledger": ledger, "small": small}
        times = medians({name: hook(rig, ordinary_calls(rig)) for name, rig in cases.items()}, 200, warm_up=12)
    for name in list(cases)[:-1]:
        ratio = times[name] / times["small"]
        report(name, f"{ratio:.2f} x the small case", "1.2", ratio <= 1.2)


def _large(options: Namespace) -> None:
    with installed_rig() as rig:
        furnish(rig, real_rules(options.rules))
        numbers = itertools.count()

        def text(size: int) -> str:  # Each differs, so that its blob is new.
            return f"// {next(numbers)}\n{texts[size]}"

        def written(event: str, size: int) -> object:
            content = text(size)
            rig.save("app/big.tsx", content)
            return rig.tool("Write", event, file_path="app/big.tsx", content=content)

        texts = {size: source_text(size) for size in (SIZE, 4 * SIZE)}
        kinds = {
            "file, before its write": lambda size: written("PreToolUse", size),
            "file, after its write": lambda size: written("PostToolUse", size),
            "quoted heredoc": lambda size: rig.tool("Bash", command=f"cat > app/big.tsx <<'E'\n{text(size)}\nE"),
        }
        trials = {
            f"{size // 1000} KB {name}": hook(rig, lambda make=make, size=size: make(size))
            for size in texts
            for name, make in kinds.items()
        }
        times = medians({"floor": floor(rig), **trials}, 40)
        for name in trials:
            ratio = times[name] / times["floor"]
            target = 1.2 if name.startswith("200") else 4.8  # Four times the input, and so four times the excess.
            report(f"A {name}", f"{ratio:.2f} x floor", str(target), ratio <= target)

        def slow(unit: str) -> object:
            return rig.tool("Bash", session="slow", command=f"echo {next(numbers)}; " + unit * (SIZE // len(unit)))

        times = medians({"floor": floor(rig), **{unit: hook(rig, lambda u=unit: slow(u)) for unit in SLOW_UNITS}}, 5, 1)
        worst = max(SLOW_UNITS, key=times.__getitem__)
        ratio = times[worst] / times["floor"]
        report(f"The slowest 200 KB command ({worst!r} repeated)", f"{ratio:.1f} x floor", "30", ratio <= 30)
        done = threading.Event()

        def keep_busy() -> None:
            while not done.is_set():
                rig.hook(slow(worst))

        (busy := threading.Thread(target=keep_busy)).start()
        beside = medians({"floor": floor(rig), "hook": hook(rig, ordinary_calls(rig))}, 100)
        done.set()
        busy.join()
        ratio = beside["hook"] / beside["floor"]
        report("Another session's call meanwhile", f"{ratio:.2f} x floor", "no wait (1.5)", ratio <= 1.5)


def run(options: Namespace) -> None:
    _large(options)
    _growth(options)
