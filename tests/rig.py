"""A scratch machine: a user's home, a project, and hookledger run the way a person or a host runs it."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

from hookledger.service import control
from hookledger.service.launcher import entry_command
from hookledger.sources.home import Home
from tests.forked import run_forked

DATA = Path(__file__).parent / "data"
FRESH_PROCESSES = bool(os.environ.get("HOOKLEDGER_FRESH_PROCESSES"))  # Slower, but shows a missing import.


class Rig:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.user_home, self.project = self.folder / "user", self.folder / "project"
        self.home = Home(self.user_home / ".hookledger")
        self.user_home.mkdir(parents=True)
        (self.project / ".git").mkdir(parents=True)
        self.env = {"HOME": str(self.user_home), "HOOKLEDGER_HOME": str(self.home.folder), "PATH": os.defpath}
        self.python = sys.executable  # Whose hookledger runs the commands.

    def close(self):
        control.stop(self.home)
        shutil.rmtree(self.home.spools[-1], ignore_errors=True)  # It lies outside the scratch folder.

    def save(self, path, text):
        """Writes a file, by its path from the project."""
        (file := self.project / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
        return file

    def add_rule(self, name, text, folder=".hookledger/rules", **frontmatter):
        keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in frontmatter.items())
        return self.save(Path(folder, f"{name}.md"), f"---\n{keys}---\n{text}\n")

    def run(self, *arguments, status=0, stdin="", env=None):
        """Runs a command in the project, and checks its exit status."""
        words, env = [*map(str, arguments)], self.env | (env or {})
        if self._can_fork(words, env):
            done = run_forked(words, self.project, env, stdin)
        else:
            command = [self.python, "-Pm", "hookledger", *words]
            done = subprocess.run(command, cwd=self.project, env=env, input=stdin, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def _can_fork(self, words, env):
        """Whether a command does without a new interpreter. `hook` ends its process by itself."""
        read_at_start = any(name.startswith(("PYTHON", "LANG", "LC_", "TZ")) for name in env)
        return not (FRESH_PROCESSES or read_at_start or self.python != sys.executable or words[:1] == ["hook"])

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def events(self, *arguments):
        return [json.loads(line) for line in self.run("export", *arguments).stdout.splitlines()]

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    @staticmethod
    def is_alive(pid):
        """A process that has ended stays listed until its parent collects it, and a container's init may never."""
        try:
            os.kill(pid, 0)
            return not Path("/proc").is_dir() or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    def wait_for_calls(self, number):
        """On a busy machine a hook can reach its deadline first, and leave its child to record the call."""
        self.wait_until(lambda: sum(one["calls"] for one in self.json("sessions")) >= number)
        return sum(one["calls"] for one in self.json("sessions"))

    def payload(self, event, session="s1", **fields):
        return {"session_id": session, "cwd": str(self.project), "hook_event_name": event, **fields}

    def tool(self, name, event="PreToolUse", session="s1", **arguments):
        """A Claude Code payload for a tool call. A `file_path` is from the project."""
        if "file_path" in arguments:
            arguments["file_path"] = str(self.project / arguments["file_path"])
        return self.payload(event, session, tool_name=name, tool_input=arguments, tool_use_id=uuid.uuid4().hex)

    def hook(self, payload, host="claude", env=None):
        """Sends a payload, or raw bytes, through the installed entry. Returns the reply envelope, or None."""
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        done = subprocess.run(
            entry_command(host),
            shell=True,
            cwd=self.folder,
            env=self.env | (env or {}),
            input=data,
            capture_output=True,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None


def context_of(reply):
    return (reply or {}).get("hookSpecificOutput", {}).get("additionalContext", "")
