"""Splits a large rule set into parts that are stored apart, and joins them again.

The rules in force change whenever a session enters a folder with rules of its own, or another project. Most of them
stay the same, and a part that stays the same is stored once. Each part is a rule set itself.
"""

from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import structs

from hookledger.events import limits
from hookledger.events.rules import Rule, RuleSet

_JsonObjects = list[dict[str, Any]]


def split(whole: RuleSet) -> list[RuleSet]:
    """The parts of a rule set: the root's rules with the named facts, the problems, and each further group of rules.

    Joining sorts the rules by name, as they are when loaded. A set in any other order stays in one part.
    """
    if any(left.name >= right.name for left, right in pairwise(whole.rules)):
        return [whole]
    first, *others = _groups(whole.rules)
    parts = [structs.replace(whole, rules=tuple(first), problems=())]
    if whole.problems:
        parts.append(RuleSet(problems=whole.problems))
    return parts + [RuleSet(tuple(group)) for group in others]


def _groups(rules: Sequence[Rule]) -> list[list[Rule]]:
    """The root's rules, the user's apart from them if they are large, and each nested folder's."""
    by_folder: dict[str, list[Rule]] = {}
    for rule in rules:
        by_folder.setdefault(rule.scope, []).append(rule)
    root = by_folder.pop("", [])
    users = [rule for rule in root if rule.owner == "user"]
    projects = [rule for rule in root if rule.owner != "user"]
    apart = users and projects and len(msgspec.json.encode(users)) > limits.WHOLE_RULE_SET_BYTES
    groups = [users, projects] if apart else [root]
    nested = sorted(by_folder.values(), key=len, reverse=True)
    groups += nested[: limits.RULE_SET_FOLDER_PARTS]
    if rest := [rule for group in nested[limits.RULE_SET_FOLDER_PARTS :] for rule in group]:
        groups.append(rest)
    return groups


def join(first: RuleSet, others: Sequence[RuleSet]) -> RuleSet:
    """The rule set that was split into these parts."""
    parts = [first, *others]
    rules = sorted((rule for part in parts for rule in part.rules), key=attrgetter("name"))
    problems = tuple(problem for part in parts for problem in part.problems)
    return structs.replace(first, rules=tuple(rules), problems=problems)


def join_json(first: dict[str, Any], others: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Like `join`, for parts as plain JSON. It keeps the fields that this release does not know."""
    lists: dict[str, _JsonObjects] = {"rules": [], "problems": []}
    for part in (first, *others):
        for name, items in lists.items():
            items += msgspec.convert(part.get(name, []), _JsonObjects)
    lists["rules"].sort(key=lambda rule: str(rule.get("name")))
    rest = {name: value for name, value in first.items() if name not in lists}
    return {name: items for name, items in lists.items() if items} | rest
