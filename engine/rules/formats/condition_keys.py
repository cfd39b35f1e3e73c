"""Reads and checks the keys of a rule that hold conditions: `when`, and those of an obligation.

A misspelt key must not widen a guard, so any fault in them voids the whole rule.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import structs

from hookledger.engine.conditions.keys import BadCondition, Place
from hookledger.engine.conditions.kinds import KINDS
from hookledger.engine.conditions.when import JOINERS, RESERVED
from hookledger.engine.rules.formats.fields import Complaint, Keys, suggestion
from hookledger.engine.rules.formats.frontmatter import Node, plain_value
from hookledger.engine.rules.lowering import written_clauses
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Rule

_CONDITIONS = ("when", "after", "need", "before", "waive")
OWN_KEYS = (*_CONDITIONS, "anyOrder", "latestRun", "retries")
_RELEASED_TRIGGERS = {
    "paths": "pathPatterns",
    "except_paths": "exceptPaths",
    "tools": "access",
    "commands": "bashPatterns",
    "imports": "importPatterns",
    "moments": "moments",
    "signals": "promptSignals",
    "retrieval": "retrieval",
    "counter": "counter",
    "cues": "cues",
    "routes": "routes",
    "labels": "labels",
}
_PLAIN_COMMAND = lazy_pattern(r"(?:\^|\\b)?([\w ./:-]+?)(?:\\b|\$)?")


def _line_of(place: Place, nodes: dict[str, Node]) -> int:
    """Finds the line of the value that some keys and indexes lead to."""
    node = Node(nodes, 1)
    for step in place:
        children: Any = node.value
        with suppress(LookupError, TypeError):  # A lone value stands for a list, and has no index.
            node = children[step] if not isinstance(children, str) else node
    return node.line


def _rewritten(rule: Rule) -> str:
    """Writes a rule's released triggers and its `when` as one `when`, as far as they have a counterpart."""
    shared = dict(rule.when) if isinstance(rule.when, dict) else {}
    if rule.except_paths:
        shared["not"] = {way: list(rule.except_paths) for way in rule.tools[:1] or ("write",)}
    ways = rule.tools or (("write",) if {"adds", "removes"} & set(shared) else ("read", "write"))
    commands = [found[1] if (found := _PLAIN_COMMAND.fullmatch(one)) else "PROGRAM WORDS" for one in rule.commands]
    triggers: dict[str, Sequence[str]] = {str(way): rule.paths for way in ways}
    triggers |= {"run": commands, "imports": rule.imports, "moment": rule.moments}
    options = [{key: list(values), **shared} for key, values in triggers.items() if values] or [shared]
    return "when: " + json.dumps(options if len(options) > 1 else options[0], ensure_ascii=False)


def _misplaced(rule: Rule) -> Iterator[tuple[str, str]]:
    """Yields each key that cannot stand with the others, with the reason."""
    first = "when" if rule.when is not None else "need"
    released = [key for field, key in _RELEASED_TRIGGERS.items() if getattr(rule, field)]
    if released := [*released, "writesOutside"] if rule.outside is not None else released:
        cure = f"write it as {_rewritten(rule)}" if first == "when" else "say it in after, need or before"
        yield first, f"{first} cannot stand beside {' and '.join(released)}; {cure}"
    if rule.need is None:
        for name in ("after", "before"):
            if getattr(rule, name) is not None:
                yield name, f"{name} belongs to an obligation, which must also say what it will need"
        if rule.any_order or rule.latest_run or (rule.when is None and rule.waive is not None):
            yield first, "anyOrder, latestRun and waive belong to an obligation; add need"
    elif rule.when is not None:
        yield (
            "when",
            "when cannot stand beside need; an obligation opens `after` something, and holds `before` something",
        )
    elif rule.once or rule.action == "allow":
        yield "need", f"an obligation cannot have {'once' if rule.once else 'action: allow'}; remove it"


def _strays(keys: Keys) -> Iterator[Complaint]:
    """Finds top-level keys that were meant for a condition: badly indented, reserved or misspelt."""
    for name, node in keys.untaken():
        shown = name[: limits.SUGGESTED_WORD]
        if name.lower() in RESERVED:
            yield node.line, f"the key {shown} is reserved for a later release"
        elif name.lower() in map(str.lower, (*KINDS, *JOINERS)):
            yield node.line, f"{shown} is a key of a condition; indent it under the one that it belongs to"
        elif hint := suggestion(name, (*OWN_KEYS, *KINDS)):
            yield node.line, f"unknown key {shown}{hint}"


def read_conditions(keys: Keys, rule: Rule) -> tuple[Rule, list[Complaint]]:
    """Adds to a rule, whose other keys have been read, those that hold conditions. Also returns their faults."""
    nodes = {name: node for name in _CONDITIONS if (node := keys.take_even_empty(name))}
    if not nodes:
        return rule, []
    faults: list[Complaint] = []
    own = Keys(
        Node({name: node for name in OWN_KEYS[len(_CONDITIONS) :] if (node := keys.take(name))}),
        lambda *fault: faults.append(fault),
    )
    retries = own.number("retries", rule.retries)
    if retries != int(retries) or not 0 <= retries <= limits.RETRIES:
        faults.append((keys.line, f"retries must be a whole number from 0 to {limits.RETRIES}"))
    written = {name: plain_value(node) for name, node in nodes.items()}
    rule = structs.replace(
        rule, any_order=own.flag("anyOrder"), latest_run=own.flag("latestRun"), retries=int(retries), **written
    )
    faults += [(_line_of((name,), nodes), message) for name, message in _misplaced(rule)]
    faults += _strays(keys)
    try:
        list(written_clauses(rule))
    except BadCondition as error:
        faults.append((_line_of(error.place, nodes), error.message))
    return rule, faults
