"""A candidate is a rule that matched, with its rank and with the gate that bars it, if one does."""

from collections.abc import Iterable

from msgspec import Struct, structs

from hookledger.engine.actions import WHOLE_CALL
from hookledger.engine.conditions.base import Hit, Miss, Unknown
from hookledger.engine.context import MatchContext
from hookledger.engine.globs import glob_matches
from hookledger.engine.rules.formats.foreign import loaded_at_start
from hookledger.engine.rules.lowering import gates
from hookledger.events import limits
from hookledger.events.decisions import Reason, Trigger
from hookledger.events.rules import Companion, Cue, Evidence, Rule

LIKELY = "likely for this project"
_LIKELY_BOOST = 5.0


class Candidate(Struct):
    """A rule that applies to a call. If `barred`, that is why it cannot be used, whatever the session's state."""

    rule: Rule
    trigger: Trigger
    priority: float
    boosts: list[tuple[str, float]] = []
    barred: Reason | None = None
    cue: Cue | None = None
    lead: str = ""  # Text that goes before the rule's own.
    asks: bool = False  # An obligation that denies has used up its retries, so it asks.
    edits: int = 0  # For a counter: how many of this call's files it counts.


def unchecked(unknown: Unknown) -> Trigger:
    """Returns the trigger of a guard that could not be judged, and therefore asks."""
    return Trigger("unchecked", unknown.pattern, unknown.reason)


def closed_gate(rule: Rule, trigger: Trigger, context: MatchContext) -> tuple[Reason, Miss | Unknown] | None:
    """Finds what bars a rule that matched: the first gate that misses or, failing that, one that is unknown."""
    if rule.name in context.settings.mute:
        return "muted", Miss("muted by the setting `mute`")
    if context.host in rule.loaded_by or loaded_at_start(rule, context.host, context.call.cwd, context.facts.project):
        return "loaded_by_host", Miss("the host loads this file itself")
    doubtful = None
    for gate in gates(rule, trigger.kind):
        outcome = gate.condition.test(WHOLE_CALL, context)
        if isinstance(outcome, Miss):
            return gate.reason, outcome
        if not isinstance(outcome, Hit):
            context.missing.update((rule.name, fact) for fact in outcome.facts)
            doubtful = doubtful or (gate.reason, outcome)
    return doubtful


def _boosts(rule: Rule, context: MatchContext) -> list[tuple[str, float]]:
    boosts = [(LIKELY, _LIKELY_BOOST)] if context.is_likely(rule) else []
    for boost in rule.boosts:
        touched = not boost.paths or any(glob_matches(boost.paths, file.in_package) for file in context.files)
        if touched and context.shows(boost.when):
            boosts.append((", ".join(boost.paths) or "project evidence", boost.by))
    return boosts


def candidate_for(rule: Rule, trigger: Trigger, context: MatchContext, cue: Cue | None = None) -> Candidate:
    """Ranks a rule that a trigger brought up, and takes it through its gates."""
    if len(trigger.target) > limits.NAME:
        trigger = structs.replace(trigger, target=trigger.target[: limits.NAME] + "…")
    barred, outcome = closed_gate(rule, trigger, context) or (None, None)
    if isinstance(outcome, Unknown) and rule.is_guard:
        barred, trigger = None, trigger if trigger.kind == "unchecked" else unchecked(outcome)
    boosts = _boosts(rule, context)
    lead = f"Matched: {trigger.detail}" if trigger.detail and trigger.kind != "moment" else ""
    base = rule.priority if cue is None or cue.priority is None else cue.priority
    return Candidate(rule, trigger, base + sum(by for _, by in boosts), boosts, barred, cue, lead)


def offer(name: str, trigger: Trigger, context: MatchContext) -> list[Candidate]:
    """Returns the candidate for a rule that another rule names. The list is empty if there is no such advice."""
    rule = context.index.rules.get(name)
    return [candidate_for(rule, trigger, context)] if rule and rule.action == "inform" else []


def is_wanted(companion: Companion, context: MatchContext) -> bool:
    """Tells whether the project and the written files have all the facts that a companion asks for."""
    kinds = context.index.rule_set.runtime_facts
    written = [file.in_package for file in context.files if file.access == "write"]

    def was_written(kind: str) -> bool:
        paths, exceptions = (kinds[kind].paths, kinds[kind].except_paths) if kind in kinds else ((), ())
        return any(glob_matches(paths, path) and not glob_matches(exceptions, path) for path in written)

    in_project = all(context.shows(Evidence(facts=(name,))) for name in companion.project_facts)
    return in_project and all(map(was_written, companion.runtime_facts))


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sorts candidates by priority, highest first. Names break ties."""
    return sorted(candidates, key=lambda candidate: (-candidate.priority, candidate.rule.name))
