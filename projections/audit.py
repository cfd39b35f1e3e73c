"""The audit log: each event as one flat JSON object, and each injection as the line that vercel-plugin writes."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, get_args, get_origin

from msgspec import Struct, json, structs

from hookledger.events.base import Event, Value
from hookledger.events.calls import Call, PromptSubmitted, ToolCall
from hookledger.events.codec import EVENT_TYPES
from hookledger.events.decisions import SkillClaimed, SkillWithheld

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TARGET_LENGTH = 200


def _as_datetime(time: int) -> datetime:
    """Converts a ledger time, in microseconds since 1970, to a datetime in UTC."""
    return _EPOCH + timedelta(microseconds=time)


def rfc3339(time: int) -> str:
    """Formats a ledger time, as in 2025-01-31T09:30:00.000000Z."""
    return _as_datetime(time).isoformat(timespec="microseconds").replace("+00:00", "Z")


class EventLocation(Struct, frozen=True):
    """Where an event is. `index` counts within its stream."""

    ledger_id: str
    position: int
    index: int
    host: str
    session_id: str
    project: str


@cache
def _defaults_and_nested_types(kind: type[Struct]) -> tuple[dict[str, Any], dict[str, type[Value]]]:
    """A type's defaults, and its fields that hold small structs. A bulky one, such as a rule set, stays as stored."""
    defaults, nested = {}, {}
    for field in structs.fields(kind):
        if field.name != "blobs" and not field.required:
            default = field.default_factory() if callable(field.default_factory) else field.default
            defaults[field.name] = json.decode(json.encode(default))
        part = get_args(field.type)[0] if get_origin(field.type) is tuple else field.type
        if isinstance(part, type) and issubclass(part, Value) and field.name not in getattr(kind, "BULKY", ()):
            nested[field.name] = part
    return defaults, nested


def _with_defaults(value: Any, kind: type[Struct]) -> Any:
    """Adds to a stored value of type `kind`, and to the structs within it, the defaults that were not stored."""
    if isinstance(value, list):
        return [_with_defaults(item, kind) for item in value]
    if not isinstance(value, dict):
        return value
    defaults, nested = _defaults_and_nested_types(kind)
    fields = value | defaults | value  # The stored fields come first, and keep their values.
    return fields | {name: _with_defaults(fields[name], part) for name, part in nested.items() if name in fields}


def audit_line(fields: dict[str, Any], location: EventLocation, time: int) -> dict[str, Any]:
    """Builds the audit log's object for one event.

    `fields` are the event's as stored. Defaults are not stored, and a reader should not have to know them.
    """
    kind = EVENT_TYPES.get(fields["type"])
    line = {
        "ledger_id": location.ledger_id,
        "position": location.position,
        "type": fields["type"],
        "time": rfc3339(time),
    }
    line |= {"host": location.host, "session_id": location.session_id, "index": location.index}
    return line | {"project": location.project} | (_with_defaults(fields, kind) if kind else fields) | line


def audit_schema() -> dict[str, Any]:
    """The JSON Schema of an audit line. It allows fields and types that a later release adds."""
    (location, *references), types = json.schema_components(
        [EventLocation, *EVENT_TYPES.values()], schema_hook=lambda _: {"description": "Any JSON value."}
    )
    envelope = types.pop(location["$ref"].rpartition("/")[2])
    for kind in EVENT_TYPES.values():
        described = types[kind.__name__]
        del described["properties"]["blobs"]
        described["required"] = list(described["properties"])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "hookledger event",
        "type": "object",
        "properties": envelope["properties"]
        | {"type": {"type": "string"}, "time": {"type": "string", "format": "date-time"}},
        "required": [*envelope["required"], "type", "time"],
        "allOf": [
            {"if": {"properties": {"type": {"const": tag}}}, "then": reference}
            for tag, reference in zip(EVENT_TYPES, references, strict=True)
        ],
        "$defs": types,
    }


def _trigger_fields(call: Call) -> dict[str, Any]:
    """The fields of an injection line that say which call brought the skills in."""
    if isinstance(call, ToolCall):
        target = call.command or next((touch.path for touch in call.files), "")
        if len(target) > _TARGET_LENGTH:
            target = target[:_TARGET_LENGTH] + "…[truncated]"
        return {"event": "skill-injection", "toolName": call.tool, "toolTarget": target}
    event = "prompt-skill-injection" if isinstance(call, PromptSubmitted) else "skill-injection"
    return {"event": event, "hookEvent": call.hook}


def injection_line(call: Call, decisions: Sequence[Event], time: int) -> dict[str, Any] | None:
    """Builds the line that vercel-plugin logs for a call's skills. Returns None if the call delivered nothing."""
    claims = [decision for decision in decisions if isinstance(decision, SkillClaimed)]
    withheld = [decision for decision in decisions if isinstance(decision, SkillWithheld)]
    if not claims:
        return None
    return {
        "timestamp": rfc3339(time),
        **_trigger_fields(call),
        "matchedSkills": list(dict.fromkeys([*(claim.skill for claim in claims), *(one.skill for one in withheld)])),
        "injectedSkills": [claim.skill for claim in claims],
        "summaryOnly": [claim.skill for claim in claims if claim.delivery != "full"],
        "droppedByCap": [one.skill for one in withheld if one.reason == "over_cap"],
        "droppedByBudget": [one.skill for one in withheld if one.reason == "over_budget"],
    }
