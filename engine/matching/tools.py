"""Matches a tool call: the advice and guards that it brings up, the edits that it counts, and its labels."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from hookledger.engine.conditions.base import Hit
from hookledger.engine.context import MatchContext
from hookledger.engine.index import Found
from hookledger.engine.matching.candidates import Candidate, candidate_for, ranked, unchecked
from hookledger.events import limits
from hookledger.events.decisions import CommandLabelled
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Cue, Label, Rule

_URL_PATH = lazy_pattern(r"(?:https?://[^\s/\"']+|localhost(?::\d+)?)(/[^\s?#\"']*)")

_CandidateWithSubjects = tuple[Candidate, Sequence[str]]  # With the files or commands on which it matched.


def _can_exempt(other: Rule, rule: Rule) -> bool:
    """Tells whether `other` lifts `rule` where both match."""
    if other.system != rule.system:
        return False
    if rule.format == "catalog" and other.source == rule.source and other.priority > rule.priority:
        return True  # In a catalog the first entry that matches wins, whatever it decides.
    return other.action == "allow" and other.owner == rule.owner and other.priority >= rule.priority


def _apply_exemptions(matched: list[_CandidateWithSubjects]) -> None:
    """Bars each candidate whose files or commands are all exempted."""
    lifters = [
        (one.rule, subjects)
        for one, subjects in matched
        if one.rule.action == "allow" or one.rule.format == "catalog"
        if not one.barred
    ]
    for candidate, subjects in matched if lifters else ():
        if candidate.barred or candidate.rule.action == "allow":
            continue
        exempt = [theirs for other, theirs in lifters if _can_exempt(other, candidate.rule)]
        if exempt and not set(subjects).difference(*exempt):
            candidate.barred = "exempted"


def candidates_from(found: Iterable[Found], context: MatchContext) -> list[Candidate]:
    """Turns tested clauses into ranked candidates: one for a rule's own triggers, and one for each of its cues.

    A guard that could not be judged comes last, unless another of its clauses has settled the matter.
    """
    matched: list[_CandidateWithSubjects] = []
    unjudged: dict[str, Candidate] = {}
    for clause, _, outcome in found:
        rule, cue = clause.rule, clause.origin if isinstance(clause.origin, Cue) else None
        if isinstance(outcome, Hit):
            trigger = structs.replace(outcome.trigger, kind="cue") if cue else outcome.trigger
            matched.append((candidate_for(rule, trigger, context, cue), outcome.subjects))
        elif rule.is_guard and (rule.name not in unjudged or outcome.pattern):
            unjudged[rule.name] = candidate_for(rule, unchecked(outcome), context)
    if not matched:
        return list(unjudged.values())
    _apply_exemptions(matched)
    best: dict[tuple[str, Cue | None], Candidate] = {}
    for candidate, _ in matched:
        known = best.get((candidate.rule.name, candidate.cue))
        if known is None or (known.barred and not candidate.barred):
            best[candidate.rule.name, candidate.cue] = candidate
        if not candidate.barred:
            unjudged.pop(candidate.rule.name, None)
    return [*ranked(best.values()), *unjudged.values()]


def tool_candidates(context: MatchContext) -> list[Candidate]:
    """Finds the rules, of any action, whose triggers match a tool call."""
    return candidates_from(context.index.clauses_for("tool").test(context), context)


def finished_candidates(context: MatchContext) -> list[Candidate]:
    """Finds the rules that hold once a tool has run. It is too late for a guard to stop it, so the agent is told."""
    found = candidates_from(context.index.clauses_for("finished").test(context), context)
    for candidate in (candidate for candidate in found if candidate.rule.is_guard):
        if candidate.trigger.detail:
            candidate.lead = f"This call broke the rule below: {candidate.trigger.detail}. Mend that."
        else:
            candidate.lead = f"This call may have broken the rule below: {candidate.trigger.target}."
    return [candidate for candidate in found if candidate.rule.action != "allow"]


def counter_candidates(context: MatchContext) -> list[Candidate]:
    """Finds the rules whose counters count this call's edits, each with how many."""
    counted: dict[str, Candidate] = {}
    for clause, _, outcome in context.index.clauses_for("count").test(context):
        if isinstance(outcome, Hit):
            if clause.rule.name not in counted:
                trigger = structs.replace(outcome.trigger, kind="counter")
                counted[clause.rule.name] = candidate_for(clause.rule, trigger, context)
            counted[clause.rule.name].edits += 1
    return ranked(counted.values())


def command_labels(context: MatchContext) -> list[CommandLabelled]:
    """Labels a finished call or a moment, with the first label of each rule that matches it."""
    labels: dict[str, CommandLabelled] = {}
    for clause, _, outcome in context.index.clauses_for("label").test(context):
        name = clause.rule.name
        if isinstance(outcome, Hit) and isinstance(clause.origin, Label) and name not in labels:
            candidate = candidate_for(clause.rule, outcome.trigger, context)
            if not candidate.barred:
                url = _URL_PATH.search(outcome.trigger.target[: limits.PATH])
                route = url[1] if url else ""
                labels[name] = CommandLabelled(
                    skill=name, label=clause.origin.name, trigger=candidate.trigger, route=route
                )
    return list(labels.values())
