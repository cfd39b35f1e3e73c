"""A rule set made ready for matching. Each part is built when a call first needs it.

Testing every clause of a thousand rules would be slow. So the clauses' needles go into RE2 sets, one pass over a text
finds those that occur, and only their clauses are tested.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import Hit, Miss, Unknown
from hookledger.engine.conditions.logic import leaves
from hookledger.engine.conditions.reading import ReadingCrosses
from hookledger.engine.conditions.text_change import OnText
from hookledger.engine.context import MatchContext, Subject
from hookledger.engine.disk_needs import DiskNeeds
from hookledger.engine.evidence import questions
from hookledger.engine.patterns import PatternSet
from hookledger.engine.rules.lowering import Clause, Purpose, lower
from hookledger.events.devices import ReadingLimit
from hookledger.events.rules import Rule, RuleSet

if TYPE_CHECKING:
    from hookledger.engine.retrieval.prompts import PromptIndex

# Rises when the same rules and facts can give another decision. Replay labels differences across versions.
ENGINE_VERSION = 2

Found = tuple[Clause, Action, Hit | Unknown]


def test_clause(clause: Clause, actions: Iterable[Action], context: MatchContext) -> Iterator[Found]:
    """Tests a clause on each action, and yields the outcomes that can make a rule act. It notes missing facts."""
    for action in actions:
        if action.use and action.use.is_guess and clause.rule.action in ("inform", "record"):
            continue
        outcome = clause.condition.test(action, context)
        if isinstance(outcome, Unknown):
            context.missing.update((clause.rule.name, fact) for fact in outcome.facts)
        if not (isinstance(outcome, Miss) or (isinstance(outcome, Unknown) and outcome.quiet)):
            yield clause, action, outcome


class ClauseSet:
    """The clauses that have one purpose, filed by their needles."""

    def __init__(self, clauses: Sequence[Clause]) -> None:
        self.clauses = clauses
        self._without_needles: list[int] = []
        self._by_needle: dict[tuple[Subject, str, bool], dict[str, list[int]]] = {}
        for number, clause in enumerate(clauses):
            needles = list(clause.condition.needles())
            for subject, pattern in needles:
                by_pattern = self._by_needle.setdefault((subject, clause.rule.owner, clause.whole_call), {})
                by_pattern.setdefault(pattern, []).append(number)
            if not needles:
                self._without_needles.append(number)

    def test(self, context: MatchContext, only: Action | None = None) -> Iterator[Found]:
        """Tests the clauses on the call's actions, or on `only` one. Yields all but the misses, in the rules' order."""
        for clause, actions in self.select(context, only) if self.clauses else ():
            yield from test_clause(clause, actions, context)

    def select(self, context: MatchContext, only: Action | None = None) -> list[tuple[Clause, Iterable[Action]]]:
        """Pairs each clause that could hold with the actions for which it could."""
        worth_testing: dict[int, dict[Action, None]] = {}
        # A needle may lie in the part that could not be read, so then no clause can be passed over.
        is_partial = only.is_partial if only else context.unread or any(one.is_partial for one in context.actions)
        for number in range(len(self.clauses)) if is_partial else self._without_needles:
            worth_testing[number] = dict.fromkeys(
                [only] if only else context.actions_for(self.clauses[number].whole_call)
            )
        for (subject, owner, whole_call), by_pattern in self._by_needle.items():
            for action in [only] if only else context.actions_for(whole_call):
                for pattern in context.search(subject, owner, action).possible():
                    for number in by_pattern.get(pattern, ()):
                        worth_testing.setdefault(number, {})[action] = None
        return [(self.clauses[number], worth_testing[number]) for number in sorted(worth_testing)]


class RuleIndex:
    """A rule set with its clauses, their RE2 sets, and the index of prompts."""

    def __init__(self, rule_set: RuleSet) -> None:
        self.rule_set = rule_set
        self.rules = {rule.name: rule for rule in rule_set.rules}
        self.scopes = sorted({rule.scope for rule in rule_set.rules} - {""})
        self._clause_sets: dict[Purpose, ClauseSet] = {}
        self._pattern_sets: dict[tuple[Subject, str], PatternSet] = {}

    @cached_property
    def clauses(self) -> dict[str, tuple[Clause, ...]]:
        """Each rule's clauses, by its name."""
        return {name: lower(rule) for name, rule in self.rules.items()}

    def clauses_for(self, purpose: Purpose) -> ClauseSet:
        """Returns all rules' clauses of one purpose."""
        if purpose not in self._clause_sets:
            chosen = [clause for clauses in self.clauses.values() for clause in clauses if clause.purpose == purpose]
            self._clause_sets[purpose] = ClauseSet(chosen)
        return self._clause_sets[purpose]

    @cached_property
    def obligations(self) -> list[Rule]:
        """The rules that are obligations."""
        return [clause.rule for clause in self.clauses_for("before").clauses]

    @cached_property
    def for_devices(self) -> list[Rule]:
        """The rules that wait for news of a device."""
        return [clause.rule for clause in self.clauses_for("device").clauses]

    @cached_property
    def reading_limits(self) -> dict[ReadingLimit, list[str]]:
        """The limits that a device's monitor must watch, each with the names of its rules."""
        found: dict[ReadingLimit, list[str]] = {}
        for clause in self.clauses_for("device").clauses:
            for leaf in leaves(clause.trigger):
                for limit in leaf.watched if isinstance(leaf, ReadingCrosses) else ():
                    found.setdefault(limit, []).append(clause.rule.name)
        return found

    @cached_property
    def counts_turns(self) -> bool:
        """Whether some rule needs to know when a turn starts."""
        return bool(self.obligations or self.clauses_for("stop").clauses)

    @cached_property
    def _needles(self) -> dict[tuple[Subject, str], list[str]]:
        needles: dict[tuple[Subject, str], list[str]] = {}
        for clauses in self.clauses.values():
            for clause in clauses:
                on_text = (leaf for leaf in leaves(clause.trigger) if isinstance(leaf, OnText))
                for subject, pattern in chain(clause.condition.needles(), *(leaf.needles() for leaf in on_text)):
                    needles.setdefault((subject, clause.rule.owner), []).append(pattern)
        return needles

    def patterns(self, subject: Subject, owner: str) -> PatternSet:
        """Returns an owner's needles for a subject. Owners are kept apart, so one cannot break or slow the other."""
        if (subject, owner) not in self._pattern_sets:
            self._pattern_sets[subject, owner] = PatternSet(self._needles.get((subject, owner), ()))
        return self._pattern_sets[subject, owner]

    @cached_property
    def disk_needs(self) -> DiskNeeds:
        """What these rules could want to know of the files that a call uses."""
        return DiskNeeds(clause for clauses in self.clauses.values() for clause in clauses)

    @cached_property
    def questions(self) -> tuple[str, ...]:
        """What a project's profile must answer for these rules."""
        return questions(self.rule_set)

    @cached_property
    def prompts(self) -> "PromptIndex":
        """The signals and descriptions of the rules that advise."""
        from hookledger.engine.retrieval.prompts import PromptIndex  # A tool call should not pay for the stemmer.

        return PromptIndex([rule for rule in self.rule_set.rules if rule.action == "inform"])
