"""One adapter for each host."""

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts import claude, codex, copilot, cursor, gemini, generic, opencode
from hookledger.handlers.hosts.host import Host, Payload

HOSTS: dict[str, Host] = {
    host.name: host for host in (claude.HOST, codex.HOST, gemini.HOST, cursor.HOST, copilot.HOST, opencode.HOST)
}


def host_named(name: str) -> Host:
    """Looks up a host by name, in any letter case. Raises BadInput for an unknown one."""
    if host := HOSTS.get(name.strip().lower()):
        return host
    if name.strip().lower() == generic.NAME:
        return generic.HOST
    raise BadInput(f"There is no host {name!r}. Use one of {', '.join(HOSTS)}.")


def sending_host(installed_for: Host, payload: Payload) -> Host:
    """The host that sent a payload. Some run the hooks that were installed for another, above all for Claude Code."""
    if installed_for is generic.HOST:
        return generic.named(payload.get("host"))
    if installed_for.recognises(payload):
        return installed_for
    others = [host for host in HOSTS.values() if host is not claude.HOST]
    known = [host for host in others if host.recognises(payload)]
    if installed_for is claude.HOST:
        known += [host for host in others if host.imitates(payload)]
    elif claude.HOST.recognises(payload):
        known.append(claude.HOST)
    return known[0] if known else installed_for
