"""Checks of hosts' settings files. What stands in them is read and never run."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts.host import Host, Scope
from hookledger.install.doctor.findings import Check
from hookledger.install.entries import NAME, command_of, owns, settings_path, wanted_hook
from hookledger.install.hosts import SCOPE_FLAGS
from hookledger.install.register import asked_events
from hookledger.install.settings.safe_write import resolved
from hookledger.install.settings.settings_file import hook_objects, read_settings
from hookledger.sources.home import Home

TIMEOUT_SECONDS = 5
_MOST_PARTICULAR_FIRST: tuple[Scope, ...] = ("local", "project", "user")
_MATCH_ALL = (None, "", "*", ".*")


class File(Struct, frozen=True):
    path: Path
    flags: str  # Those that make `install` and `uninstall` work on it.
    settings: dict[str, Any]
    asked: list[str] | None
    error: str = ""


class Entry(Struct, frozen=True):
    file: File
    event: str
    hook: dict[str, Any]
    group: dict[str, Any] | None


class Wired(Struct, frozen=True):
    """A host's settings, and our entries in them."""

    host: Host
    files: list[File]
    entries: list[Entry]

    @property
    def events(self) -> list[str]:
        return [event for event in self.host.wiring.events if any(entry.event == event for entry in self.entries)]

    @property
    def expected(self) -> bool:
        return bool(self.entries) or any(file.asked for file in self.files)


def read_wiring(home: Home, root: str, host: Host) -> Wired:
    files: dict[Path, File] = {}
    for scope in (scope for scope in _MOST_PARTICULAR_FIRST if scope in host.wiring.files):
        path, settings, error = settings_path(host, scope, root), None, ""
        try:
            settings = read_settings(path, comments=host.wiring.comments)
        except BadInput as refusal:
            error = str(refusal)
        flags = f"--host {host.name}{SCOPE_FLAGS[scope]}"
        files[resolved(path)] = File(path, flags, settings or {}, asked_events(home, path), error)
    entries = [Entry(file, *found) for file in files.values() for found in hook_objects(file.settings)]
    return Wired(host, list(files.values()), [entry for entry in entries if owns(entry.hook)])


def _install(file: File) -> str:
    return f"Run `hookledger install {file.flags}`."


def _by_file(entries: Sequence[Entry]) -> Iterator[tuple[File, list[Entry], str]]:
    """Each file's entries, and their events in words."""
    for file in {entry.file.path: entry.file for entry in entries}.values():
        here = [entry for entry in entries if entry.file is file]
        yield file, here, ", ".join(dict.fromkeys(entry.event for entry in here))


def _presence(wired: Wired, name: str, events: Sequence[str], loss: str) -> Iterator[Check]:
    """An event that `--only` left out is no fault. One that was installed and has gone is."""
    concerned = [file for file in wired.files if file.asked or any(entry.file is file for entry in wired.entries)]
    missing = [event for event in events if event not in wired.events]
    lost = [event for event in missing if any(file.asked is None or event in file.asked for file in concerned)]
    places = ", ".join(str(file.path) for file in concerned)
    if lost:
        yield Check(name, "fail", f"missing from {places}: {', '.join(lost)}. {loss}", _install(concerned[0]))
    elif missing:
        yield Check(name, "warn", f"missing, as --only asked: {', '.join(missing)}. {loss}", _install(concerned[0]))
    else:
        yield Check(name, "ok", f"{len(events)} events in {places}")


def _timeout_key(hook: dict[str, Any]) -> str:
    return next((key for key in hook if key.startswith("timeout")), "timeout")


def _is_stale(host: Host, entry: Entry) -> bool:
    wanted = wanted_hook(host, entry.event)
    differs = {key for key in wanted | entry.hook if wanted.get(key) != entry.hook.get(key)}
    return bool(differs - {_timeout_key(wanted), "matcher"}) or (entry.group is not None) != host.wiring.grouped


def _lost_program(entry: Entry) -> str:
    """The program of a hand-written entry, if it is named by a path that leads nowhere."""
    program = next(iter(shlex.split(command_of(entry.hook))), "")
    return program if os.path.isabs(program) and not os.access(program, os.X_OK) else ""


def _stale(wired: Wired) -> Iterator[Check]:
    name, known = f"{wired.host.name} stale entries", wired.host.wiring.events
    for file, here, events in _by_file([e for e in wired.entries if e.event in known and _is_stale(wired.host, e)]):
        if gone := next(filter(None, map(_lost_program, here)), ""):
            yield Check(name, "fail", f"{file.path}: {events} run {gone}, which is gone", _install(file))
        else:
            yield Check(name, "warn", f"{file.path}: not the entry that install writes on {events}", _install(file))
    for file, _, events in _by_file([entry for entry in wired.entries if entry.event not in known]):
        fix = f"Run `hookledger uninstall {file.flags}`, then `hookledger install {file.flags}`."
        yield Check(name, "warn", f"{file.path}: hookledger has no use for {events}", fix)


