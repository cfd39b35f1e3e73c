"""Which hosts and events an install or an uninstall is about."""

from collections.abc import Sequence
from pathlib import Path

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts import HOSTS, host_named
from hookledger.handlers.hosts.host import Host, Scope
from hookledger.install.entries import host_file_path, settings_path

DEFAULT_HOST = "claude"
SCOPE_FLAGS: dict[Scope, str] = {"project": "", "local": " --local", "user": " --user"}


def _split_names(flag: str, text: str) -> list[str]:
    """Splits a flag's value at its commas. `flag` is for the error if there is no name."""
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise BadInput(f"{flag} needs at least one name.")
    return names


def named_hosts(text: str, scope: Scope) -> list[Host]:
    """Returns the hosts that a --host value names, each once. One without settings in that scope is BadInput."""
    hosts = list({host.name: host for host in map(host_named, _split_names("--host", text))}.values())
    for host in hosts:
        if not host.wiring.files:
            raise BadInput(
                f"Nothing is installed for {host.name}: your agent runs `hookledger hook {host.name}` itself."
            )
        if scope not in host.wiring.files:
            raise BadInput(
                f"{host.title} has no {scope} settings file, only {' and '.join(host.wiring.files)} ones. "
                f"Nothing was changed. Leave out{SCOPE_FLAGS[scope]}, or leave {host.name} out of --host."
            )
    return hosts


def hosts_with(scope: Scope) -> list[Host]:
    """Lists the hosts that have a settings file in that scope."""
    return [host for host in HOSTS.values() if scope in host.wiring.files]


def is_found(host: Host, scope: Scope, root: str) -> bool:
    """Whether a host seems to be in use: its folder is in the project, or its first run has made one in the home."""
    files = host.wiring.files
    if host.wiring.plugin:  # It lies in a folder for plugins, inside the host's own.
        return any(settings_path(host, one, root).parents[1].is_dir() for one in ("user", scope))
    if "user" in files and host_file_path(host, "user", root, f"{Path(files['user']).parts[0]}/").is_dir():
        return True
    return scope != "user" and settings_path(host, scope, root).parent.is_dir()


def found_hosts(scope: Scope, root: str) -> list[Host]:
    """Lists the hosts that seem to be in use, or else the default one."""
    return [host for host in hosts_with(scope) if is_found(host, scope, root)] or [HOSTS[DEFAULT_HOST]]


def chosen_events(hosts: Sequence[Host], only: str | None) -> dict[str, list[str]]:
    """Returns the events to wire by host name: all, or those of --only.

    Letter case is ignored, since hosts spell one event in different ways.
    """
    known = {event.lower(): event for host in reversed(hosts) for event in host.wiring.events}
    chosen: set[str] = set()
    for name in known if only is None else _split_names("--only", only):
        if name.lower() not in known:
            raise BadInput(f"--only: there is no event {name!r}. Use any of {', '.join(known.values())}.")
        if name.lower() in chosen:
            raise BadInput(f"--only: {name} is given twice. Give each event once.")
        chosen.add(name.lower())
    return {host.name: [event for event in host.wiring.events if event.lower() in chosen] for host in hosts}
