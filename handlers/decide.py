"""Decides what is done about a call, from its session's state and what it matched. Nothing here changes the state."""

from collections.abc import Iterator

from msgspec import structs

from hookledger.engine.context import MatchContext
from hookledger.engine.match import Matches, match
from hookledger.engine.matching.candidates import Candidate, offer
from hookledger.engine.matching.devices import device_candidates
from hookledger.engine.matching.obligations import ObligationMatches
from hookledger.events import calls
from hookledger.events.decisions import (
    ContextReset,
    Decision,
    MatchAbandoned,
    SkillWithheld,
    ToolGuarded,
    Trigger,
    UserNotified,
)
from hookledger.events.facts import GuardChanged
from hookledger.handlers.findings import decide_findings
from hookledger.handlers.guarding import decide_guards
from hookledger.handlers.hosts.host import Host
from hookledger.handlers.obligations import Obligations, before_tool
from hookledger.handlers.packing import Packer
from hookledger.handlers.recalling import recalled_now
from hookledger.handlers.reply import compose, has_words
from hookledger.handlers.stops import decide_stop
from hookledger.projections.contexts import Context
from hookledger.projections.describe import describe
from hookledger.projections.session import Session


def match_for(host: Host, context: MatchContext) -> Matches:
    """Matches a call, with its advice at the side of a tool's use at which this host shows text."""
    call = context.call
    if isinstance(call, calls.CompactionStarted) and not (
        call.agent_id or call.fault or host.restarts_after_compaction
    ):
        context = context.for_call(calls.SessionStarted(source="compact", cwd=call.cwd, packages=call.packages))
    return match(context, advise_after=calls.ToolRequested not in host.carries)


def decide(session: Session, index: int, context: MatchContext, matches: Matches, host: Host) -> list[Decision]:
    """Returns the decisions for the call at `index` of a session's stream. The hook, replay and explain all use it.

    `session` already holds the call and its facts.
    """
    call = context.call
    window = session.contexts.get(call.agent_id) or Context(since=index)
    decisions: list[Decision] = []
    if reset := _reset(call, host):
        decisions.append(reset)
        window = window.after_reset()
    decisions += [MatchAbandoned(pattern=pattern) for pattern in sorted(context.time_budget.abandoned)]
    decisions += matches.labels
    decisions += _guard_news(context, host)
    guards, advice = matches.guards, [*_advice_from_earlier_events(session, window, context), *matches.advice]
    if matches.obligations or matches.at_stop or matches.new_turn:
        decided, blocking = _decide_obligations(session, index, context, matches, window, host)
        decisions += decided
        guards = guards + [candidate for candidate in blocking if candidate.rule.is_guard]
        advice = [candidate for candidate in blocking if not candidate.rule.is_guard] + advice
    if guards:
        decisions += decide_guards(guards, window, host)
    if not any(isinstance(decision, ToolGuarded) and decision.verdict == "deny" for decision in decisions):
        for one in matches.launch:
            decisions.append(
                SkillWithheld(skill=one.rule.name, trigger=one.trigger, reason=one.barred or "for_subagent")
            )
    if type(call) in host.carries and not host.drops(call) and not call.fault:
        decisions += decide_findings(matches.checked, window, context.index.rules, host)
        decisions += _pack(advice, matches.chained, decisions, session, window, context, host)
    else:
        decisions += _advice_for_later(advice, window, context, after_reset=reset is not None)
    return [structs.replace(decision, call=index, agent_id=call.agent_id) for decision in decisions]


def _guard_news(context: MatchContext, host: Host) -> list[Decision]:
    """Tells the user of the guards that have changed, if the host can show that."""
    changes = [fact for fact in context.observed if isinstance(fact, GuardChanged)]
    if not (changes and host.tells_user(context.call)):
        return []
    return [UserNotified(text="\n".join(f"hookledger: {describe(change)}." for change in changes))]


def _reset(call: calls.Call, host: Host) -> ContextReset | None:
    """Tells whether a call means that its agent's window has been emptied."""
    if isinstance(call, calls.SessionStarted) and call.source in ("compact", "clear"):
        return ContextReset(cause=call.source)
    if isinstance(call, calls.CompactionStarted) and (call.agent_id or not host.restarts_after_compaction):
        return ContextReset(cause="compact")  # A subagent has no session start of its own.
    return None


def _decide_obligations(
    session: Session, index: int, context: MatchContext, matches: Matches, window: Context, host: Host
) -> tuple[list[Decision], list[Candidate]]:
    """Moves the obligations along, and judges a stop. Also returns the guards and advice that obligations raise."""
    found, started = matches.obligations or ObligationMatches(), matches.new_turn
    turn = session.turn.next(started) if started else session.turn
    obligations = Obligations(session, turn, index, context.call.agent_id)
    obligations.take_endings(context.call.ended, context.index.obligations)
    obligations.take(found.deeds, found.unconditional)
    held: list[Decision] = []
    raised: list[Candidate] = []
    if isinstance(context.call, calls.TurnStopped | calls.SubagentStopped):
        held = decide_stop(matches.at_stop, found.checkpoints, obligations, turn, window, context, host)
    else:
        raised = before_tool(obligations, found.checkpoints, turn, context) + obligations.unknown_outcome_advice(found)
    return [*([started] if started else []), *obligations.changes, *held], raised


def _advice_for_later(
    advice: list[Candidate], window: Context, context: MatchContext, after_reset: bool
) -> Iterator[Decision]:
    """Keeps advice that will not come up again for the next reply that the model reads.

    That is an obligation's advice, and the rules for a start where no start follows a compaction.
    """
    for one in advice:
        name = one.rule.name
        if one.rule.recall and not recalled_now(one.rule, context):
            continue
        is_new = name not in window.claims and name not in window.waiting
        if has_words(one.rule) and (after_reset or (one.rule.need is not None and is_new)):
            yield SkillWithheld(skill=name, trigger=one.trigger, reason=one.barred or "next_call", waits=not one.barred)


def _advice_from_earlier_events(session: Session, window: Context, context: MatchContext) -> Iterator[Candidate]:
    """Yields the advice that earlier events call for: untold trouble on a device, and a new subagent's rules."""
    for fact in session.incidents.values():
        for candidate in device_candidates(fact, context) if fact.call >= window.since else ():
            if not candidate.barred and (candidate.rule.name, fact.incident) not in window.told:
                yield candidate
    if isinstance(context.call, calls.SubagentStarted):
        for name in session.launched:
            yield from offer(name, Trigger("launch"), context)


def _pack(
    advice: list[Candidate],
    chained: list[Candidate],
    so_far: list[Decision],
    session: Session,
    window: Context,
    context: MatchContext,
    host: Host,
) -> list[Decision]:
    """Fills the rest of the reply: with the call's own advice, then its chains, then what has been waiting."""
    if not (advice or chained or window.waiting):
        return []
    reply = compose(so_far, context.index.rules, host)
    packer = Packer(context, window, host, reply.context + reply.reason, session.recalled.values())
    if reply.verdict == "deny":
        for candidate in advice:
            packer.withhold(candidate, candidate.barred or "denied")
        return packer.decisions()
    for candidate in advice:
        packer.add(candidate)
    before = packer.claimed
    for candidate in chained:
        if packer.claimed - before < context.settings.chain_cap or candidate.rule.name in window.claims:
            packer.add(candidate)
        else:
            packer.withhold(candidate, candidate.barred or "over_cap")
    packer.add_waiting()
    return packer.decisions()
