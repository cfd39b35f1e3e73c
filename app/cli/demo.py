"""The `demo` command, which plays a sample session through the real hook in a scratch project."""

import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

from hookledger.cli.terminal import say
from hookledger.events.errors import Failure
from hookledger.service import control
from hookledger.sources.home import Home

SAMPLE = Path(__file__).parent / "sample"
_WRONG_GLOB, _FIXED_GLOB = '"migrations/*.sql"', '"**/migrations/*.sql"'
_PASSED_ON = (
    "PATH",
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    "COLUMNS",
    "LANG",
    "LC_",
    "TZ",
    "TMPDIR",
    "PYTHON",
    "LD_",
    "DYLD_",
)


def _run_command(project: Path, env: dict[str, str], *arguments: str, remark: str = "", status: int = 0) -> None:
    """Runs hookledger in the scratch project, and fails unless it exits with `status`.

    Without a remark, it runs unseen.
    """
    if remark:
        say(("\n$ hookledger " + " ".join(arguments), "bold"), (f"  # {remark}", "cyan"))
        sys.stdout.flush()
    command = [sys.executable, "-Pm", "hookledger", *arguments]
    done = subprocess.run(
        command, cwd=project, env=env, stdout=None if remark else subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    if done.returncode != status or (status and done.stderr):
        raise Failure(f"`hookledger {' '.join(arguments)}` failed in the demo. {done.stderr}".strip())


def _play_session(project: Path, env: dict[str, str]) -> None:
    """Sends each recorded payload through the entry that was installed for its event, as the host would."""
    hooks = json.loads((project / ".claude/settings.json").read_text("utf-8"))["hooks"]
    for line in (SAMPLE / "session.jsonl").read_text("utf-8").splitlines():
        line = line.replace('"/project', json.dumps(str(project))[:-1])
        entry = hooks[json.loads(line)["hook_event_name"]][0]["hooks"][0]["command"]
        subprocess.run(
            entry, shell=True, input=line.encode(), cwd=project, env=env, stdout=subprocess.DEVNULL, check=True
        )


def demo() -> None:
    """Play a session through the real hook in a scratch project, ask why a rule did not fire, and try a fix.

    Example: `hookledger demo`
    """
    with tempfile.TemporaryDirectory(prefix="hookledger-") as scratch:
        project, home = Path(scratch, "shop").resolve(), Home(Path(scratch, "home"))
        rules = project / ".hookledger/rules"
        shutil.copytree(SAMPLE / "rules", rules, copy_function=shutil.copyfile)
        env = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
        env |= {"HOME": scratch, "HOOKLEDGER_HOME": str(home.folder), "CLAUDE_PROJECT_DIR": str(project)}
        env["PYTHONUSERBASE"] = site.getuserbase()  # It would otherwise move with HOME, and we may be installed there.
        say("A Claude Code session goes through the real hook, in a project with three rules.")
        try:
            _run_command(project, env, "install", "--host", "claude", "--project", str(project))
            _play_session(project, env)
        finally:
            control.stop(home)
        _run_command(project, env, "timeline", remark="What did the agent do, and what was it told?")
        _run_command(project, env, "why", "migrations", remark="It wrote a migration. Where was its rule?")
        rule = rules / "migrations.md"
        rule.write_text(rule.read_text("utf-8").replace(_WRONG_GLOB, _FIXED_GLOB), "utf-8")
        remark = "What would that pattern change?"
        _run_command(project, env, "replay", "--rules", ".hookledger/rules", remark=remark, status=1)
    say("\nThe scratch project is gone. To start in your own: ", ("hookledger install", "bold"))
