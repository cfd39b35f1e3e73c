"""Hooks that reach a host from outside its usual settings: from an administrator's managed settings, or a plugin."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts.host import Host
from hookledger.install.entries import command_of, host_file_path, owns
from hookledger.install.settings.settings_file import hook_objects, read_settings


class CentralHooks(Struct, frozen=True):
    """A file with hooks of ours: the command for each event. `is_managed` means that an administrator chose it."""

    path: Path
    commands: dict[str, str]
    is_managed: bool


class Central(Struct, frozen=True):
    """What managed settings and plugins hold. `only` and `off` name the file that stops other hooks, or all."""

    hooks: list[CentralHooks] = []
    only: Path | None = None
    off: tuple[Path, str] | None = None
    errors: list[str] = []


class _InstalledPlugin(Struct, rename="camel"):
    install_path: str


def _read(path: Path, errors: list[str]) -> dict[str, Any]:
    try:
        return read_settings(path) or {}
    except BadInput as error:
        errors.append(str(error).partition(" Nothing was changed. ")[0])
        return {}


def _managed_files(host: Host) -> Iterator[Path]:
    """Yields the managed settings, with the one that wins last."""
    for folder in map(Path, host.wiring.managed_folders):
        yield folder / "managed-settings.json"
        yield from sorted(folder.glob("managed-settings.d/[!.]*.json"))


def _enabled_plugins(settings: Sequence[dict[str, Any]]) -> set[str]:
    """Names the plugins that some settings switch on. Later settings win."""
    tables = [table for one in settings if isinstance(table := one.get("enabledPlugins"), dict)]
    return {name for name, is_on in {k: v for table in tables for k, v in table.items()}.items() if is_on}


def _plugin_files(host: Host, root: str, names: set[str], errors: list[str]) -> Iterator[tuple[str, Path]]:
    """Yields the name and the file of hooks of each of these plugins that is installed."""
    if not (names and host.wiring.plugin_list):
        return
    listed = _read(path := host_file_path(host, "user", root, host.wiring.plugin_list), errors)
    try:
        installed = msgspec.convert(listed.get("plugins", {}), dict[str, list[_InstalledPlugin]])
    except msgspec.ValidationError as error:
        errors.append(f"{path}: {error}")
        return
    for name in sorted(names & installed.keys()):
        yield from ((name, Path(one.install_path, "hooks/hooks.json")) for one in installed[name][:1])


def read_central(host: Host, root: str, usual: Sequence[dict[str, Any]]) -> Central:
    """Reads a host's managed settings and enabled plugins. `usual` are its other settings, with the winner last."""
    errors: list[str] = []
    managed = {path: _read(path, errors) for path in _managed_files(host)}
    files = [(path, settings, True) for path, settings in managed.items()]
    forced = _enabled_plugins(list(managed.values()))
    for name, path in _plugin_files(host, root, _enabled_plugins([*usual, *managed.values()]), errors):
        files.append((path, _read(path, []), name in forced))  # Another plugin's faults are not ours to report.
    hooks = []
    for path, settings, is_managed in files:
        if commands := {event: command_of(hook) for event, hook, _ in hook_objects(settings) if owns(hook)}:
            hooks.append(CentralHooks(path, commands, is_managed))

    def setter(key: str, value: bool) -> Path | None:
        last = next((path for path in reversed(managed) if key in managed[path]), None)
        return last if last and managed[last][key] is value else None

    switches = ((file, key) for key, off in host.wiring.off_switches.items() if (file := setter(key, off)))
    return Central(hooks, setter(host.wiring.managed_only, True), next(switches, None), errors)
