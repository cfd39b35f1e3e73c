"""`input`: a regular expression found in a field of a tool's input."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, ON_TOOLS, Condition, Miss, Outcome, Phrase, Shape, Unknown, some
from hookledger.engine.conditions.command_words import all_of, any_of, pairs, search
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.events.calls import ToolCall

_INPUT_UNREAD = Unknown(("the whole of a tool's input that was cut",))
# The fields that adapters take out of the input, each with the field of the call that holds it.
_LIFTED = {
    "command": "command",
    "file_path": "files",
    "path": "files",
    "content": "written",
    "new_string": "written",
    "old_string": "replaced",
    "prompt": "prompt",
    "subagent_type": "subagent_type",
}


def _whole_input(call: ToolCall) -> dict[str, Any]:
    """Puts back the fields that were taken out of a tool's input, under the same names on every host."""
    held = {name: getattr(call, name) for name in _LIFTED.values()}
    held |= {"files": [touch.path for touch in call.files], "written": list(call.written.values())}
    return {name: held[field] for name, field in _LIFTED.items() if held[field]} | call.input


def _items(values: Iterable[Any]) -> Iterator[Any]:
    """Yields each value or, for a list, its items."""
    for value in values:
        yield from _items(value) if isinstance(value, list) else [value]


def _values_at(fields: dict[str, Any], path: str) -> list[Any]:
    """Finds the values that a path such as `a.b` or `*` leads to."""
    if path in fields:
        return [fields[path]]
    values: list[Any] = [fields]
    for step in path.split("."):
        mappings = [item for item in _items(values) if isinstance(item, dict)]
        values = [value for mapping in mappings for name, value in mapping.items() if step in ("*", name)]
    return values


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _is_intact(fields: dict[str, Any], path: str) -> bool:
    """Tells whether a path leads to one plain value that lost nothing, although the input was cut."""
    value: Any = fields
    for step in path.split("."):
        if not isinstance(value, dict) or step not in value:
            return False
        value = value[step]
    return not isinstance(value, dict | list) and "\n[cut: " not in str(value)


def _may_be_lost(call: ToolCall, fields: dict[str, Any], path: str) -> bool:
    """Tells whether a limit, or the rule about files of secrets, may have taken away some of a field."""
    holders = set(_LIFTED.values()) if path == "*" else {_LIFTED.get(path)}
    if holders.intersection(call.cut):
        return True
    if "secret-file" in call.cut and call.kind == "write" and holders & {"written", "replaced"}:
        return True
    is_cut = "input" in call.cut or ("secret-file" in call.cut and call.kind == "other")
    return is_cut and not _is_intact(fields, path)


class InputHas(Condition):
    """Holds for each action of a tool whose input matches in all the fields of one of the alternatives."""

    def __init__(self, alternatives: Sequence[dict[str, tuple[str, ...]]], owner: str) -> None:
        self._alternatives, self._owner = alternatives, owner

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not isinstance(call := context.call, ToolCall) or call.fault:
            return _INPUT_UNREAD if context.tool_kind else MISS
        fields = _whole_input(call)
        outcome = any_of(
            all_of(self._test_field(call, fields, path, patterns, context) for path, patterns in wanted.items())
            for wanted in self._alternatives
        )
        if outcome is MISS and context.explains:
            return Miss(f"its input has no {some(pairs(self._alternatives), ' or ')}")
        return outcome

    def _test_field(
        self, call: ToolCall, fields: dict[str, Any], path: str, patterns: Sequence[str], context: MatchContext
    ) -> Outcome:
        outcome = search(patterns, map(_as_text, _items(_values_at(fields, path))), self._owner, context)
        return _INPUT_UNREAD if outcome is MISS and _may_be_lost(call, fields, path) else outcome

    def shapes(self) -> frozenset[Shape]:
        return ON_TOOLS

    def describe(self) -> Phrase:
        return Phrase("with the input", pairs(self._alternatives))


def read_input(key: Key) -> Condition:
    """A field of the tool's input with a regular expression for its value. `a.b` is nested, and `*` is any field."""
    if any(isinstance(value, dict) for item in key.items() if isinstance(item, dict) for value in item.values()):
        key.fail("names a nested field with dots, as in {to.list: '^all$'}")
    return InputHas(list(key.named_patterns()), key.rule.owner)
