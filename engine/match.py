"""The one matcher: a call and its facts in, the rules that apply out. It knows nothing of the session's past."""

from hookledger.engine.index import is_guard
from hookledger.engine.inquiry import Inquiry, ranked
from hookledger.engine.prompt_triggers import match_prompt, signal_candidates
from hookledger.engine.retrieval.prompt_text import normalise
from hookledger.engine.scene import Candidate, Matches
from hookledger.engine.tool_triggers import tool_candidates, unchecked_guards
from hookledger.engine.write_triggers import check_written, command_labels, counter_candidates
from hookledger.events import calls
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Moment


def moment_candidates(inquiry: Inquiry, *moments: Moment) -> list[Candidate]:
    found = [
        inquiry.candidate(rule, Trigger("moment", moment))
        for rule in inquiry.index.with_moments
        if (moment := next((moment for moment in moments if moment in rule.moments), None))
        if rule.action == "inform" and inquiry.in_scope(rule)
    ]
    return ranked(found)


def _before_tool(inquiry: Inquiry, call: calls.ToolRequested) -> Matches:
    candidates = tool_candidates(inquiry, call)
    guards = [candidate for candidate in candidates if is_guard(candidate.rule)]
    matched = {guard.rule.name for guard in guards if not guard.barred}
    return Matches(
        advice=[candidate for candidate in candidates if not is_guard(candidate.rule)],
        guards=guards + [g for g in unchecked_guards(inquiry, call.kind, whole=True) if g.rule.name not in matched],
        launch=signal_candidates(inquiry, normalise(call.prompt), for_subagent=True) if call.prompt else [],
    )


def _after_tool(inquiry: Inquiry, call: calls.ToolCall, advise: bool) -> Matches:
    matches = Matches(labels=command_labels(inquiry) if call.command else [])
    if isinstance(call, calls.ToolCompleted):
        check_written(inquiry, call, matches)
        matches.advice = ranked(list(counter_candidates(inquiry, call))) if inquiry.settings.dedup else []
    if advise:
        matches.advice += [candidate for candidate in tool_candidates(inquiry, call) if not is_guard(candidate.rule)]
    return matches


def _match(inquiry: Inquiry, advise_after: bool) -> Matches:
    match call := inquiry.call:
        case calls.ToolRequested():
            matches = _before_tool(inquiry, call)
            matches.advice = [] if advise_after else matches.advice
            return matches
        case calls.ToolCall():
            return _after_tool(inquiry, call, advise_after)
        case calls.PromptSubmitted():
            match_prompt(inquiry, call.prompt, matches := Matches())
            return matches
        case calls.SessionStarted(source="compact"):
            return Matches(advice=moment_candidates(inquiry, "after-compaction", "session-start"))
        case calls.SessionStarted():
            return Matches(advice=moment_candidates(inquiry, "session-start"))
        case calls.SubagentStarted():
            rules = (rule for rule in inquiry.index.rules.values() if rule.action == "inform")
            likely = [inquiry.candidate(rule, Trigger("likely")) for rule in rules if inquiry.is_likely(rule)]
            return Matches(advice=moment_candidates(inquiry, "subagent-start") + ranked(likely))
        case calls.HookRejected(requested=kind) if kind:
            return Matches(guards=unchecked_guards(inquiry, kind, whole=False))
    return Matches()


def match(inquiry: Inquiry, *, advise_after: bool = False) -> Matches:
    """With `advise_after`, a tool call's advice is matched once it has run, for a host that drops it before."""
    while True:
        abandoned = len(inquiry.time_budget.abandoned)
        matches = _match(inquiry, advise_after)
        # A pattern may have matched once before it was abandoned. A replay will do without it from the start.
        if len(inquiry.time_budget.abandoned) == abandoned:
            return matches
