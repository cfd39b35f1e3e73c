"""Checks of hosts' settings files. What stands in them is read and never run."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts.host import Host, Scope
from hookledger.install.doctor.central import Central, CentralHooks, read_central
from hookledger.install.doctor.findings import Diagnosis
from hookledger.install.entries import NAME, command_of, owns, settings_path, wanted_hook
from hookledger.install.hosts import SCOPE_FLAGS
from hookledger.install.plugins import as_settings, plugin_text
from hookledger.install.provided import state_of
from hookledger.install.settings.safe_write import read_file, resolved
from hookledger.install.settings.settings_file import hook_objects, read_settings
from hookledger.install.wired_files import asked_events
from hookledger.service.launcher import entry_command
from hookledger.sources.home import Home

TIMEOUT_SECONDS = 5
_MOST_PARTICULAR_FIRST: tuple[Scope, ...] = ("local", "project", "user")
_MATCH_ALL = (None, "", "*", ".*")


class SettingsFile(Struct, frozen=True):
    """One of a host's settings files.

    `asked` has the events that install wired in it, and `error` why it is unreadable.
    """

    path: Path
    flags: str  # Those that make `install` and `uninstall` work on it.
    settings: dict[str, Any]
    asked: list[str] | None
    error: str = ""


class InstalledHook(Struct, frozen=True):
    """One hook object of ours, with the file, event and group that it stands in."""

    file: SettingsFile
    event: str
    hook: dict[str, Any]
    group: dict[str, Any] | None


class HostSettings(Struct, frozen=True):
    """A host's settings, and our entries in them."""

    host: Host
    files: list[SettingsFile]
    entries: list[InstalledHook]
    central: Central = Central()

    @property
    def central_hooks(self) -> list[CentralHooks]:
        """The managed settings and plugins whose hooks of ours the host runs."""
        return [hooks for hooks in self.central.hooks if hooks.is_managed or not self.central.only]

    @property
    def needs_launcher(self) -> bool:
        """Whether it has an entry that does nothing without the script in the home."""
        commands = [command for hooks in self.central_hooks for command in hooks.commands.values()]
        return bool(self.entries and not self.central.only) or entry_command(self.host.name) in commands

    @property
    def events(self) -> list[str]:
        """The host's events that have an entry of ours, in the host's order."""
        wired = {event for hooks in self.central_hooks for event in hooks.commands}
        if not self.central.only:
            wired.update(entry.event for entry in self.entries)
        return [event for event in self.host.wiring.events if event in wired]

    @property
    def expected(self) -> bool:
        """Whether this host is meant to be wired: it has entries of ours, or an install once wrote some."""
        return bool(self.entries or self.central.hooks) or any(file.asked for file in self.files)


def read_wiring(home: Home, root: str, host: Host) -> HostSettings:
    """Reads a host's settings files in every scope, and finds our entries.

    An unreadable file is kept with its error.
    """
    files: dict[Path, SettingsFile] = {}
    for scope in (scope for scope in _MOST_PARTICULAR_FIRST if scope in host.wiring.files):
        path, settings, error = settings_path(host, scope, root), None, ""
        try:
            settings = (
                as_settings(host, path) if host.wiring.plugin else read_settings(path, comments=host.wiring.comments)
            )
        except BadInput as problem:
            error = str(problem)
        flags = f"--host {host.name}{SCOPE_FLAGS[scope]}"
        files[resolved(path)] = SettingsFile(path, flags, settings or {}, asked_events(home, path), error)
    entries = [InstalledHook(file, *found) for file in files.values() for found in hook_objects(file.settings)]
    central = read_central(host, root, [file.settings for file in reversed(files.values())])
    return HostSettings(host, list(files.values()), [entry for entry in entries if owns(entry.hook)], central)


def _install_advice(file: SettingsFile) -> str:
    return f"Run `hookledger install {file.flags}`."


