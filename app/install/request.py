"""What an install is asked for, and which of the hosts' files that concerns."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from hookledger.handlers.hosts.host import Host, Scope
from hookledger.install import required
from hookledger.install.entries import NAME, host_file_path, mcp_server, settings_path, wanted_hook
from hookledger.install.hosts import chosen_events
from hookledger.install.settings.settings_file import WantedEntries


class InstallRequest(Struct, frozen=True):
    """What is to be wired, and where."""

    root: str
    hosts: Sequence[Host]
    scope: Scope = "project"
    only: str | None = None
    mcp: bool = False
    notes: Path | None = None
    mcp_tools: str = ""  # The sets that the MCP server offers, with commas between them. Empty means all.
    require: bool = False  # Whether a teammate without hookledger is told so.


class SettingsTarget(Struct):
    """What one settings file should hold, and whether its host allows comments in it."""

    wanted: WantedEntries
    comments: bool
    notice: WantedEntries | None = None  # The entry that --require adds.


def settings_targets(request: InstallRequest) -> dict[Path, SettingsTarget]:
    """Returns what each settings file should hold. A file that takes both hooks and the server comes once."""
    targets = {}
    events = chosen_events(request.hosts, request.only)
    for host in request.hosts:
        wiring = host.wiring
        if not wiring.plugin and (entries := {event: wanted_hook(host, event) for event in events[host.name]}):
            wanted = WantedEntries(entries, wiring.grouped, wiring.top_level)
            notice = required.notice_entries(host) if request.require else None
            targets[settings_path(host, request.scope, request.root)] = SettingsTarget(wanted, wiring.comments, notice)
        if request.mcp and request.scope in wiring.mcp_files:
            path = host_file_path(host, request.scope, request.root, wiring.mcp_files[request.scope])
            target = targets.setdefault(path, SettingsTarget(WantedEntries({}), wiring.comments))
            target.wanted.servers[NAME] = mcp_server(request.mcp_tools) | wiring.mcp_keys
    return targets


def plugin_targets(request: InstallRequest) -> dict[Path, Host]:
    """Returns the hosts that are wired by a plugin, by that file's path."""
    return {settings_path(host, request.scope, request.root): host for host in request.hosts if host.wiring.plugin}