def _doubled(wired: Wired) -> Iterator[Check]:
    doubles = []
    for event in wired.events:
        here = [entry for entry in wired.entries if entry.event == event]
        run_once = not wired.host.runs_twice and len({command_of(entry.hook) for entry in here}) == 1
        if len(here) > 1 and not (run_once and len({entry.file.path for entry in here}) == len(here)):
            doubles += here
    if files := [file for file, _, _ in _by_file(doubles)]:
        events = ", ".join(dict.fromkeys(entry.event for entry in doubles))
        fix = _install(files[0]) if len(files) == 1 else f"Run `hookledger uninstall {files[0].flags}`."
        detail = f"doubled in {', '.join(str(file.path) for file in files)}: {events}"
        yield Check(f"{wired.host.name} doubled entries", "warn", detail, fix)


def _matchers(wired: Wired) -> Iterator[Check]:
    def matcher(entry: Entry) -> object:
        given = (entry.group or entry.hook).get("matcher")
        return None if given in _MATCH_ALL or given == wanted_hook(wired.host, entry.event).get("matcher") else given

    whole = {entry.event for entry in wired.entries if matcher(entry) is None}
    for file, here, _ in _by_file([entry for entry in wired.entries if entry.event not in whole]):
        narrowed = ", ".join(f"{entry.event} to {matcher(entry)!r}" for entry in here)
        detail = f"{file.path}: a matcher narrows {narrowed}. Other calls are neither guarded nor recorded."
        yield Check(f"{wired.host.name} matchers", "warn", detail, "Move the entry to a group without a matcher.")


def _timeouts(wired: Wired, latency: float | None) -> Iterator[Check]:
    def share(entry: Entry) -> float:
        """Of the timeout that install writes, since units differ between hosts. 0 if there is none."""
        wanted = wanted_hook(wired.host, entry.event)
        given, usual = entry.hook.get(_timeout_key(wanted)), wanted.get(_timeout_key(wanted))
        return 1 if not usual else min(given, 1e12) / usual if isinstance(given, int | float) else 0

    name, odd = f"{wired.host.name} timeouts", [entry for entry in wired.entries if share(entry) != 1]
    for file, here, _ in _by_file(odd):
        given = ", ".join(f"{e.event} has {e.hook.get(_timeout_key(e.hook), 'none')}" for e in here)
        too_short = latency and any(0 < share(entry) * TIMEOUT_SECONDS < latency for entry in here)
        cause = "shorter than a call can take" if too_short else "not the one that install writes"
        yield Check(
            name, "fail" if too_short else "warn", f"{file.path}: a timeout is {cause}: {given}", _install(file)
        )
    if wired.entries and not odd:
        yield Check(name, "ok", "every entry has its timeout")


def _setting(file: File, key: str) -> object:
    value: object = file.settings
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _switches(wired: Wired) -> Iterator[Check]:
    for key, off in wired.host.wiring.off_switches.items():
        for file in wired.files:
            if (value := _setting(file, key)) is off:
                detail = f"{file.path}: {key} is {str(off).lower()}, so {wired.host.title} runs no hook"
                yield Check(f"{wired.host.name} {key}", "fail", detail, f"Remove {key} from that file.")
            if isinstance(value, bool):
                break
    for file in wired.files if (key := wired.host.wiring.off_list) else ():
        if isinstance(names := _setting(file, key), list) and NAME in names:
            detail = f"{file.path}: {key} lists {NAME}, so {wired.host.title} skips its hooks"
            yield Check(f"{wired.host.name} {key}", "fail", detail, f"Take {NAME} out of that list.")


def check_wiring(wired: Wired, latency: float | None) -> Iterator[Check]:
    """`latency` is the time that a call was seen to take, in seconds."""
    host, broken = wired.host, [file for file in wired.files if file.error]
    for file in broken:
        cause, _, cure = file.error.partition(" Nothing was changed. ")
        yield Check(f"{host.name} settings", "fail" if wired.expected else "warn", cause, cure or "Correct the file.")
    if not wired.expected:
        return
    if wired.entries or not broken:
        of_subagents = [event for event in host.wiring.events if event.lower().startswith("subagent")]
        others = [event for event in host.wiring.events if event not in of_subagents]
        yield from _presence(wired, f"{host.name} entries", others, "Those moments are neither guided nor recorded.")
        if of_subagents:
            loss = "Subagents start without their rules, or are never seen to stop."
            yield from _presence(wired, f"{host.name} subagent hooks", of_subagents, loss)
    for check in (_stale, _doubled, _matchers, _switches):
        yield from check(wired)
    yield from _timeouts(wired, latency)
