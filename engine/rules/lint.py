"""Faults that show only in a whole rule set: names that lead nowhere, and rules that nothing can bring up."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hookledger.engine.evidence import GREENFIELD, TESTS, all_evidence
from hookledger.engine.globs import is_foreign
from hookledger.engine.rules.describe import trigger_phrases
from hookledger.engine.rules.formats.fields import suggestion
from hookledger.engine.rules.lowering import lower
from hookledger.events.rules import Rule, RuleSet


class Fault(NamedTuple):
    """Something wrong with a rule. `word` is what to look for in its file, to find the line."""

    rule: Rule
    message: str
    word: str = ""
    is_error: bool = True


def _targets(rule: Rule) -> Iterator[tuple[str, str]]:
    """Yields each key of a rule that names another rule, with that name."""
    yield from (("chainTo", chain.target) for chain in rule.chains)
    yield from (("coInject", companion.target) for companion in rule.companions)
    yield from (("upgradeToSkill", check.upgrade_to) for check in rule.checks if check.upgrade_to)
    yield from (("routes", name) for route in rule.routes for name in route.add + route.remove)
    yield from (("pairsWith", name) for name in rule.pairs_with)


def unknown_names(written: Iterable[Rule], rule_set: RuleSet, given_facts: Iterable[str]) -> Iterator[Fault]:
    """Finds names of rules and facts that do not exist.

    `written` are the rules as their files have them, and `given_facts` those that config states.
    """
    names, facts = {rule.name for rule in rule_set.rules}, {GREENFIELD, TESTS, *rule_set.facts, *given_facts}
    for rule in written:
        for key, name in dict.fromkeys(_targets(rule)):
            if name not in names:
                yield Fault(rule, f"{key} names {name or 'nothing'}, which is no rule{suggestion(name, names)}", name)
        asked = [fact for evidence in all_evidence(RuleSet((rule,))) for fact in evidence.facts]
        asked += [fact for companion in rule.companions for fact in companion.project_facts]
        at_runtime = [fact for companion in rule.companions for fact in companion.runtime_facts]
        for wanted, known in ((asked, facts), (at_runtime, set(rule_set.runtime_facts))):
            for fact in sorted(set(wanted) - known):
                yield Fault(rule, f"the fact {fact} is unknown, so it never holds{suggestion(fact, known)}", fact)


def idle_rules(rule_set: RuleSet) -> Iterator[Fault]:
    """Finds rules that can never apply. Other tools' manual rules, and rules that another names, need no trigger."""
    named = {name for rule in rule_set.rules for _, name in _targets(rule)}
    for rule in rule_set.rules:
        if is_foreign(rule):
            continue
        if not trigger_phrases(rule) and (rule.action != "inform" or rule.name not in named):
            cure = (
                "pathPatterns or bashPatterns" if rule.action != "inform" else "pathPatterns, promptSignals or moments"
            )
            yield Fault(rule, f"it has no trigger, so it never applies; give it {cure}", is_error=rule.is_guard)
        elif rule.checks and not any(clause.purpose == "check" for clause in lower(rule)):
            yield Fault(rule, "validate needs pathPatterns or importPatterns to say which files it checks", "validate")
