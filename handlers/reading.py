"""From a payload's bytes to a call event, whatever the bytes are."""

import json
from typing import Any

import msgspec

from hookledger.events import limits
from hookledger.events.calls import Call, HookRejected, ToolRequested
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.handlers.hosts import sending_host
from hookledger.handlers.hosts.fields import Fields, absolute
from hookledger.handlers.hosts.host import Host, Payload

NO_SESSION = "unknown"
_SHORT_FIELD = lazy_pattern(r'"(\w{1,32})"\s{0,8}:\s{0,8}"([^"\\]{1,1024})"')


def decode_json(payload: bytes) -> Any:
    """Decodes JSON as hosts really send it. Raises ValueError or RecursionError if it cannot."""
    try:
        return msgspec.json.decode(payload)
    except ValueError:  # Real payloads hold byte order marks, invalid UTF-8 and lone surrogates. Only json reads those.
        return json.loads(payload.decode("utf-8", "replace").lstrip("\ufeff"), strict=False, parse_constant=str)


def salvage_rejected(installed_for: Host, payload: bytes, rejected: HookRejected) -> tuple[Host, str, Call]:
    """Adds to a rejection whatever can still be read of its payload, and returns it as `read_call` would.

    Short fields near the start usually still tell whose call it was, and whether a guard should have seen it.
    """
    head = payload[: limits.SALVAGED_BYTES].decode("utf-8", "replace")
    salvaged: Payload = dict(reversed(_SHORT_FIELD.findall(head)))
    host = sending_host(installed_for, salvaged)
    session_id, call = host.parse(salvaged)
    requested = call.kind if isinstance(call, ToolRequested) else getattr(call, "requested", None)
    known = {"hook": call.hook, "cwd": call.cwd, "agent_id": call.agent_id, "agent_type": call.agent_type}
    return host, session_id or NO_SESSION, msgspec.structs.replace(rejected, requested=requested, **known)


def read_call(installed_for: Host, payload: bytes, cwd: str) -> tuple[Host, str, Call]:
    """Reads a hook's payload. Returns the host that sent it, its session id and the call, not yet redacted.

    A payload that cannot be read gives a HookRejected. `cwd` stands in if the payload names no whole one.
    """
    size = len(payload)
    if size > limits.PAYLOAD_BYTES:
        detail = f"more than {limits.PAYLOAD_BYTES // limits.MB} MB"
        return salvage_rejected(installed_for, payload, HookRejected(reason="oversized", detail=detail, size=size))
    try:
        decoded = decode_json(payload)
    except (ValueError, RecursionError) as error:
        detail = "nested too deeply" if isinstance(error, RecursionError) else str(error)
        if not payload.strip(b" \t\r\n\xef\xbb\xbf"):
            return installed_for, NO_SESSION, HookRejected(reason="empty", size=size)
        return salvage_rejected(installed_for, payload, HookRejected(reason="unreadable", detail=detail, size=size))
    if not isinstance(decoded, dict):
        return installed_for, NO_SESSION, HookRejected(reason="unreadable", detail="not a JSON object", size=size)
    host = sending_host(installed_for, decoded)
    session_id, call = host.parse(decoded)
    if not call.cwd and cwd:
        relative = Fields(decoded).text("cwd")
        session_id, call = host.parse(decoded | {"cwd": absolute(relative, cwd) if relative else cwd})
    return host, session_id or NO_SESSION, call
