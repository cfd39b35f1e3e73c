"""Matches a prompt: the rules that it is about, as routes, vetoes and pairs change them, and the notes that answer."""

from msgspec import structs

from hookledger.engine.actions import WHOLE_CALL
from hookledger.engine.conditions.base import Hit
from hookledger.engine.context import MatchContext
from hookledger.engine.index import test_clause
from hookledger.engine.matching.candidates import LIKELY, Candidate, candidate_for, offer
from hookledger.engine.retrieval.prompt_text import normalise
from hookledger.events.calls import PromptSubmitted
from hookledger.events.decisions import Trigger
from hookledger.events.facts import NotesRetrieved
from hookledger.events.rules import Route, Rule

_LIKELY_SCORE = 3


def topic_candidates(context: MatchContext) -> list[Candidate]:
    """Finds the rules whose signals reach their minimum, by score, and then those that retrieval is sure of."""
    exact: list[Candidate] = []
    loose: list[Candidate] = []
    # The index of prompts has done what needles do for other clauses. Of a cut prompt, though, it saw only a part.
    unseen = context.index.rules if "prompt" in context.call.cut else ()
    for name in dict.fromkeys([*context.prompt_hits, *unseen]):
        clauses = (clause for clause in context.index.clauses[name] if clause.purpose == "prompt")
        for clause, _, outcome in (found for one in clauses for found in test_clause(one, [WHOLE_CALL], context)):
            if isinstance(outcome, Hit):
                candidate = _scored(clause.rule, outcome.trigger, context)
                (exact if context.prompt_hits[name].exact else loose).append(candidate)
    return sorted(exact, key=lambda candidate: -candidate.priority) + loose


def _scored(rule: Rule, trigger: Trigger, context: MatchContext) -> Candidate:
    """Makes a candidate that is ranked by its score for the prompt, and not by its priority."""
    if not isinstance(context.call, PromptSubmitted):
        trigger = structs.replace(trigger, kind="launch")
    candidate = candidate_for(rule, trigger, context)
    candidate.boosts = [(LIKELY, _LIKELY_SCORE)] if context.is_likely(rule) else []
    candidate.priority = context.prompt_hits[rule.name].score + sum(by for _, by in candidate.boosts)
    return candidate


def _take_route(candidates: list[Candidate], context: MatchContext) -> None:
    """Adds and removes the rules that the first matching route names."""
    for clause, _, outcome in context.index.clauses_for("route").test(context):
        route = clause.origin
        if not (isinstance(outcome, Hit) and isinstance(route, Route)):
            continue
        if candidate_for(clause.rule, outcome.trigger, context).barred:
            continue
        known = {candidate.rule.name for candidate in candidates}
        for candidate in candidates:
            if candidate.rule.name in route.remove:
                candidate.barred = candidate.barred or "vetoed"
        for name in route.add:
            if name not in known:
                candidates += offer(name, outcome.trigger, context)
        return


def _apply_vetoes(candidates: list[Candidate], context: MatchContext) -> None:
    """Bars the rules whose `noneOf` is in the prompt. One that would have matched is added, so the veto is recorded."""
    for name, signals in context.signal_scores.items():
        if not signals.vetoed_by:
            continue
        if signals.terms and not any(candidate.rule.name == name for candidate in candidates):
            candidates += offer(name, Trigger("prompt", signals.vetoed_by), context)
        for candidate in candidates:
            if candidate.rule.name == name:
                candidate.barred = "vetoed"


def _apply_pairs(candidates: list[Candidate], cap: int) -> None:
    """Lets the first chosen rule that has a matching partner in `pairsWith`, and that partner, displace all others."""
    usable = [candidate for candidate in candidates if not candidate.barred]
    for leader in usable[:cap]:
        if partner := next((other for other in usable if other.rule.name in leader.rule.pairs_with), None):
            for other in usable:
                if other is not leader and other is not partner:
                    other.barred = "displaced"
            return


def note_candidates(context: MatchContext) -> list[Candidate]:
    """Offers the notes that were retrieved for a call."""
    candidates = []
    for fact in context.observed:
        for passage in fact.passages if isinstance(fact, NotesRetrieved) else ():
            if passage.pinned:
                name, trigger = f"note:{passage.source}", Trigger("note", "pinned")
            else:
                name, trigger = f"note:{passage.source.rpartition('/')[2]}#{passage.heading}", Trigger("note")
            candidates.append(Candidate(Rule(name, passage.source), trigger, 0, lead=passage.text))
    return candidates


def prompt_candidates(context: MatchContext) -> list[Candidate]:
    """Finds the rules and notes for a user's prompt, in the order in which they are to be delivered."""
    if not context.prompt:
        return []
    candidates = topic_candidates(context)
    if any(not candidate.barred for candidate in candidates):
        _take_route(candidates, context)
    _apply_vetoes(candidates, context)
    _apply_pairs(candidates, context.settings.prompt_max_skills)
    return candidates + note_candidates(context)


def prompt_scores(context: MatchContext) -> dict[str, float]:
    """Scores each rule's signals, for `explain`. Even a prompt that is too short to be matched has scores."""
    if not isinstance(context.call, PromptSubmitted):
        return {}
    exact = context.index.prompts.exact(context.prompt or normalise(context.call.prompt))
    return {name: found.score for name, found in sorted(exact.items()) if not found.vetoed_by}
