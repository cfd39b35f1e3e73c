"""Faults that show only in a whole rule set: names that lead nowhere, and rules that nothing can bring up."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import NamedTuple

from hookledger.engine.conditions.logic import leaves
from hookledger.engine.evidence import GREENFIELD, TESTS, all_evidence
from hookledger.engine.globs import is_foreign, unread_syntax
from hookledger.engine.rules.describe import trigger_phrases
from hookledger.engine.rules.formats.fields import suggestion
from hookledger.engine.rules.lowering import lower
from hookledger.events import limits
from hookledger.events.rules import Rule, RuleSet

_USUAL_AGENTS = ("main", "general-purpose", "explore")
_PERMISSION = re.compile(r"(?:Bash|Shell)\((.+)\)")
_BETWEEN_SLASHES = re.compile(r"/(?:\^.*|.*[ \\|$].*)/[gimsu]{0,5}|/[^/]+/[gimsu]{1,5}")
# The openings of well-known tokens, followed by a class or a wildcard for the rest.
_TOKEN_SHAPE = re.compile(
    r"(?:\b|(?<=\\b))(?:gh(?:[pousr]|\[\w+\])_|github_pat_|glpat-|A[KS]IA|AIza|sk-(?:ant-|proj-)?|[sr]k_live_|xox(?:\w|\[[\w-]+\])-|npm_)"
    r"(?:[\[.(]|\\[wS]|$)"
)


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


def unread_globs(rule_set: RuleSet) -> Iterator[Fault]:
    """Finds file globs in a syntax that is not read, which would otherwise never match and never be noticed."""
    for rule in rule_set.rules:
        phrases = (leaf.describe() for clause in lower(rule) for leaf in leaves(clause.trigger))
        globs = [glob for phrase in phrases if phrase.globs for glob in phrase.values]
        for glob in dict.fromkeys([*globs, *rule.except_paths]):
            if reason := unread_syntax(glob, is_foreign(rule)):
                yield Fault(rule, f"the glob `{glob[:80]}` is unlikely to match: {reason}", glob, is_error=False)


def idle_rules(rule_set: RuleSet) -> Iterator[Fault]:
    """Finds rules that can never apply. Other tools' manual rules, and rules that another names, need no trigger."""
    named = {name for rule in rule_set.rules for _, name in _targets(rule)}
    for rule in rule_set.rules:
        if is_foreign(rule):
            continue
        if not trigger_phrases(rule) and (rule.action != "inform" or rule.name not in named):
            cure = "a `when`, such as `when: {run: git push}`"
            yield Fault(rule, f"it has no trigger, so it never applies; give it {cure}", is_error=rule.is_guard)
        elif rule.recall and not any(clause.purpose in ("moment", "prompt") for clause in lower(rule)):
            yield Fault(
                rule, "recall works only at a start or a prompt; give it moments, or a moment in when", "recall"
            )
        elif rule.recall and rule.action != "inform":
            yield Fault(rule, "recall works only for advice; remove it, or the action", "recall")
        elif rule.checks and not any(clause.purpose == "check" for clause in lower(rule)):
            yield Fault(rule, "validate needs pathPatterns or importPatterns to say which files it checks", "validate")


def _patterns_of(rule: Rule) -> Iterator[str]:
    """Yields a rule's patterns for commands and for written text, wherever they stand."""
    yield from rule.commands
    yield from (pattern for cue in rule.cues for pattern in cue.commands)
    pending = [rule.when, rule.before]
    for value in pending:
        if isinstance(value, list):
            pending += value
        for key, inner in value.items() if isinstance(value, dict) else ():
            if key.lower() in ("run", "args", "adds"):
                yield from inner if isinstance(inner, list) else [inner]
            elif key.lower() in ("all", "any"):
                pending.append(inner)


def _never_matches(pattern: str) -> str:
    """Says why a pattern that compiles can match nothing that an agent does. The answer is empty if it can."""
    if permission := _PERMISSION.fullmatch(pattern):
        return f"is a host's permission; write when: {{run: {permission[1].removesuffix(':*').strip(' *')}}}"
    if _BETWEEN_SLASHES.fullmatch(pattern):
        return "has slashes around it, which would have to be in the command; take them off"
    if _TOKEN_SHAPE.search(pattern):
        return "looks for a token, which is redacted before any rule sees it; write when: {secret: true}"
    return ""


def hopeless_guards(rule_set: RuleSet) -> Iterator[Fault]:
    """Finds guards that load, but that can never stop a call, or that stop every call on their files."""
    for rule in (rule for rule in rule_set.rules if rule.is_guard):
        for pattern in _patterns_of(rule):
            if reason := _never_matches(pattern):
                yield Fault(rule, f"the pattern `{pattern[: limits.SUGGESTED_WORD]}` {reason}", pattern[:8])
        for agent in rule.agents:
            if agent.lower() not in _USUAL_AGENTS and (
                close := get_close_matches(agent.lower(), _USUAL_AGENTS, 1, 0.75)
            ):
                yield Fault(rule, f"no agent has the type {agent}; did you mean {close[0]}?", "agents")
        if rule.checks and not rule.once:
            cure = "to stop only a write that adds such a line, write when: {write: GLOB, adds: PATTERN}"
            yield Fault(
                rule, f"validate does not narrow a guard, so this one stops every use of its files; {cure}", "validate"
            )
