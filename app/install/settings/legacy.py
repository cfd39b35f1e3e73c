"""Hooks in a file that their host has stopped reading, and moving them to where it looks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts.host import Host
from hookledger.install.doctor.findings import Diagnosis
from hookledger.install.entries import settings_path
from hookledger.install.settings.editing import add_user_hooks
from hookledger.install.settings.settings_file import HOOKS, read_settings


def _legacy_hooks(path: Path) -> dict[str, list[Any]]:
    """Reads a legacy file's hooks by event. They stand under "hooks" or, in some such files, at the top."""
    settings = read_settings(path) or {}
    events = (settings[HOOKS] or {}) if HOOKS in settings else settings
    return {event: items for event, items in events.items() if isinstance(items, list) and items}


def _migrate(legacy: Path, settings: Path, host: Host) -> str:
    """Copies the hooks into the settings, renames the legacy file, and returns a sentence that says so."""
    if (backup := legacy.with_name(f"{legacy.name}.migrated")).exists():
        raise BadInput(f"{backup} is in the way. Nothing was changed. Move it away and try again.")
    moved = add_user_hooks(settings, _legacy_hooks(legacy), comments=host.wiring.comments)
    legacy.rename(backup)
    return f"migrated {', '.join(moved) or 'nothing new'} to {settings}. The old file is now {backup}"


def check_legacy(root: str, host: Host, migrate: bool) -> Iterator[Diagnosis]:
    """Warns if the project has a hooks file that the host ignores or, with `migrate`, moves its hooks."""
    legacy, name = Path(root, host.wiring.legacy_file), f"{host.name} legacy file"
    if not (host.wiring.legacy_file and legacy.is_file()):
        return
    settings = settings_path(host, "project", root)
    if migrate:
        yield Diagnosis(name, "ok", _migrate(legacy, settings, host))
    else:
        fix = (
            f"Read it and, if you want those hooks to run, move them to {settings} with `hookledger doctor --migrate`."
        )
        yield Diagnosis(name, "warn", f"{host.title} ignores the hooks in the legacy file {legacy}", fix)
