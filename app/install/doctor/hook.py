"""Checks of the way from an entry to the ledger: the provided files, a real call through them, and the service."""

import json
import os
import re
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
from itertools import pairwise
from pathlib import Path

import msgspec

from hookledger.events import limits
from hookledger.events.display import count
from hookledger.handlers.hosts.host import Host
from hookledger.install.doctor.entries import TIMEOUT_SECONDS
from hookledger.install.doctor.findings import Diagnosis, format_time
from hookledger.install.entries import command_of, wanted_hook
from hookledger.install.installed_files import enabled_starters, scripts
from hookledger.install.provided import significant_lines, state_of
from hookledger.install.settings.safe_write import read_file
from hookledger.ledger.sqlite import Ledger
from hookledger.service import client, control, deadline
from hookledger.service.launcher import NATIVE_CLIENT
from hookledger.sources.config import PREFIXES
from hookledger.sources.home import Home

_INSTALL = "Run `hookledger install`."
_SPEED_FIX = "Look for a busy machine or a slow disk, and for very large rule or notes folders."
_LATE_WORDS = {"ask": "asked about", "deny": "denied", "": "left without a reply"}
_SILENCED = tuple(prefix + key for prefix in PREFIXES for key in ("DISABLE", "EXCLUDE", "AUDIT_LOG_FILE"))


class _LogLine(msgspec.Struct):
    """The fields of a line in the service's log that doctor reads."""

    level: str
    event: str
    timestamp: datetime
    cause: str = ""


def check_provided(home: Home, root: str) -> Iterator[Diagnosis]:
    """Checks that the scripts and enabled starter rules are there, and as this version provides them."""
    for path, content in (scripts(home) | enabled_starters(home, root)).items():
        name, found = "launcher" if path == home.launcher else f"drift in {path.name}", read_file(path)
        if found is None:
            yield Diagnosis(name, "fail", f"{path} is missing, so the hook entries do nothing", _INSTALL)
        elif significant_lines(found) == significant_lines(content):
            yield Diagnosis(name, "ok", f"{path} is as provided")
        elif state_of(found, content) == "outdated":
            yield Diagnosis(name, "warn", f"{path} is from another version or installation of hookledger", _INSTALL)
        else:
            fix = "`hookledger install --force` replaces it."
            if path.suffix == ".md":
                fix += " To keep it, delete its `# Provided by hookledger` line."
            yield Diagnosis(name, "warn", f"{path} has drifted: it was edited, and not only in comments", fix)


def _run_entry(host: Host, root: str, scratch: Home) -> tuple[int, float, str]:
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


def _launcher_words(home: Home) -> list[str]:
    """Splits the installed launcher into words. There are none if it has a quote left open."""
    try:
        return shlex.split(os.fsdecode(read_file(home.launcher) or b""), comments=True)
    except ValueError:
        return []


def _check_client(home: Home) -> Diagnosis:
    """Says which client the installed launcher runs."""
    named = [word.removeprefix("native=") for word in _launcher_words(home) if word.startswith("native=/")]
    if named and os.access(named[0], os.X_OK):
        return Diagnosis("client", "ok", f"native, {named[0]}")
    if os.access(NATIVE_CLIENT, os.X_OK):
        return Diagnosis("client", "ok", "Python; after `hookledger install` the quicker native one is used")
    return Diagnosis("client", "ok", "Python; the quicker native one is built if pip finds a C compiler")


def _why_not_recorded(home: Home, scratch: Home) -> str:
    """Finds the likely reason that a trial call ended without an error and yet recorded nothing."""
    words = _launcher_words(home)
    if words and words[-1].startswith("/") and not os.path.exists(words[-1]):
        return f"the launcher's interpreter, {words[-1]}, is gone"
    for bare, option in pairwise(words):  # Release 0.1's launcher has no second interpreter to try.
        if option == "-IS" and bare.startswith("/") and not os.path.exists(bare):
            return f"the launcher's interpreter, {bare}, is gone"
    if not home.client.exists():
        return f"{home.client} is missing"
    if note := read_file(scratch.folder / client.FAILURE):
        return f"{note.decode(errors='replace')}: the package is gone from there, or broken"
    return next((fault.cause for fault in _logged_faults(scratch)), "the launcher did not pass it on")


