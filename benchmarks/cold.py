"""The first call on a cold service, beside the same call to release 0.1."""

import subprocess
import tempfile
import venv
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from benchmarks.earlier_release import install_this_release, release_0_1
from benchmarks.measure import Trial, hook, medians, report
from benchmarks.workload import furnish, real_rules
from hookledger.service import control
from tests.rig import Rig

ROUNDS = 25
CALLS = {"Read": {"file_path": "app/page.tsx"}, "Bash": {"command": "cd app && npm run build 2>&1 | tail -20"}}


def install(rig: Rig, python: Path, real: Path | None) -> None:
    """Gives a rig the rules, and the hook of the release that `python` has."""
    furnish(rig, real)
    command = [python, "-Pm", "hookledger", "install"]
    subprocess.run(command, cwd=rig.project, env=rig.env, capture_output=True, check=True)


def first_call(rig: Rig, tool: str, *, cached: bool = True) -> Trial:
    """Times a call that has to start the service, and then ends the service so that it slows no other trial."""
    call = hook(rig, lambda: rig.tool(tool, **CALLS[tool]))

    def trial() -> float:
        if not cached:
            rig.home.parse_cache.unlink()
        seconds = call()
        pid = control.stop(rig.home)
        assert pid, "the call started no service"
        rig.wait_until(lambda: not rig.is_alive(pid))
        return seconds

    return trial


def run(options: Namespace) -> None:
    real = real_rules(options.rules)
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as folder,
        closing(Rig(f"{folder}/old")) as old,
        closing(Rig(f"{folder}/new")) as new,
    ):
        install(old, release_0_1(), real)
        venv.create(f"{folder}/venv", symlinks=True, with_pip=True)
        install_this_release(python := Path(folder, "venv/bin/python"))  # As 0.1 is: an editable install starts later.
        install(new, python, real)
        for tool in CALLS:
            trials = {
                "0.1": first_call(old, tool),
                "cached": first_call(new, tool),
                "unseen": first_call(new, tool, cached=False),
            }
            times = medians(trials, ROUNDS, warm_up=1)
            cached, unseen = times["cached"] / times["0.1"], times["unseen"] / times["0.1"]
            report(f"First {tool} call on a cold service, release 0.1", f"{times['0.1'] * 1000:.0f} ms")
            report("  This release", f"{cached:.2f} x release 0.1", "0.5", cached <= 0.5)
            report("  This release, with rules that it has never seen", f"{unseen:.2f} x release 0.1")
        assert new.json("sessions")[0]["calls"] >= 2 * ROUNDS * len(CALLS), "the hook did not record its calls"
