"""Checks that the entries in a host's settings are as `install` writes them."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from hookledger.handlers.hosts.host import Host
from hookledger.install.doctor.findings import Diagnosis
from hookledger.install.doctor.host_settings import HostSettings, InstalledHook, SettingsFile
from hookledger.install.entries import command_of, wanted_hook
from hookledger.install.plugins import plugin_text
from hookledger.install.provided import state_of
from hookledger.install.settings.safe_write import read_file

TIMEOUT_SECONDS = 5
_MATCH_ALL = (None, "", "*", ".*")


def _by_file(entries: Sequence[InstalledHook]) -> Iterator[tuple[SettingsFile, list[InstalledHook], str]]:
    """Groups entries by file. Yields each file, its entries, and their events joined with commas."""
    for file in {entry.file.path: entry.file for entry in entries}.values():
        here = [entry for entry in entries if entry.file is file]
        yield file, here, ", ".join(dict.fromkeys(entry.event for entry in here))


def _timeout_key(hook: dict[str, Any]) -> str:
    """Returns the key that holds a hook object's timeout, which hosts name differently."""
    return next((key for key in hook if key.startswith("timeout")), "timeout")


def _is_stale(host: Host, entry: InstalledHook) -> bool:
    """Whether an entry differs from what install writes, in more than its timeout or matcher."""
    wanted = wanted_hook(host, entry.event)
    differs = {key for key in wanted | entry.hook if wanted.get(key) != entry.hook.get(key)}
    return bool(differs - {_timeout_key(wanted), "matcher"}) or (entry.group is not None) != host.wiring.grouped


def missing_program(command: str) -> str:
    """The program of a hand-written entry, if it is named by a path that leads nowhere."""
    program = next((word for word in shlex.split(command) if not re.match(r"\w+=", word)), "")
    return program if os.path.isabs(program) and not os.access(program, os.X_OK) else ""


def _check_stale(wired: HostSettings) -> Iterator[Diagnosis]:
    """Reports entries that are outdated, run a program that is gone, or stand on an event that we do not use."""
    name, known = f"{wired.host.name} stale entries", wired.host.wiring.events
    for file, here, events in _by_file([e for e in wired.entries if e.event in known and _is_stale(wired.host, e)]):
        if gone := next(filter(None, (missing_program(command_of(entry.hook)) for entry in here)), ""):
            yield Diagnosis(name, "fail", f"{file.path}: {events} run {gone}, which is gone", file.install_advice)
        else:
            yield Diagnosis(
                name, "warn", f"{file.path}: not the entry that install writes on {events}", file.install_advice
            )
    for file, _, events in _by_file([entry for entry in wired.entries if entry.event not in known]):
        fix = f"Run `hookledger uninstall {file.flags}`, then `hookledger install {file.flags}`."
        yield Diagnosis(name, "warn", f"{file.path}: hookledger has no use for {events}", fix)


def _runs_more_than_once(host: Host, entries: Sequence[InstalledHook]) -> bool:
    """Whether one event's entries run the hook twice. Some hosts merge the same command from different files."""
    if len(entries) < 2:
        return False
    same_command = len({command_of(entry.hook) for entry in entries}) == 1
    separate_files = len({entry.file.path for entry in entries}) == len(entries)
    return host.runs_twice or not (same_command and separate_files)


def _check_duplicates(wired: HostSettings) -> Iterator[Diagnosis]:
    """Warns of events on which the host would run the hook more than once."""
    duplicates = []
    for event in wired.events:
        entries = [entry for entry in wired.entries if entry.event == event]
        if _runs_more_than_once(wired.host, entries):
            duplicates += entries
    if files := [file for file, _, _ in _by_file(duplicates)]:
        events = ", ".join(dict.fromkeys(entry.event for entry in duplicates))
        fix = files[0].install_advice if len(files) == 1 else f"Run `hookledger uninstall {files[0].flags}`."
        detail = f"doubled in {', '.join(str(file.path) for file in files)}: {events}"
        yield Diagnosis(f"{wired.host.name} doubled entries", "warn", detail, fix)


def _check_matchers(wired: HostSettings) -> Iterator[Diagnosis]:
    """Warns of events whose entries all have a matcher that keeps some calls from the hook."""

    def narrowing_matcher(entry: InstalledHook) -> object:
        given = (entry.group or entry.hook).get("matcher")
        return None if given in _MATCH_ALL or given == wanted_hook(wired.host, entry.event).get("matcher") else given

    unnarrowed = {entry.event for entry in wired.entries if narrowing_matcher(entry) is None}
    for file, here, _ in _by_file([entry for entry in wired.entries if entry.event not in unnarrowed]):
        narrowed = ", ".join(f"{entry.event} to {narrowing_matcher(entry)!r}" for entry in here)
        detail = f"{file.path}: a matcher narrows {narrowed}. Other calls are neither guarded nor recorded."
        yield Diagnosis(f"{wired.host.name} matchers", "warn", detail, "Move the entry to a group without a matcher.")


def _check_timeouts(wired: HostSettings, latency: float | None) -> Iterator[Diagnosis]:
    """Reports timeouts that differ from the installed one. One shorter than the measured `latency` is a fault."""

    def timeout_ratio(entry: InstalledHook) -> float:
        """Divides an entry's timeout by the one that install writes, since hosts' units differ. 0 if it has none."""
        wanted = wanted_hook(wired.host, entry.event)
        given, usual = entry.hook.get(_timeout_key(wanted)), wanted.get(_timeout_key(wanted))
        if not usual:
            return 1
        if not isinstance(given, int | float):
            return 0
        return float(min(given, 1e12) / usual)

    name, unusual = f"{wired.host.name} timeouts", [entry for entry in wired.entries if timeout_ratio(entry) != 1]
    for file, here, _ in _by_file(unusual):
        given = ", ".join(f"{e.event} has {e.hook.get(_timeout_key(e.hook), 'none')}" for e in here)
        too_short = latency and any(0 < timeout_ratio(entry) * TIMEOUT_SECONDS < latency for entry in here)
        cause = "shorter than a call can take" if too_short else "not the one that install writes"
        yield Diagnosis(
            name, "fail" if too_short else "warn", f"{file.path}: a timeout is {cause}: {given}", file.install_advice
        )
    if wired.entries and not unusual:
        yield Diagnosis(name, "ok", "every entry has its timeout")


def _check_plugins(wired: HostSettings) -> Iterator[Diagnosis]:
    """Warns of a plugin that is not the one that install writes."""
    for file in wired.files:
        if wired.host.wiring.plugin and file.settings:
            state = state_of(read_file(file.path), plugin_text(wired.host))
            if state != "current":
                fix = f"Run `hookledger install {file.flags}{' --force' if state == 'edited' else ''}`."
                yield Diagnosis(f"{wired.host.name} plugin", "warn", f"{file.path} is {state}", fix)


def check_entries(wired: HostSettings, latency: float | None) -> Iterator[Diagnosis]:
    """Runs every check of one host's entries. `latency` is the time that a call was seen to take, in seconds."""
    for check in (_check_plugins, _check_stale, _check_duplicates, _check_matchers):
        yield from check(wired)
    yield from _check_timeouts(wired, latency)