def try_hook(home: Home, root: str, host: Host) -> tuple[list[Diagnosis], float | None]:
    """Sends a call through a copy of the launcher in a scratch home, with the real rules. Also gives its seconds."""
    with tempfile.TemporaryDirectory(prefix="hookledger-", ignore_cleanup_errors=True) as folder:
        scratch = Home(folder)
        for path in (home.launcher, home.client):
            with suppress(FileNotFoundError):
                shutil.copy(path, folder)
        if home.rules.is_dir():
            scratch.rules.symlink_to(home.rules)
        status, seconds, stderr = _run_entry(host, root, scratch)
        with closing(Ledger(scratch.ledger, create=False)) as ledger:
            recorded = bool(ledger.head().position)
        if stderr:
            fault = stderr
        elif status:
            fault = f"it exited with {status}"
        elif not recorded:
            fault = _why_not_recorded(home, scratch)
        else:
            fault = ""
    took = f"{seconds * 1000:,.0f} ms of the {TIMEOUT_SECONDS}-second timeout without the service, its slowest way"
    if seconds >= client.DEADLINE_SECONDS:
        return [Diagnosis("latency", "fail", f"a trial call was cut off after {took}", _SPEED_FIX)], None
    if fault:
        edited = state_of(read_file(home.launcher), scripts(home)[home.launcher]) == "edited"
        fix = "Run `hookledger install --force`." if edited else _INSTALL
        return [Diagnosis("hook", "fail", f"a trial call through the installed command failed: {fault}", fix)], None
    worked = Diagnosis("hook", "ok", "the installed command ran a trial call, and recorded it in a scratch ledger")
    if seconds > TIMEOUT_SECONDS / 2:
        return [worked, Diagnosis("latency", "warn", took, _SPEED_FIX)], seconds
    return [worked, Diagnosis("latency", "ok", took)], seconds


def check_service(home: Home) -> Iterator[Diagnosis]:
    """Says which client calls the service, and checks that it answers, if one is running. It starts none."""
    if home.launcher.exists():
        yield _check_client(home)
    started = time.perf_counter()
    status = control.status(home)
    if status.running:
        yield Diagnosis(
            "service", "ok", f"pid {status.pid} answered in {(time.perf_counter() - started) * 1000:.1f} ms"
        )
    elif status.pid:
        fix = "Run `hookledger service stop`. The next call starts a new one."
        yield Diagnosis("service", "fail", f"pid {status.pid} is there but does not answer", fix)
    else:
        yield Diagnosis("service", "ok", "not running; the next call starts it")


def _logged_faults(home: Home) -> Iterator[_LogLine]:
    """Yields the errors in the service's log, oldest first."""
    for line in (read_file(home.log) or b"").splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # A full disk cuts a line short.
            if b'"error"' in line and (parsed := msgspec.json.decode(line, type=_LogLine)).level == "error":
                yield parsed


def _check_late_calls(home: Home, since: float) -> Iterator[Diagnosis]:
    """Reports the recent calls that the client answered by itself, and what it told the host."""
    note = Path(home.folder, deadline.LATE)
    lines = re.findall(rb"(?m)^(\d{1,11}) (ask|deny|)$", read_file(note) or b"")
    if late := [(int(at), told.decode()) for at, told in lines if int(at) > since]:
        outcomes = Counter(_LATE_WORDS[told] for _, told in late)
        counts = ", ".join(f"{times:,} {words}" for words, times in outcomes.items())
        detail = f"{count(len(late), 'call')} could not be judged in time: {counts}. "
        detail += f"The last was at {format_time(late[-1][0])}"
        yield Diagnosis("late calls", "warn", detail, f"{_SPEED_FIX} Then delete {note}.")


def check_faults(home: Home) -> Iterator[Diagnosis]:
    """Reports recent failures that the hook's client noted or the service logged."""
    since, note = time.time() - limits.FAULT_DAYS * 86_400, Path(home.folder, client.FAILURE)
    yield from _check_late_calls(home, since)
    if note.is_file() and (noted := note.stat().st_mtime) > since:
        cause = (read_file(note) or b"").decode(errors="replace")[: limits.OUTPUT]
        fix = f"If the other checks pass, it is over: delete {note}."
        yield Diagnosis("hook failure", "warn", f"at {format_time(noted)}, {cause or 'a call failed'}", fix)
    if faults := [fault for fault in _logged_faults(home) if fault.timestamp.timestamp() > since]:
        kinds = ", ".join(f"{event} ({times:,})" for event, times in Counter(f.event for f in faults).items())
        detail = f"{kinds}. The last, at {format_time(faults[-1].timestamp.timestamp())}: {faults[-1].cause}"
        yield Diagnosis("service log", "warn", detail, f"Read {home.log}, and delete it once the cause is dealt with.")
    else:
        yield Diagnosis("service log", "ok", f"no fault in {limits.FAULT_DAYS} days")
