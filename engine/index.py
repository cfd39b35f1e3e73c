"""A rule set compiled for matching. Each part is built when a call first needs it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from hookledger.engine.evidence import questions
from hookledger.engine.globs import glob_regex, has_classes
from hookledger.engine.patterns import PatternSet
from hookledger.engine.time_budget import TimeBudget
from hookledger.events.rules import Cue, Rule, RuleSet

if TYPE_CHECKING:
    from hookledger.engine.retrieval.prompts import PromptIndex

# Rises when the same rules and facts can give another decision. Replay labels differences across versions.
ENGINE_VERSION = 1

T = TypeVar("T")


class Table(Generic[T]):
    """Patterns, each with the rule that it belongs to and something to tell it by."""

    def __init__(self, entries: Iterable[tuple[Rule, str | None, T]]) -> None:
        self._entries: dict[str, dict[str, list[tuple[int, Rule, T]]]] = {}
        for order, (rule, pattern, tag) in enumerate(entries):
            if pattern:
                self._entries.setdefault(rule.owner, {}).setdefault(pattern, []).append((order, rule, tag))
        # The user's and the project's are kept apart, so that one cannot break or slow the other.
        self._sets = {owner: PatternSet(owner, patterns) for owner, patterns in self._entries.items()}

    def search(self, texts: tuple[str, ...], time_budget: TimeBudget) -> Iterator[tuple[Rule, T, list[int]]]:
        """In the order of the entries: the rule, the tag, and which of the texts matched."""
        if not self._sets:
            return iter(())
        found = [
            (*entry, where)
            for owner, patterns in self._sets.items()
            for pattern, where in patterns.search(texts, time_budget).items()
            for entry in self._entries[owner][pattern]
        ]
        return (hit[1:] for hit in sorted(found, key=lambda hit: hit[0]))


def is_guard(rule: Rule) -> bool:
    return rule.action in ("deny", "ask")


def _import_regex(name: str) -> str:
    return "^" + ".*".join(map(re.escape, name.split("*"))) + "(?:/.*)?$"


def across_lines(pattern: str) -> str:
    """A script is searched with a line break after each `&&`, `||` and `;`, where a pattern may have a space."""
    return re.sub(r"(&&|\\\|\\\||;) (?![^\[]*\])", r"\1\\s", pattern)


class RuleIndex:
    def __init__(self, rule_set: RuleSet) -> None:
        self.rule_set = rule_set
        self.rules = {rule.name: rule for rule in rule_set.rules}
        self.guards = self._having(is_guard)
        self.fences = self._having(lambda rule: rule.outside is not None)
        self.counters = self._having(lambda rule: rule.counter)
        self.with_moments = self._having(lambda rule: rule.moments)
        self.for_devices = self._having(lambda rule: any(moment.startswith("device-") for moment in rule.moments))
        self.with_routes = self._having(lambda rule: rule.routes)
        self.any_tool = [(rule, cue) for rule in rule_set.rules for cue in rule.cues if cue.any_tool]
        self.scopes = sorted({rule.scope for rule in rule_set.rules} - {""})

    def _having(self, wanted: Callable[[Rule], object]) -> list[Rule]:
        return [rule for rule in self.rule_set.rules if wanted(rule)]

    @cached_property
    def questions(self) -> tuple[str, ...]:
        return questions(self.rule_set)

    @cached_property
    def globs(self) -> Table[str]:
        return Table((r, glob_regex(glob, has_classes(r)), glob) for r in self.rules.values() for glob in r.paths)

    @cached_property
    def path_regexes(self) -> Table[str]:
        return Table((rule, pattern, pattern) for rule in self.rules.values() for pattern in rule.path_regexes)

    @cached_property
    def commands(self) -> Table[tuple[str, Cue | None]]:
        entries: list[tuple[Rule, str, tuple[str, Cue | None]]] = []
        for rule in self.rules.values():
            entries += [(rule, across_lines(pattern), (pattern, None)) for pattern in rule.commands]
            entries += [(rule, pattern, (pattern, cue)) for cue in rule.cues for pattern in cue.commands]
        return Table(entries)

    @cached_property
    def labels(self) -> Table[tuple[str, str]]:
        return Table(
            (rule, pattern, (pattern, name))
            for rule in self.rules.values()
            for name, patterns in [
                *((label.name, label.commands) for label in rule.labels),
                (rule.name, rule.commands if rule.action == "record" else ()),
            ]
            for pattern in patterns
        )

    @cached_property
    def imports(self) -> Table[str]:
        return Table((rule, _import_regex(name), name) for rule in self.rules.values() for name in rule.imports)

    @cached_property
    def routes(self) -> Table[int]:
        return Table((r, route.pattern, n) for r in self.with_routes for n, route in enumerate(r.routes))

    @cached_property
    def prompts(self) -> "PromptIndex":
        from hookledger.engine.retrieval.prompts import (
            PromptIndex,  # A tool call without the service should not pay for it.
        )

        return PromptIndex(self._having(lambda rule: rule.action == "inform"))
