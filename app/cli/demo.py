"""The `demo` command, which plays a sample session through the real hook in a scratch project."""

import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hookledger.cli.terminal import say
from hookledger.events.errors import Failure
from hookledger.service import control
from hookledger.sources.home import Home

SAMPLE = Path(__file__).parent / "sample"
_RECORDED_ROOT = "/project"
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


def _run_command(project: Path, env: dict[str, str], *arguments: str, remark: str = "") -> None:
    """Runs hookledger in the scratch project. Its output is shown only if there is a remark to introduce it."""
    if remark:
        say(("\n$ hookledger " + " ".join(arguments), "bold"), (f"  # {remark}", "cyan"))
        sys.stdout.flush()
    command = [sys.executable, "-Pm", "hookledger", *arguments]
    done = subprocess.run(
        command, cwd=project, env=env, stdout=None if remark else subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise Failure(f"`hookledger {' '.join(arguments)}` failed in the demo. {done.stderr}".strip())


def _show_step(payload: dict[str, Any]) -> None:
    """Prints what the user or the agent does in one of Claude Code's payloads."""
    match payload:
        case {"prompt": prompt}:
            say(("  user   ", "dim"), prompt)
        case {"hook_event_name": "PreToolUse", "tool_input": {"file_path": path}}:
            say(("  agent  ", "dim"), f"writes {path.removeprefix(_RECORDED_ROOT + '/')}")
        case {"hook_event_name": "PreToolUse", "tool_input": {"command": command}}:
            say(("  agent  ", "dim"), f"runs {command}")
        case {"error": output} | {"tool_response": {"stdout": output}}:
            say((f"         {output.splitlines()[-1]}", "dim"))
        case {"last_assistant_message": message}:
            say(("  agent  ", "dim"), f'stops: "{message}"')


def _show_reply(payload: dict[str, Any], reply: dict[str, Any]) -> None:
    """Prints why the hook held a stop or denied a call, without the lines that frame a rule's text."""
    match reply:
        case {"reason": reason} | {"hookSpecificOutput": {"permissionDecisionReason": reason}}:
            lines = [line for line in reason.splitlines() if line and not line.startswith("[")]
            say(("  hook   ", "dim"), ("\n         ".join(lines), "yellow"))
        case _ if payload["hook_event_name"] == "Stop":
            say(("  hook   ", "dim"), ("lets it stop", "green"))


def _play_session(project: Path, env: dict[str, str]) -> None:
    """Sends each recorded payload through the entry that was installed for its event, as the host would."""
    hooks = json.loads((project / ".claude/settings.json").read_text("utf-8"))["hooks"]
    for line in (SAMPLE / "session.jsonl").read_text("utf-8").splitlines():
        _show_step(payload := json.loads(line))
        entry = hooks[payload["hook_event_name"]][0]["hooks"][0]["command"]
        moved = line.replace(f'"{_RECORDED_ROOT}', json.dumps(str(project))[:-1])
        done = subprocess.run(
            entry, shell=True, input=moved.encode(), cwd=project, env=env, stdout=subprocess.PIPE, check=True
        )
        _show_reply(payload, json.loads(done.stdout or "{}"))


def demo() -> None:
    """Play a session through the real hook in a scratch project: a rule holds the agent until the tests pass.

    Example: `hookledger demo`
    """
    with tempfile.TemporaryDirectory(prefix="hookledger-") as scratch:
        project, home = Path(scratch, "shop").resolve(), Home(Path(scratch, "home"))
        rules = project / ".hookledger/rules"
        shutil.copytree(SAMPLE / "rules", rules, copy_function=shutil.copyfile)
        env = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
        env |= {"HOME": scratch, "HOOKLEDGER_HOME": str(home.folder), "CLAUDE_PROJECT_DIR": str(project)}
        env["PYTHONUSERBASE"] = site.getuserbase()  # It would otherwise move with HOME, and we may be installed there.
        say(("$ cat .hookledger/rules/tests-pass.md", "bold"), ("  # One of this project's two rules", "cyan"))
        say((rules / "tests-pass.md").read_text("utf-8"))
        say(("A scripted Claude Code session goes through the real hook:", "bold"))
        try:
            _run_command(project, env, "install", "--host", "claude", "--project", str(project))
            _play_session(project, env)
        finally:
            control.stop(home)
        _run_command(project, env, "report", remark="Did it keep the rules?")
    say("\nThe scratch project is gone. To start in your own: ", ("hookledger install", "bold"))
