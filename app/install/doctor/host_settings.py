"""Reads a host's settings files, and finds our entries in them. What stands there is never run."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts.host import Host, Scope
from hookledger.install.doctor.central import Central, CentralHooks, read_central
from hookledger.install.entries import owns, settings_path
from hookledger.install.hosts import SCOPE_FLAGS
from hookledger.install.plugins import as_settings
from hookledger.install.settings.safe_write import resolved
from hookledger.install.settings.settings_file import hook_objects, read_settings
from hookledger.install.wired_files import asked_events
from hookledger.service.launcher import entry_command
from hookledger.sources.home import Home

_MOST_PARTICULAR_FIRST: tuple[Scope, ...] = ("local", "project", "user")


class SettingsFile(Struct, frozen=True):
    """One of a host's settings files.

    `asked` has the events that install wired in it, and `error` why it is unreadable.
    """

    path: Path
    flags: str  # Those that make `install` and `uninstall` work on it.
    settings: dict[str, Any]
    asked: list[str] | None
    error: str = ""

    @property
    def install_advice(self) -> str:
        """The fix for entries of this file that are missing or wrong."""
        return f"Run `hookledger install {self.flags}`."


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


def read_host_settings(home: Home, root: str, host: Host) -> HostSettings:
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
