"""The installed hook command, with a warm service, beside a bare interpreter."""

import os
import shlex
import sys
from argparse import Namespace

from benchmarks.measure import floor, hook, installed_rig, medians, report
from benchmarks.workload import furnish, ordinary_calls, real_rules


def run(options: Namespace) -> None:
    real = real_rules(options.rules)
    with installed_rig() as rig:
        furnish(rig, real)
        peers = {f"Peer: {command}": hook(rig, ordinary_calls(rig), command) for command in options.peer}
        bare = hook(rig, ordinary_calls(rig), f"exec {shlex.quote(os.path.realpath(sys.executable))} -IS -c pass")
        trials = {"floor": floor(rig), "bare": bare, "hook": hook(rig, ordinary_calls(rig)), **peers}
        times = medians(trials, 300, warm_up=12)
        assert rig.json("sessions")[0]["calls"] >= 312, "the hook did not record its calls"
    report("Floor: python -IS -c pass", f"{times['floor'] * 1000:.2f} ms")
    ratio = times["hook"] / times["floor"]
    report(f"Installed hook, {'real' if real else 'generated'} rules", f"{ratio:.2f} x floor", "0.45", ratio <= 0.45)
    report("The same, against the floor run as a hook, through sh", f"{times['hook'] / times['bare']:.2f} x")
    for name in peers:
        report(name[:60], f"{times[name] / times['floor']:.2f} x floor")
