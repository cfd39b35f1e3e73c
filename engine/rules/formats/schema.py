"""The JSON Schema of a rule's frontmatter, for editors and agents.

Nothing here lists the keys. The real readers are run on stand-ins that note what they are asked for, so a new key is in
the schema as soon as it is read.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn, get_args

from hookledger.engine.conditions.base import Condition
from hookledger.engine.conditions.keys import BadCondition, Key
from hookledger.engine.conditions.kinds import KINDS
from hookledger.engine.rules.formats.fields import Keys, T
from hookledger.engine.rules.formats.frontmatter import Node
from hookledger.engine.rules.formats.rule_keys import IGNORED, read_rule
from hookledger.events import limits
from hookledger.events.rules import Rule, RuleAction

Schema = dict[str, Any]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]}


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


_TEXT: Schema = {"type": ["string", "number", "boolean"]}  # A YAML scalar is read as it was written.
_BOOLEAN: Schema = {"type": "boolean"}
_NAMED_PATTERNS: Schema = {"type": "object", "additionalProperties": _ref("texts")}
_CONDITION_KEYS: dict[str, Schema] = {
    "when": _ref("condition") | {"description": "The calls or moments to which the rule applies."},
    "after": _ref("condition") | {"description": "What opens the obligation. Default: it is open from the start."},
    "need": _ref("condition") | {"description": "What meets the obligation. Here a list means each of its items."},
    "before": _ref("condition") | {"description": "What is held while the obligation is open. Default: stop."},
    "waive": _ref("condition") | {"description": "A user's prompt that lifts the rule for that turn."},
    "anyOrder": _BOOLEAN | {"description": "A `need` from before the `after` counts too."},
    "latestRun": _BOOLEAN | {"description": "`after` clears nothing: the session's latest run counts."},
    "retries": {"type": "integer", "minimum": 0, "maximum": limits.RETRIES, "description": "Refusals in one turn."},
}


class _NotingKeys(Keys):
    """Stands in for a mapping of a rule, and notes the type of each key that is read from it."""

    def __init__(self, name: str, definitions: Schema) -> None:
        super().__init__(Node({}), lambda line, message: None)
        self.properties: Schema = {}
        self._name, self._definitions = name, definitions

    def _note(self, names: Sequence[str], schema: Schema) -> None:
        self.properties |= dict.fromkeys(names, schema)

    def absorb(self, name: str) -> None:
        self._note([name], {"type": "object"})

    def take(self, *names: str) -> None:
        self._note(names, {})

    def text(self, *names: str) -> str:
        self._note(names, _TEXT)
        return ""

    def number(self, name: str, default: float) -> float:
        self._note([name], {"type": "number"})
        return default

    def flag(self, name: str) -> bool:
        self._note([name], _BOOLEAN)
        return False

    def choices(self, options: Sequence[T], *names: str) -> tuple[T, ...]:
        self._note(names, _one_or_more({"enum": list(options)}))
        return ()

    def items(self, *names: str, commas: bool = False) -> Iterator[tuple[Node, str]]:
        self._note(names, _ref("texts"))
        return iter(())

    def mappings(self, *names: str, like: str = "") -> list[Keys]:
        if names[0] == "groups":  # Evidence holds evidence.
            self._note(names, _one_or_more(_ref(self._name)))
            return []
        name = f"{self._name}.{names[0]}"
        inner = _NotingKeys(name, self._definitions)
        self._definitions[name] = _closed(inner.properties)
        self._note(names, _one_or_more(_ref(name)))
        return [inner]


class _Asked(Exception):
    """Ends a condition's reader as soon as it has shown which type of value it wants."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema


class _NotingKey(Key, frozen=True):
    """Stands in for a key of a condition."""

    def items(self) -> list[Any]:
        return []

    def texts(self) -> NoReturn:
        raise _Asked(_ref("texts"))

    def patterns(self) -> NoReturn:
        raise _Asked(_ref("texts"))

    def choices(self, options: tuple[str, ...]) -> NoReturn:
        raise _Asked(_BOOLEAN if "true" in options else _one_or_more({"enum": list(options)}))

    def mappings(self, fields: Mapping[str, str]) -> NoReturn:
        raise _Asked(_one_or_more(_closed({name: {"type": kind} for name, kind in fields.items()})))

    def named_patterns(self) -> NoReturn:
        raise _Asked(_one_or_more(_NAMED_PATTERNS))


def _value_of(name: str, read: Callable[[Key], Condition]) -> Schema:
    """Finds which values a kind of condition takes."""
    try:
        with suppress(BadCondition):
            read(_NotingKey(name, "", Rule(""), "need", (), {"moment": "stop"}))
            return _one_or_more({"anyOf": [_TEXT, _NAMED_PATTERNS]})  # It goes through the items by itself.
    except _Asked as asked:
        return asked.schema
    return _BOOLEAN  # It looked at the bare value, and wants a yes or a no.


def _condition() -> Schema:
    keys = {
        name: _value_of(name, read) | {"description": (inspect.getdoc(read) or "").partition("\n")[0]}
        for name, read in KINDS.items()
    }
    keys["not"] = _ref("condition") | {"description": "Holds if this does not, for the same command or file."}
    keys["any"] = _ref("condition") | {"description": "Holds if one of these does."}
    keys["all"] = _ref("condition") | {"description": "Holds if each of these does."}
    alternatives = {"type": "array", "items": _ref("condition"), "minItems": 1}
    return {"anyOf": [_closed(keys) | {"minProperties": 1}, alternatives, {"const": "stop"}]}


def frontmatter_schema() -> Schema:
    """Returns the schema. It has each key in its usual spelling, and leaves finer faults to `rules check`."""
    definitions = {"condition": _condition(), "texts": _one_or_more(_TEXT)}
    keys = _NotingKeys("rule", definitions)
    read_rule(keys, Rule(""))
    action = {"enum": list(get_args(RuleAction)), "description": "What the rule does. Default: inform."}
    ignored = {name: {"description": "Accepted, and has no effect."} for name in IGNORED}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The frontmatter of a hookledger rule",
        **_closed(_CONDITION_KEYS | keys.properties | {"action": action} | ignored),
        "dependentRequired": {name: ["need"] for name in ("after", "before", "anyOrder", "latestRun")},
        "not": {"required": ["when", "need"]},
        "$defs": definitions,
    }
