"""Converts a rule of Claude Code's hookify plugin, which lies in `.claude/hookify.NAME.local.md`."""

import re

from hookledger.proposals.drafts import ANY_FILE, NOT_THE_SHELL, Condition, NoCounterpart, fault_in, literal, rule_text
from hookledger.proposals.permissions import whole_tool

Fields = dict[str, str]

_FILE = re.compile(r"(?s)\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n(.*))?")
_LINE = re.compile(r"(\s*)(-\s*)?(\w+)\s*:(.*)")
_EVENTS: dict[str, Condition] = {
    "bash": {"tool": "shell"},
    "file": {"write": ANY_FILE, **NOT_THE_SHELL},
    "prompt": {"moment": "prompt"},
    "stop": {"moment": "stop"},
    "all": {},
}
# What a lone `pattern` is searched in.
_PATTERN_FIELDS = {
    "bash": ["command"],
    "file": ["new_text"],
    "prompt": ["user_prompt"],
    "stop": ["transcript"],
    "all": ["command", "new_text"],
}
_INPUT_FIELDS = {"new_text": "new_string", "old_text": "old_string"}
_OPERATORS = {"contains": "{}", "not_contains": "{}", "equals": "^{}$", "starts_with": "^{}", "ends_with": "{}$"}


def _read(text: str) -> tuple[Fields, list[Fields], str]:
    """Returns a rule's keys, its conditions and its message.

    The plugin reads lines and not YAML: quotes are dropped, and a backslash between them is no escape.
    """
    if not (found := _FILE.fullmatch("\n".join(text.splitlines()))):
        raise NoCounterpart("it has no frontmatter between two `---` lines")
    keys: Fields = {}
    conditions: list[Fields] = []
    for line in filter(None, map(_LINE.fullmatch, found[1].splitlines())):
        indent, dash, key, value = line.groups()
        if dash:
            conditions.append({})
        pairs = re.findall(r"(\w+)\s*:([^,]*)", f"{key}:{value}") if dash and "," in value else [(key, value)]
        target = conditions[-1] if conditions and (indent or dash) else keys
        target.update((name.lower(), written.strip().strip('"').strip("'")) for name, written in pairs)
    return keys, conditions, found[2] or ""


def _condition(written: Fields) -> Condition:
    """Converts one item of `conditions`."""
    field, pattern = written.get("field", "").lower(), written.get("pattern", "")
    operator = written.get("operator", "regex_match").lower()
    if operator != "regex_match" and operator not in _OPERATORS:
        raise NoCounterpart(f"hookify has no operator {operator}")
    if not (field and pattern):
        raise NoCounterpart("a condition lacks its field or its pattern")
    if field in ("transcript", "reason"):
        if (operator, pattern) == ("regex_match", ".*"):
            return {}
        raise NoCounterpart(f"no condition reads the {field}; for an obligation, see the starter tests-before-done")
    regex = _OPERATORS[operator].format(literal(pattern)) if operator in _OPERATORS else f"(?i){pattern}"
    test: Condition = {"says": regex} if field == "user_prompt" else {"input": {_INPUT_FIELDS.get(field, field): regex}}
    if operator != "not_contains":
        return test
    has_field = {} if field == "user_prompt" else {"input": {_INPUT_FIELDS.get(field, field): "^"}}
    return has_field | {"not": test}


def _joined(conditions: list[Condition]) -> Condition:
    """Returns one mapping in which all the conditions must hold. Those whose key is taken go under `all`."""
    joined: Condition = {}
    for condition in conditions:
        if joined.keys().isdisjoint(condition):
            joined |= condition
        else:
            joined.setdefault("all", []).append(condition)
    return joined


def _action(event: str, blocks: bool) -> str:
    if event == "stop":
        return "deny" if blocks else "ask"  # At a stop, `ask` tells only the user, as a warning does.
    return "deny" if blocks and event != "prompt" else "inform"  # The plugin blocks no prompt.


def hookify_rule(text: str, source: str) -> str:
    """Returns the file of the rule that does what a hookify rule does. Raises NoCounterpart."""
    keys, conditions, message = _read(text)
    event = keys.get("event", "all").lower()
    if keys.get("enabled", "").lower() == "false":
        raise NoCounterpart("it is turned off")
    if event not in _EVENTS:
        raise NoCounterpart(f"hookify has no event {event}")
    if not (conditions or keys.get("pattern")):
        raise NoCounterpart("it has no pattern and no conditions, so it never acts")
    if event == "all" and any(one.get("field") == "user_prompt" for one in conditions):
        event = "prompt"
    parts = [_EVENTS[event], *map(_condition, conditions)]
    if not conditions:
        options = [_condition({"field": field, "pattern": keys["pattern"]}) for field in _PATTERN_FIELDS[event]]
        parts.append({"any": options} if len(options) > 1 else options[0])
    if (matcher := keys.get("tool_matcher", "*")) != "*":
        parts.append({"any": [whole_tool(name.strip()) for name in matcher.split("|")]})
    action = _action(event, keys.get("action", "").lower() == "block")
    summary = f"Adopted from {source}."
    rule = rule_text({"summary": summary, "action": action, "when": _joined(parts)}, message.strip() or summary)
    if fault := fault_in(rule):
        raise NoCounterpart(fault)
    return rule