def _by_file(entries: Sequence[InstalledHook]) -> Iterator[tuple[SettingsFile, list[InstalledHook], str]]:
    """Groups entries by file. Yields each file, its entries, and their events joined with commas."""
    for file in {entry.file.path: entry.file for entry in entries}.values():
        here = [entry for entry in entries if entry.file is file]
        yield file, here, ", ".join(dict.fromkeys(entry.event for entry in here))


def _check_presence(wired: HostSettings, name: str, events: Sequence[str], loss: str) -> Iterator[Diagnosis]:
    """Checks that each of the `events` has an entry. `loss` says what a missing one costs.

    An event that `--only` left out is a warning. One that was installed and has gone is a fault.
    """
    concerned = [file for file in wired.files if file.asked or any(entry.file is file for entry in wired.entries)]
    missing = [event for event in events if event not in wired.events]
    lost = [event for event in missing if any(file.asked is None or event in file.asked for file in concerned)]
    if wired.central.only:
        concerned = []
    places = ", ".join([*(str(file.path) for file in concerned), *(str(one.path) for one in wired.central_hooks)])
    if missing and not concerned:
        fix = "Add them there, as examples/team/ in hookledger's repository shows."
        yield Diagnosis(name, "fail", f"missing from {places}: {', '.join(missing)}. {loss}", fix)
    elif lost:
        yield Diagnosis(
            name, "fail", f"missing from {places}: {', '.join(lost)}. {loss}", _install_advice(concerned[0])
        )
    elif missing:
        yield Diagnosis(
            name, "warn", f"missing, as --only asked: {', '.join(missing)}. {loss}", _install_advice(concerned[0])
        )
    else:
        yield Diagnosis(name, "ok", f"{len(events)} events in {places}")


def _timeout_key(hook: dict[str, Any]) -> str:
    """Returns the key that holds a hook object's timeout, which hosts name differently."""
    return next((key for key in hook if key.startswith("timeout")), "timeout")


def _is_stale(host: Host, entry: InstalledHook) -> bool:
    """Whether an entry differs from what install writes, in more than its timeout or matcher."""
    wanted = wanted_hook(host, entry.event)
    differs = {key for key in wanted | entry.hook if wanted.get(key) != entry.hook.get(key)}
    return bool(differs - {_timeout_key(wanted), "matcher"}) or (entry.group is not None) != host.wiring.grouped


def _missing_program(command: str) -> str:
    """The program of a hand-written entry, if it is named by a path that leads nowhere."""
    program = next((word for word in shlex.split(command) if not re.match(r"\w+=", word)), "")
    return program if os.path.isabs(program) and not os.access(program, os.X_OK) else ""


def _check_stale(wired: HostSettings) -> Iterator[Diagnosis]:
    """Reports entries that are outdated, run a program that is gone, or stand on an event that we do not use."""
    name, known = f"{wired.host.name} stale entries", wired.host.wiring.events
    for file, here, events in _by_file([e for e in wired.entries if e.event in known and _is_stale(wired.host, e)]):
        if gone := next(filter(None, (_missing_program(command_of(entry.hook)) for entry in here)), ""):
            yield Diagnosis(name, "fail", f"{file.path}: {events} run {gone}, which is gone", _install_advice(file))
        else:
            yield Diagnosis(
                name, "warn", f"{file.path}: not the entry that install writes on {events}", _install_advice(file)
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
        fix = _install_advice(files[0]) if len(files) == 1 else f"Run `hookledger uninstall {files[0].flags}`."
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
        """Divides an entry's timeout by the one that install writes, since units differ between hosts. 0 if it has
        none.
        """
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
            name, "fail" if too_short else "warn", f"{file.path}: a timeout is {cause}: {given}", _install_advice(file)
        )
    if wired.entries and not unusual:
        yield Diagnosis(name, "ok", "every entry has its timeout")


