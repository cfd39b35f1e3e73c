"""`requires`, `unless` and their kin: what the project's files show."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, MISS, Condition, Hit, Miss, Outcome, Phrase, Unknown, some
from hookledger.engine.context import MatchContext
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Evidence, Rule, RuleSet

_NAMED_DEPTH = 2  # Named facts within named facts that are spelled out.


def evidence_words(evidence: Evidence, rules: RuleSet, depth: int = 0) -> str:
    """Says in words what a rule looks for in a project."""
    kinds = {
        "file": evidence.files,
        "dependency": evidence.dependencies,
        "key": evidence.keys,
        "program": evidence.programs,
    }
    items = [f"{kind} {name}" for kind, names in kinds.items() for name in names]
    for name in evidence.facts:
        known = rules.facts.get(name) if depth < _NAMED_DEPTH else None
        items.append(f"fact {name}" + (f" ({evidence_words(known, rules, depth + 1)})" if known else ""))
    items += [f"({evidence_words(group, rules, depth + 1)})" for group in evidence.groups]
    words = some(items, " or ", 6) if evidence.at_least == 1 else f"{evidence.at_least} of {some(items, most=6)}"
    return f"the absence of {words}" if evidence.absent else words


def _signs(evidence: Evidence) -> tuple[str, ...]:
    """Lists the dependencies and files that are enough to meet some evidence."""
    if evidence.absent:
        return ()
    return *evidence.dependencies, *evidence.files, *(sign for group in evidence.groups for sign in _signs(group))


class ProjectShows(Condition):
    """Holds if the project shows the evidence or, without `wanted`, if it does not."""

    def __init__(self, evidence: Evidence, *, wanted: bool = True) -> None:
        self._evidence, self._wanted = evidence, wanted

    def test(self, action: Action, context: MatchContext) -> Outcome:
        holds, missing = context.evidence.judge(self._evidence)
        if missing:
            return Unknown(missing, f"the ledger does not show {some(missing)}")
        if holds == self._wanted:
            return HOLDS
        if not context.explains:
            return MISS
        words = evidence_words(self._evidence, context.index.rule_set)
        if self._wanted:
            return Miss(f"it requires {words}", outcome="no_evidence")
        return Miss(f"the project shows {words}", outcome="suppressed")

    def describe(self) -> Phrase:
        return Phrase("only in projects with" if self._wanted else "not in projects with", _signs(self._evidence))


class LikelyHere(Condition):
    """Holds if the rule's `likely` evidence does."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def test(self, action: Action, context: MatchContext) -> Outcome:
        rule = self._rule
        return Hit(Trigger("likely")) if context.shows(rule.likely, rule.name) else MISS

    def describe(self) -> Phrase:
        return Phrase("a subagent starts in a project where it is likely", topic="subagent-start")
