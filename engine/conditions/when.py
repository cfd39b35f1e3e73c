"""Reads a written condition, such as the value of `when`, into a tree of conditions.

In a mapping all keys must hold, and in a list any one item must. `not`, `any` and `all` nest.
"""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import Condition, Hit, Needle, Outcome, Phrase, Shape, plain
from hookledger.engine.conditions.keys import BadCondition, Key, Place, Role, plain_key
from hookledger.engine.conditions.kinds import KINDS
from hookledger.engine.conditions.logic import All, AnyOf, Not
from hookledger.engine.context import MatchContext
from hookledger.events import limits
from hookledger.events.decisions import Trigger
from hookledger.events.display import cut
from hookledger.events.rules import Rule

JOINERS = ("all", "any", "not")
RESERVED = ("per", "contains", "uncommitted")
_FILE_KEYS = frozenset(
    ["read", "write", "create", "overwrite", "delete", "changes", "adds", "removes", "imports", "secretFile"]
)


_SPELLINGS = {plain_key(name): name for name in (*KINDS, *JOINERS)}  # Keys match in any letter case, and with dashes.


class Written(Condition):
    """A whole written condition. Its hit names the action that it held for."""

    def __init__(self, tree: Condition, value: Any, exempts: bool) -> None:
        self.keys = frozenset(_keys_of(value, ("all", "any")))  # Those that it has outside any `not`.
        self.all_keys = frozenset(_keys_of(value, JOINERS))
        self._tree, self._exempts = tree, exempts
        self.parts = (tree,)
        self._words = plain(tree.describe())

    def test(self, action: Action, context: MatchContext) -> Outcome:
        outcome = self._tree.test(action, context)
        if not isinstance(outcome, Hit):
            return outcome
        file, command, shown = action.file, action.command, action.shown(context.call)
        if action.moments:
            kind, subjects = "moment", [shown]
        elif file and (self.keys & _FILE_KEYS or not command):
            kind, shown, subjects = "path", file.shown, [file.path]
        else:
            kind, subjects = "command", command.views if command else [shown]
        if self._exempts and file and command:  # The rule that it lifts may speak of either.
            subjects = [file.path, *command.views]
        what = cut(f"`{shown}`" if command and kind == "command" else shown, limits.NAME)
        # Of a condition that is too long to quote, only the part that held is named.
        words = self._words if len(self._words) <= limits.NAME else outcome.trigger.pattern or self._words
        return Hit(Trigger(kind, cut(words, limits.NAME), shown, f"{what} {outcome.trigger.detail}".strip()), subjects)

    def needles(self) -> Iterable[Needle]:
        return self._tree.needles()

    def shapes(self) -> frozenset[Shape]:
        return self._tree.shapes()

    def describe(self) -> Phrase:
        return self._tree.describe()


def _keys_of(value: Any, within: tuple[str, ...]) -> Iterator[str]:
    """Yields the keys of a condition, and of those nested under the joiners `within`."""
    if isinstance(value, str):
        yield "moment"
    for item in value if isinstance(value, list) else ():
        yield from _keys_of(item, within)
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield from _keys_of(inner, within) if name.lower() in within else [_SPELLINGS.get(plain_key(name)) or str(name)]


def _has_placeholder(value: Any) -> bool:
    """Tells whether a value has `{{name}}` in it."""
    if isinstance(value, str):
        opening = value.find("{{")
        return opening >= 0 and value[opening + 2 :].partition("}}")[0].strip().isidentifier() and "}}" in value
    return isinstance(value, list | dict) and any(
        map(_has_placeholder, value.values() if isinstance(value, dict) else value)
    )


class _Reader:
    """Reads the condition that stands under one key of a rule."""

    def __init__(self, rule: Rule, role: Role) -> None:
        self._rule, self._role = rule, role

    def condition(self, value: Any, place: Place, around: Mapping[str, Any]) -> Condition:
        """Reads a mapping, a list of alternatives, or the word `stop`."""
        if isinstance(value, str) and value.strip().lower() == "stop":
            value = {"moment": "stop"}
        if isinstance(value, str) and value.startswith(("{", "[")):
            raise BadCondition(place, "this is not YAML; close each bracket, and quote globs and patterns")
        if isinstance(value, str) and value:
            cure = f"write it with a key, such as {{run: {value[: limits.SUGGESTED_WORD]}}}"
            raise BadCondition(place, f"{value[: limits.SUGGESTED_WORD]!r} is no condition; {cure}")
        if not value:
            raise BadCondition(place, f"{place[-1] if isinstance(place[-1], str) else 'an item'} is empty")
        if isinstance(value, dict):
            return self._mapping(value, place, around)
        return AnyOf.of([self.condition(item, (*place, number), around) for number, item in enumerate(value)])

    def _mapping(self, written: dict[str, Any], place: Place, around: Mapping[str, Any]) -> Condition:
        names = {_SPELLINGS.get(plain_key(name), name): name for name in written}
        for name in written:
            _check_name(name, written[name], (*place, name), is_repeat=name not in names.values())
        around = {**around, **{name: written[spelt] for name, spelt in names.items()}}
        parts = []
        for name in (name for name in (*KINDS, *JOINERS) if name in names):
            key = Key(name, written[names[name]], self._rule, self._role, (*place, names[name]), around)
            parts.append(KINDS[name](key) if name in KINDS else self._joined(key))
        if not (condition := All.of(parts)).shapes():
            keys = " and ".join(names)
            raise BadCondition(place, f"no one command or file can meet {keys} together; for either, use a list")
        return condition

    def _joined(self, key: Key) -> Condition:
        if key.name == "not":
            return Not(self.condition(key.value, key.place, key.around))
        if key.name == "any" or not isinstance(key.value, list):
            return self.condition(key.value, key.place, key.around)
        return All.of(
            [self.condition(item, (*key.place, number), key.around) for number, item in enumerate(key.items())]
        )


def _check_name(name: str, value: Any, place: Place, is_repeat: bool) -> None:
    """Rejects a key that is unknown, reserved or given twice, and a value with a placeholder."""
    shown, known = name[: limits.SUGGESTED_WORD], [*KINDS, *JOINERS]
    if name.lower() in RESERVED:
        raise BadCondition(place, f"the key {shown} is reserved for a later release")
    if plain_key(name) not in _SPELLINGS:
        close = difflib.get_close_matches(shown.lower(), known, 1)
        cure = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
        raise BadCondition(place, f"a condition has no key {shown}; {cure}")
    if is_repeat:
        raise BadCondition(place, f"the key {shown} is given twice; put its values in one list")
    if name.lower() not in JOINERS and _has_placeholder(value):
        raise BadCondition(place, "{{…}} is reserved for a later release; in a pattern, write \\{\\{")


def read_condition(value: Any, rule: Rule, role: Role = "when", place: Place = ()) -> Written:
    """Reads what stands under `role` in a rule. Raises BadCondition, which says where the fault is."""
    tree = _Reader(rule, role).condition(value, place or (role,), {})
    return Written(tree, value, exempts=rule.action == "allow")
