"""Events as stored bytes: JSON, with large fields moved to blobs that are named by their SHA-256."""

from collections.abc import Callable, Container
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar, Union

import msgspec
from msgspec import structs

from hookledger.events import base, calls, decisions, devices, facts, limits, rule_parts
from hookledger.events.base import Event, UnknownEvent
from hookledger.events.rules import RuleSet

E = TypeVar("E", bound=Event)
BlobReader = Callable[[str], bytes]

EVENT_TYPES: dict[str, type[Event]] = {
    tag: kind
    for module in (base, calls, facts, decisions, devices)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Event) and "." in (tag := str(kind.__struct_config__.tag))
}

# A large rule set is cited as "rules", "rules.1", "rules.2" and so on. Release 0.1 reads only the first.
_RULE_PART = "rules."

encode = msgspec.json.Encoder().encode


@cache
def event_decoder() -> msgspec.json.Decoder[Event]:
    """Builds the decoder for all types of event. That is slow, and a session's first call has nothing to decode."""
    return msgspec.json.Decoder(Union[tuple(EVENT_TYPES.values())])  # noqa: UP007


class _Foreign(msgspec.Struct):
    type: str
    blobs: dict[str, str] = {}


def decode(body: bytes) -> Event:
    """The stored event, with its bulky fields still in their blobs."""
    try:
        return event_decoder().decode(body)
    except msgspec.ValidationError:
        foreign = msgspec.json.decode(body, type=_Foreign)
        return UnknownEvent(stored_type=foreign.type, blobs=foreign.blobs)


def digest_of(value: object) -> str:
    """A short name for a value, to tell whether it has changed."""
    return sha256(encode(value)).hexdigest()[:16]


@cache
def _fields(kind: type[Event]) -> dict[str, structs.FieldInfo]:
    return {field.name: field for field in structs.fields(kind)}


def pack(event: E) -> tuple[E, dict[str, bytes]]:
    """The event as it is stored, and the blobs that it cites."""
    blobs: dict[str, bytes] = {}
    cited: dict[str, str] = {}
    emptied: dict[str, Any] = {}
    for name in event.BULKY:
        if (value := getattr(event, name)) and len(data := encode(value)) > limits.INLINE_BYTES:
            contents = {name: data}
            if isinstance(value, RuleSet) and len(data) > limits.WHOLE_RULE_SET_BYTES:
                first, *others = map(encode, rule_parts.split(value))
                contents = {name: first} | {f"{_RULE_PART}{number}": part for number, part in enumerate(others, 1)}
            for blob_name, content in contents.items():
                cited[blob_name] = sha256(content).hexdigest()
                blobs[cited[blob_name]] = content
            field = _fields(type(event))[name]
            emptied[name] = field.default_factory() if callable(field.default_factory) else field.default
    return (structs.replace(event, blobs=event.blobs | cited, **emptied) if cited else event), blobs


def unpack(event: E, read_blob: BlobReader, only: Container[str] | None = None) -> E:
    """The event with its bulky fields, or `only` some of them, back in place."""
    if not event.blobs:
        return event
    fields = _fields(type(event))
    restored = {
        name: msgspec.json.decode(read_blob(key), type=fields[name].type)
        for name, key in event.blobs.items()
        if name in fields and (only is None or name in only)
    }
    left = {name: key for name, key in event.blobs.items() if name not in restored}
    if "rules" in restored and (keys := _take_rule_parts(left)):
        others = [msgspec.json.decode(read_blob(key), type=RuleSet) for key in keys]
        restored["rules"] = rule_parts.join(restored["rules"], others)
    return structs.replace(event, blobs=left, **restored)


def unpack_json(body: bytes, read_blob: BlobReader) -> dict[str, Any]:
    """The stored event as plain JSON, with its blobs in place. It has every field, known to this release or not."""
    fields: dict[str, Any] = msgspec.json.decode(body)
    cited = fields.pop("blobs", {})
    if "rules" in cited and (keys := _take_rule_parts(cited)):
        first, *others = (msgspec.json.decode(read_blob(key), type=dict) for key in (cited.pop("rules"), *keys))
        fields["rules"] = rule_parts.join_json(first, others)
    for name, key in cited.items():
        fields[name] = msgspec.json.decode(read_blob(key))
    return fields


def _take_rule_parts(cited: dict[str, str]) -> list[str]:
    """Removes a rule set's further parts from the blobs that an event cites, and returns their hashes, each once."""
    names = [name for name in cited if name.startswith(_RULE_PART)]
    return list(dict.fromkeys(cited.pop(name) for name in names))
