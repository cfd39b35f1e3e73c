"""Which rules and notes a prompt brings up."""

from hookledger.engine.inquiry import Inquiry
from hookledger.engine.retrieval.prompt_text import normalise, spoken
from hookledger.engine.scene import Candidate, Matches
from hookledger.events.decisions import Trigger, TriggerKind
from hookledger.events.facts import NotesRetrieved
from hookledger.events.rules import Rule

_LIKELY_SCORE = 3


def signal_candidates(inquiry: Inquiry, text: str, *, for_subagent: bool = False) -> list[Candidate]:
    """Rules whose signals reach their minimum, by score; then those that retrieval is sure of."""
    exact: list[Candidate] = []
    loose: list[Candidate] = []
    for hit in inquiry.index.prompts.choose(text, inquiry.settings.lexical_prompt and not for_subagent):
        if inquiry.in_scope(rule := inquiry.index.rules[hit.rule]):
            kind: TriggerKind = "launch" if for_subagent else "prompt" if hit.exact else "retrieval"
            candidate = inquiry.candidate(rule, Trigger(kind, ", ".join(hit.terms)))
            candidate.boosts = [("likely for this project", _LIKELY_SCORE)] if inquiry.is_likely(rule) else []
            candidate.priority = hit.score + sum(by for _, by in candidate.boosts)
            (exact if hit.exact else loose).append(candidate)
    return sorted(exact, key=lambda candidate: -candidate.priority) + loose


def _route(inquiry: Inquiry, text: str, candidates: list[Candidate]) -> None:
    for owner, number, _ in inquiry.index.routes.search((text,), inquiry.time_budget):
        if inquiry.candidate(owner, Trigger("route")).barred:
            continue
        route = owner.routes[number]
        for candidate in candidates:
            if candidate.rule.name in route.remove:
                candidate.barred = candidate.barred or "vetoed"
        known = {candidate.rule.name for candidate in candidates}
        for name in route.add:
            candidates += [] if name in known else inquiry.offer(name, Trigger("route", route.pattern))
        return


def _pair(candidates: list[Candidate], cap: int) -> None:
    usable = [candidate for candidate in candidates if not candidate.barred]
    for leader in usable[:cap]:
        if partner := next((other for other in usable if other.rule.name in leader.rule.pairs_with), None):
            for other in usable:
                other.barred = None if other is leader or other is partner else "displaced"
            return


def _note_candidates(inquiry: Inquiry) -> list[Candidate]:
    passages = [p for fact in inquiry.observed if isinstance(fact, NotesRetrieved) for p in fact.passages]
    return [
        Candidate(Rule(f"note:{p.source.rpartition('/')[2]}#{p.heading}", p.source), Trigger("note"), 0, lead=p.text)
        for p in passages
    ]


def match_prompt(inquiry: Inquiry, prompt: str, matches: Matches) -> None:
    text = spoken(prompt)
    exact = inquiry.index.prompts.exact(text or normalise(prompt))
    matches.scores = {name: found.score for name, found in sorted(exact.items()) if not found.vetoed_by}
    if not text:
        return
    candidates = signal_candidates(inquiry, text)
    if any(not candidate.barred for candidate in candidates):
        _route(inquiry, text, candidates)
    for name, found in exact.items():
        if found.vetoed_by:
            added = [candidate for candidate in candidates if candidate.rule.name == name]
            for candidate in added or (inquiry.offer(name, Trigger("prompt", found.vetoed_by)) if found.terms else []):
                candidate.barred = "vetoed"
                candidates += [] if added else [candidate]
    _pair(candidates, inquiry.settings.prompt_max_skills)
    matches.advice = candidates + _note_candidates(inquiry)
