"""The one matcher: a call and its facts in, the rules that apply out. It knows nothing of the session's past."""

from msgspec import Struct, structs

from hookledger.engine.actions import UNREAD, WHOLE_CALL
from hookledger.engine.conditions.base import Hit, Miss, Unknown
from hookledger.engine.conditions.near_misses import EXCLUDED, closest
from hookledger.engine.context import MatchContext
from hookledger.engine.index import test_clause
from hookledger.engine.matching.candidates import Candidate, candidate_for, offer, ranked
from hookledger.engine.matching.checks import CheckedFile, check_written
from hookledger.engine.matching.obligations import ObligationMatches, match_obligations, waived_rules
from hookledger.engine.matching.prompts import note_candidates, prompt_candidates, topic_candidates
from hookledger.engine.matching.tools import (
    candidates_from,
    command_labels,
    counter_candidates,
    finished_candidates,
    tool_candidates,
)
from hookledger.engine.rules.lowering import Purpose
from hookledger.events import calls, limits
from hookledger.events.decisions import CommandLabelled, Trigger, TurnStarted
from hookledger.events.rules import Rule


class Matches(Struct):
    """What a call matched. Each list is in rank order."""

    advice: list[Candidate] = []
    guards: list[Candidate] = []
    launch: list[Candidate] = []  # For the subagent that this call asks for.
    checked: list[CheckedFile] = []
    labels: list[CommandLabelled] = []
    at_stop: list[Candidate] = []  # The rules whose `when` holds for a stop.
    obligations: ObligationMatches | None = None
    new_turn: TurnStarted | None = None

    @property
    def chained(self) -> list[Candidate]:
        """The rules that the text of the written files calls for."""
        return [candidate for file in self.checked for candidate in file.chained]

    @property
    def candidates(self) -> list[Candidate]:
        """Every rule that the call brought up."""
        return [*self.guards, *self.advice, *self.chained, *self.launch, *self.at_stop]


def match(context: MatchContext, *, advise_after: bool = False) -> Matches:
    """Finds the rules that apply to a call.

    With `advise_after`, a tool call's advice is matched once it has run, for a host that drops text before that.
    """
    while True:
        abandoned = len(context.time_budget.abandoned)
        matches = _match_once(context, advise_after)
        if not (context.call.fault or isinstance(context.call, calls.ToolRequested)):
            matches.labels = command_labels(context)
        if context.index.obligations:
            matches.obligations = match_obligations(context)
        # A pattern may have matched once before it was abandoned. A replay will do without it from the start.
        if len(context.time_budget.abandoned) == abandoned:
            return matches


def _match_once(context: MatchContext, advise_after: bool) -> Matches:
    if context.call.fault or isinstance(context.call, calls.HookRejected):
        return _match_unread(context)
    match call := context.call:
        case calls.ToolRequested():
            return _before_tool(context, advise=not advise_after)
        case calls.ToolCall():
            return _after_tool(call, context, advise=advise_after)
        case calls.PromptSubmitted():
            return _at_prompt(call, context)
        case calls.TurnStopped() | calls.SubagentStopped():
            return Matches(at_stop=ranked(_candidates_for("stop", context)))
        case calls.SessionStarted():
            return Matches(advice=ranked(_candidates_for("moment", context)) + note_candidates(context))
        case calls.SubagentStarted():
            named = [one for name in context.settings.likely_skills for one in offer(name, Trigger("likely"), context)]
            likely = {one.rule.name: one for one in [*named, *_candidates_for("likely", context)]}
            return Matches(advice=ranked(_candidates_for("moment", context)) + ranked(likely.values()))
    return Matches()


def _candidates_for(purpose: Purpose, context: MatchContext) -> list[Candidate]:
    found = context.index.clauses_for(purpose).test(context)
    return [candidate_for(clause.rule, hit.trigger, context) for clause, _, hit in found if isinstance(hit, Hit)]


def _advice_among(candidates: list[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.rule.action == "inform"]


def _for_mentioned_files(call: calls.PromptSubmitted, context: MatchContext) -> list[Candidate]:
    """Finds the advice for reading the files that a prompt mentions. It is too late for a guard."""
    if not call.files:
        return []
    reading = calls.ToolRequested(kind="read", files=call.files, cwd=call.cwd, packages=call.packages, links=call.links)
    return _advice_among(tool_candidates(context.for_call(reading)))


def _at_prompt(call: calls.PromptSubmitted, context: MatchContext) -> Matches:
    matches = Matches(advice=ranked(_candidates_for("moment", context)) + prompt_candidates(context))
    matches.advice += _for_mentioned_files(call, context)
    if context.index.counts_turns and context.typed and not call.agent_id:
        matches.new_turn = TurnStarted(waived=tuple(waived_rules(context)))
    return matches


def _before_tool(context: MatchContext, advise: bool) -> Matches:
    candidates = tool_candidates(context)
    return Matches(
        advice=_advice_among(candidates) if advise else [],
        guards=[candidate for candidate in candidates if candidate.rule.is_guard],
        launch=topic_candidates(context) if context.tool_kind == "agent" else [],
    )


def _after_tool(call: calls.ToolCall, context: MatchContext, advise: bool) -> Matches:
    matches = Matches()
    if isinstance(call, calls.ToolCompleted) and any(file.access != "read" for file in context.files):
        matches.checked = check_written(call, context)
        if context.settings.dedup:
            matches.advice = counter_candidates(context)
    matches.advice += finished_candidates(context)
    if advise:
        matches.advice += _advice_among(tool_candidates(context))
    return matches


def _match_unread(context: MatchContext) -> Matches:
    """Finds the guards that cover a tool call of which only the kind is known. It searches no text."""
    if not isinstance(context.call, calls.ToolRequested | calls.HookRejected) or not context.tool_kind:
        return Matches()
    clauses = (clause for clauses in context.index.clauses.values() for clause in clauses)
    guarding = (clause for clause in clauses if clause.purpose == "tool" and clause.rule.is_guard)
    found = [
        outcome
        for clause in guarding
        for outcome in test_clause(clause, [WHOLE_CALL if clause.whole_call else UNREAD], context)
    ]
    return Matches(guards=candidates_from(found, context))


def nearest_miss(rule: Rule, context: MatchContext) -> Miss:
    """Explains a rule's best attempt at a call that it did not match. The reason is empty if it had nothing to try."""
    context.explains = True
    misses = []
    is_request = isinstance(context.call, calls.ToolRequested)
    for clause in context.index.clauses[rule.name]:
        if is_request and clause.purpose in ("after", "need"):
            continue  # These are judged once the tool has run.
        for action in context.actions_for(clause.whole_call)[: limits.NEAR_SUBJECTS]:
            outcome = clause.condition.test(action, context)
            if isinstance(outcome, Miss):
                role = f"for `{clause.purpose}`, " if rule.need is not None and outcome.reason else ""
                misses.append(structs.replace(outcome, reason=role + outcome.reason))
            elif isinstance(outcome, Unknown) and outcome.pattern:
                reason = f"the search for {outcome.pattern} ran out of time"
                misses.append(Miss(reason, EXCLUDED, outcome.pattern, outcome="abandoned"))
            elif isinstance(outcome, Unknown):
                misses.append(Miss(outcome.reason, EXCLUDED, outcome="unknown"))
    return closest(misses)
