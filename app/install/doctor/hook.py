"""Checks of the way from an entry to the ledger: the provided files, a real call through them, and the service."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import msgspec

from hookledger.events import limits
from hookledger.handlers.hosts.host import Host
from hookledger.install.doctor.findings import Check, when
from hookledger.install.doctor.wiring import TIMEOUT_SECONDS
from hookledger.install.entries import command_of, wanted_hook
from hookledger.install.installed_files import enabled_starters, scripts
from hookledger.install.provided import essence, state_of
from hookledger.install.settings.safe_write import read_file
from hookledger.ledger.sqlite import Ledger
from hookledger.service import client, control
from hookledger.sources.config import PREFIXES
from hookledger.sources.home import Home

_INSTALL = "Run `hookledger install`."
_SILENCED = tuple(prefix + key for prefix in PREFIXES for key in ("DISABLE", "EXCLUDE", "AUDIT_LOG_FILE"))


class _LogLine(msgspec.Struct):
    level: str
    event: str
    timestamp: datetime
    cause: str = ""


def check_provided(home: Home, root: str) -> Iterator[Check]:
    for path, content in (scripts(home) | enabled_starters(home, root)).items():
        name, found = "launcher" if path == home.launcher else f"drift in {path.name}", read_file(path)
        if found is None:
            yield Check(name, "fail", f"{path} is missing, so the hook entries do nothing", _INSTALL)
        elif essence(found) == essence(content):
            yield Check(name, "ok", f"{path} is as provided")
        elif state_of(found, content) == "outdated":
            yield Check(name, "warn", f"{path} is from another version or installation of hookledger", _INSTALL)
        else:
            keep = " To keep it, delete its `# Provided by hookledger` line." * (path.suffix == ".md")
            fix = f"`hookledger install --force` replaces it.{keep}"
            yield Check(name, "warn", f"{path} has drifted: it was edited, and not only in comments", fix)


def _call(host: Host, root: str, scratch: Home) -> tuple[int, float, str]:
    """Runs the entry as a host would. Gives its exit status, its seconds, and the last line of its stderr."""
    tool = {"tool_name": "Bash", "tool_input": {"command": "true"}}
    payload = {"session_id": "doctor", "cwd": root, "hook_event_name": "PreToolUse", **tool}
    env = {name: value for name, value in os.environ.items() if name not in _SILENCED}
    env |= {"HOOKLEDGER_HOME": str(scratch.folder), "HOOKLEDGER_SERVICE": "0"}
    command, started = command_of(wanted_hook(host, host.wiring.events[0])), time.perf_counter()
    with (
        tempfile.TemporaryFile(dir=scratch.folder) as errors,  # A pipe would make this wait for the hook's children.
        subprocess.Popen(
            command,
            shell=True,
            cwd=scratch.folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        ) as hook,
    ):
        try:
            hook.communicate(json.dumps(payload).encode(), TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(hook.pid, signal.SIGKILL)
        seconds = time.perf_counter() - started
        errors.seek(0)
        return hook.wait(), seconds, errors.read(limits.OUTPUT).decode(errors="replace").strip().rpartition("\n")[2]


def _why_silent(home: Home, scratch: Home) -> str:
    with suppress(ValueError):  # The launcher has a quote left open.
        words = shlex.split(os.fsdecode(read_file(home.launcher) or b""), comments=True)
        if gone := next(
            (word for word in words if word[:1] == "/" and "*" not in word and not os.path.exists(word)), ""
        ):
            return f"the launcher's interpreter, {gone}, is gone"
    if not home.client.exists():
        return f"{home.client} is missing"
    if note := read_file(scratch.folder / client.FAILURE):
        return f"{note.decode(errors='replace')}: the package is gone from there, or broken"
    return next((fault.cause for fault in _faults(scratch)), "the launcher did not pass it on")


def try_hook(home: Home, root: str, host: Host) -> tuple[list[Check], float | None]:
    """Sends a call through a copy of the launcher in a scratch home, with the real rules. Also gives its seconds."""
    with tempfile.TemporaryDirectory(prefix="hookledger-", ignore_cleanup_errors=True) as folder:
        scratch = Home(folder)
        for path in (home.launcher, home.client):
            with suppress(FileNotFoundError):
                shutil.copy(path, folder)
        if home.rules.is_dir():
            scratch.rules.symlink_to(home.rules)
        status, seconds, complaint = _call(host, root, scratch)
        with closing(Ledger(scratch.ledger, create=False)) as ledger:
            recorded = bool(ledger.head().position)
        fault = complaint or (f"it exited with {status}" if status else "" if recorded else _why_silent(home, scratch))
    took = f"{seconds * 1000:,.0f} ms of the {TIMEOUT_SECONDS}-second timeout without the service, its slowest way"
    lighten = "Look for a busy machine or a slow disk, and for very large rule or notes folders."
    if seconds >= client.DEADLINE_SECONDS:
        return [Check("latency", "fail", f"a trial call was cut off after {took}", lighten)], None
    if fault:
        edited = state_of(read_file(home.launcher), scripts(home)[home.launcher]) == "edited"
        fix = f"Run `hookledger install{' --force' * edited}`."
        return [Check("hook", "fail", f"a trial call through the installed command failed: {fault}", fix)], None
    slow = seconds > TIMEOUT_SECONDS / 2
    return [
        Check("hook", "ok", "the installed command ran a trial call, and recorded it in a scratch ledger"),
        Check("latency", "warn" if slow else "ok", took, lighten * slow),
    ], seconds


def check_service(home: Home) -> Iterator[Check]:
    started = time.perf_counter()
    status = control.status(home)
    if status.running:
        yield Check("service", "ok", f"pid {status.pid} answered in {(time.perf_counter() - started) * 1000:.1f} ms")
    elif status.pid:
        fix = "Run `hookledger service stop`. The next call starts a new one."
        yield Check("service", "fail", f"pid {status.pid} is there but does not answer", fix)
    else:
        yield Check("service", "ok", "not running; the next call starts it")


def _faults(home: Home) -> Iterator[_LogLine]:
    for line in (read_file(home.log) or b"").splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # A full disk cuts a line short.
            if b'"error"' in line and (parsed := msgspec.json.decode(line, type=_LogLine)).level == "error":
                yield parsed


def check_faults(home: Home) -> Iterator[Check]:
    since, note = time.time() - limits.FAULT_DAYS * 86_400, Path(home.folder, client.FAILURE)
    if note.is_file() and (noted := note.stat().st_mtime) > since:
        cause = (read_file(note) or b"").decode(errors="replace")[: limits.OUTPUT]
        fix = f"If the other checks pass, it is over: delete {note}."
        yield Check("hook failure", "warn", f"at {when(noted)}, {cause or 'a call failed'}", fix)
    if faults := [fault for fault in _faults(home) if fault.timestamp.timestamp() > since]:
        kinds = ", ".join(f"{event} ({times:,})" for event, times in Counter(f.event for f in faults).items())
        detail = f"{kinds}. The last, at {when(faults[-1].timestamp.timestamp())}: {faults[-1].cause}"
        yield Check("service log", "warn", detail, f"Read {home.log}, and delete it once the cause is dealt with.")
    else:
        yield Check("service log", "ok", f"no fault in {limits.FAULT_DAYS} days")
