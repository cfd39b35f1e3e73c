"""The digests by which a call is known again: as a twin from another registration, or as a tool's other side."""

from collections.abc import Mapping

from msgspec import structs

from hookledger.events import codec
from hookledger.events.calls import Call, ToolCall
from hookledger.handlers.hosts import host_named
from hookledger.handlers.hosts.host import Host

_IDENTITY = ("agent_id", "tool_use_id", "files", "command", "prompt", "written", "replaced", "source", "reason")


def _fingerprint_of(call: Call, host: Host) -> str:
    """Digests what two payloads for one call share, even in two hosts' shapes.

    Where one entry can run twice, a dot and a digest of the remaining fields follow, which tell a twin from a repeat.
    """
    identity = [getattr(call, name, None) for name in _IDENTITY]
    named = isinstance(call, ToolCall) and call.kind != "other"
    shared = codec.digest_of((call.type, identity, named or (call.hook, getattr(call, "input", None))))[:12]
    return f"{shared}.{codec.digest_of(call.extra)[:6]}" if host.runs_twice and not host.may_repeat(call) else shared


def _pairing_of(call: ToolCall) -> str:
    """Digests what the two sides of a tool's use share, for a host that gives the use no id."""
    return codec.digest_of((call.tool, call.files, call.command, call.input))[:8]


def _entry_of(host: Host, installed_for: Host, env: Mapping[str, str]) -> str:
    """Names the entry through which a call came. The host's own, in its usual settings, has no name."""
    if host is not installed_for or not host.wiring.files:
        return installed_for.name
    if any(name.endswith("_PLUGIN_ROOT") for name in env):
        return "plugin"
    return "managed" if "HOOKLEDGER_ENTRY" in env else ""  # The recipe for managed settings sets it.


def with_fingerprint(call: Call, host: Host, call_id: str, installed_for: str, env: Mapping[str, str]) -> Call:
    """Adds to a redacted call the id and the digests by which retries, twins and a tool's two sides are known."""
    if isinstance(call, ToolCall) and not call.tool_use_id:
        call = structs.replace(call, pairing=_pairing_of(call))
    via = _entry_of(host, host_named(installed_for), env)
    return structs.replace(call, call_id=call_id, fingerprint=_fingerprint_of(call, host), via=via)


def with_salted_fingerprint(call: Call, before: Call, salt: str) -> Call:
    """Renews the digests of a call that has lost the contents of a file of secrets, which they would let be guessed.

    The fingerprint must still tell two writes apart, so it is salted with a value that only this process knows.
    """
    if not (isinstance(call, ToolCall) and isinstance(before, ToolCall) and "secret-file" in call.cut):
        return call
    if call.pairing and (call.command != before.command or call.kind == "other"):
        call = structs.replace(call, pairing=_pairing_of(call))
    if all(getattr(call, name) == getattr(before, name) for name in ("command", "written", "replaced", "input")):
        return call
    parts = (codec.digest_of((salt, part))[: len(part)] for part in call.fingerprint.split("."))
    return structs.replace(call, fingerprint=".".join(parts))