def _setting(file: SettingsFile, key: str) -> object:
    """Looks up a dotted key in a file's settings. None if it is not there."""
    value: object = file.settings
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _check_off_switches(wired: HostSettings) -> Iterator[Diagnosis]:
    """Reports host settings that turn off all hooks, or ours by name.

    The most particular file that sets a switch wins.
    """
    if any(hooks.is_managed for hooks in wired.central.hooks):
        return  # No setting of a user or a project stops those.
    for key, off in wired.host.wiring.off_switches.items():
        for file in wired.files:
            if (value := _setting(file, key)) is off:
                detail = f"{file.path}: {key} is {str(off).lower()}, so {wired.host.title} runs no hook"
                yield Diagnosis(f"{wired.host.name} {key}", "fail", detail, f"Remove {key} from that file.")
            if isinstance(value, bool):
                break
    key = wired.host.wiring.off_list
    if not key:
        return
    for file in wired.files:
        if isinstance(names := _setting(file, key), list) and NAME in names:
            detail = f"{file.path}: {key} lists {NAME}, so {wired.host.title} skips its hooks"
            yield Diagnosis(f"{wired.host.name} {key}", "fail", detail, f"Take {NAME} out of that list.")


def _check_plugins(wired: HostSettings) -> Iterator[Diagnosis]:
    """Warns of a plugin that is not the one that install writes."""
    for file in wired.files:
        if wired.host.wiring.plugin and file.settings:
            state = state_of(read_file(file.path), plugin_text(wired.host))
            if state != "current":
                fix = f"Run `hookledger install {file.flags}{' --force' if state == 'edited' else ''}`."
                yield Diagnosis(f"{wired.host.name} plugin", "warn", f"{file.path} is {state}", fix)


def _check_managed(wired: HostSettings) -> Iterator[Diagnosis]:
    """Reports managed settings that keep our hooks from running, or that run a program which is gone."""
    host, central = wired.host, wired.central
    for error in central.errors:
        yield Diagnosis(f"{host.name} managed settings", "warn", error, "Correct the file, or have its owner do so.")
    if central.off:
        path, key = central.off
        detail = f"{path}: {key} is set, so {host.title} runs no hook"
        yield Diagnosis(f"{host.name} {key}", "fail", detail, "Ask your administrator to remove it.")
    if central.only and not wired.central_hooks:
        detail = (
            f"{central.only}: {host.wiring.managed_only} is true, so {host.title} does not run hookledger's entries"
        )
        fix = "Ask your administrator to put them in the managed settings, as docs/rollout.md shows."
        yield Diagnosis(f"{host.name} {host.wiring.managed_only}", "fail", detail, fix)
    for hooks in wired.central_hooks:
        if gone := next(filter(None, map(_missing_program, hooks.commands.values())), ""):
            detail = f"{hooks.path} runs {gone}, which is gone"
            yield Diagnosis(f"{host.name} stale entries", "fail", detail, "Install hookledger there.")


def check_wiring(wired: HostSettings, latency: float | None) -> Iterator[Diagnosis]:
    """Runs every check of one host's settings. `latency` is the time that a call was seen to take, in seconds."""
    host, broken = wired.host, [file for file in wired.files if file.error]
    for file in broken:
        cause, _, cure = file.error.partition(" Nothing was changed. ")
        yield Diagnosis(
            f"{host.name} settings", "fail" if wired.expected else "warn", cause, cure or "Correct the file."
        )
    if not wired.expected:
        return
    yield from _check_managed(wired)
    if wired.central.only and not wired.central_hooks:
        return
    if wired.entries or not broken:
        of_subagents = [event for event in host.wiring.events if event.lower().startswith("subagent")]
        others = [event for event in host.wiring.events if event not in of_subagents]
        yield from _check_presence(
            wired, f"{host.name} entries", others, "Those moments are neither guided nor recorded."
        )
        if of_subagents:
            loss = "Subagents start without their rules, or are never seen to stop."
            yield from _check_presence(wired, f"{host.name} subagent hooks", of_subagents, loss)
    for check in (_check_plugins, _check_stale, _check_duplicates, _check_matchers, _check_off_switches):
        yield from check(wired)
    yield from _check_timeouts(wired, latency)
