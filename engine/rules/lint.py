"""Faults that show only in a whole rule set: names that lead nowhere, and rules that nothing can bring up."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hookledger.engine.evidence import GREENFIELD, all_evidence
from hookledger.engine.globs import has_classes
from hookledger.engine.index import is_guard
from hookledger.engine.rules.formats.fields import suggestion
from hookledger.events.rules import Rule, RuleSet


class Fault(NamedTuple):
    """`word` is what to look for in the rule's file, to find the line."""

    rule: Rule
    message: str
    word: str = ""
    is_error: bool = True


def _targets(rule: Rule) -> Iterator[tuple[str, str]]:
    yield from (("chainTo", chain.target) for chain in rule.chains)
    yield from (("coInject", companion.target) for companion in rule.companions)
    yield from (("upgradeToSkill", check.upgrade_to) for check in rule.checks if check.upgrade_to)
    yield from (("routes", name) for route in rule.routes for name in route.add + route.remove)
    yield from (("pairsWith", name) for name in rule.pairs_with)


def unknown_names(written: Iterable[Rule], rule_set: RuleSet, given_facts: Iterable[str]) -> Iterator[Fault]:
    """`written` are the rules as their files have them. `given_facts` are those that config states."""
    names, facts = {rule.name for rule in rule_set.rules}, {GREENFIELD, *rule_set.facts, *given_facts}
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


def triggers_of(rule: Rule) -> list[str]:
    """The kinds of call that bring a rule up. Only advice answers prompts, moments and counters."""
    kinds = {
        "paths": rule.paths or rule.path_regexes or rule.outside is not None,
        "commands": rule.commands or rule.labels or any(cue.commands for cue in rule.cues),
        "imports": rule.imports,
        "any tool": any(cue.any_tool for cue in rule.cues),
    }
    if rule.action == "inform":
        kinds["prompts"] = bool(rule.signals or rule.retrieval or rule.description or rule.routes)
        kinds["edits"] = bool(rule.counter and rule.counter.paths)
        kinds["subagent-start"] = rule.likely is not None
        kinds |= dict.fromkeys(rule.moments, True)
    return [kind for kind, given in kinds.items() if given]


def idle_rules(rule_set: RuleSet) -> Iterator[Fault]:
    """Other tools' manual rules are meant to have no trigger, and another rule's target needs none."""
    named = {name for rule in rule_set.rules for _, name in _targets(rule)}
    for rule in rule_set.rules:
        if has_classes(rule):
            continue
        if not triggers_of(rule) and (rule.action != "inform" or rule.name not in named):
            cure = (
                "pathPatterns or bashPatterns" if rule.action != "inform" else "pathPatterns, promptSignals or moments"
            )
            yield Fault(rule, f"it has no trigger, so it never applies; give it {cure}", is_error=is_guard(rule))
        elif rule.checks and not (rule.paths or rule.imports):
            yield Fault(rule, "validate needs pathPatterns or importPatterns to say which files it checks", "validate")
