"""Running a real host against the scripted model."""

import json
import os
import subprocess
import sys
from pathlib import Path

# From node_modules/.bin. These two are installed without the packages that would only choose a platform.
PROGRAMS = {"copilot": "copilot-linux-x64", "opencode": "../opencode-linux-x64/bin/opencode"}
TRUST = {"codex": ("--trust", "--dangerously-bypass-hook-trust"), "copilot": ("--trust-folder",)}


def shell(host, command):
    """The step that runs a command."""
    if host == "codex":
        return {"tool": "exec_command", "input": {"cmd": command}}
    tool = {"claude": "Bash", "gemini": "run_shell_command"}.get(host, "bash")
    return {"tool": tool, "input": {"command": command, "description": "Run it"}}


def write(host, name):
    """The step that creates a file of one line."""
    path = f"{{project}}/{name}"
    tool, arguments = {
        "claude": ("Write", {"file_path": path, "content": "x = 1\n"}),
        "codex": ("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x = 1\n*** End Patch\n"),
        "gemini": ("write_file", {"file_path": path, "content": "x = 1\n"}),
        "copilot": ("create", {"path": path, "file_text": "x = 1\n"}),
        "opencode": ("write", {"filePath": path, "content": "x = 1\n"}),
    }[host]
    return {"tool": tool, "input": arguments}


def drive(rig, host, steps, *host_arguments):
    """Plays the steps in the rig's project, and returns each request that the model received."""
    program = Path(os.environ.get("HOOKLEDGER_HOSTS", ""), PROGRAMS.get(host, host))
    assert program.is_file(), "set HOOKLEDGER_HOSTS to the node_modules/.bin that holds the hosts"
    script, requests = rig.folder / "steps.json", rig.folder / "requests.jsonl"
    script.write_text(json.dumps(steps))
    options = {"host": host, "bin": program, "project": rig.project, "home": rig.user_home}
    options |= {"script": script, "requests": requests, "env": f"HOOKLEDGER_HOME={rig.home.folder}"}
    driver = [sys.executable, Path(__file__).with_name("drive_host.py")]
    flags = [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run(
        [*driver, *flags, "--", *TRUST.get(host, ()), *host_arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return [json.loads(line) for line in requests.read_text().splitlines()]


def times_said(request, text):
    return json.dumps(request["body"]).count(text)
