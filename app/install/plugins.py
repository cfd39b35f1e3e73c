"""Plugins: for a host without command hooks, a whole file of ours stands in for entries in its settings."""

import json
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from hookledger.handlers.hosts.host import Host
from hookledger.install.entries import wanted_hook
from hookledger.install.provided import is_stamped
from hookledger.install.settings.receipts import Receipt, load_receipt, store_receipt
from hookledger.install.settings.safe_write import read_file, resolved
from hookledger.install.settings.settings_file import HOOKS
from hookledger.service.launcher import entry_command
from hookledger.sources.home import Home


def plugin_text(host: Host) -> bytes:
    """Returns a host's plugin, with the entry that it runs."""
    template = files("hookledger.handlers.hosts").joinpath(host.wiring.plugin).read_text("utf-8")
    return template.replace('"{entry}"', json.dumps(entry_command(host.name))).encode()


def is_plugin(path: Path) -> bool:
    """Whether a plugin of ours lies at a path, edited or not."""
    return is_stamped(read_file(path) or b"")


def as_settings(host: Host, path: Path) -> dict[str, Any]:
    """Returns the settings that would wire a host as the plugin at `path` does. They are empty if there is none."""
    if not is_plugin(path):
        return {}
    return {HOOKS: {event: [wanted_hook(host, event)] for event in host.wiring.events}}


def note_new_folders(home: Home, path: Path) -> None:
    """Records which folders are about to be made for a plugin, so that they go with it."""
    if not path.exists():
        home.receipts.mkdir(mode=0o700, exist_ok=True)
        folders = sum(not folder.exists() for folder in resolved(path).parents)
        store_receipt(home.receipts, path, Receipt(created=True, folders=folders))


def remove_plugin(home: Home, path: Path) -> None:
    """Deletes a plugin, and those of the folders made for it that are then empty."""
    folders = resolved(path).parents[: load_receipt(home.receipts, path).folders]
    path.unlink()
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
    store_receipt(home.receipts, path, None)
