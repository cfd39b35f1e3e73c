"""The deciders: from a session's state and what a call matched, to the events that say what was done about it.

The state already holds the call and its facts. Each decision is folded in as it is made, so that later ones see it.
"""

from collections.abc import Iterable, Iterator

from msgspec import structs

from hookledger.engine.inquiry import Inquiry
from hookledger.engine.match import match
from hookledger.engine.scene import Candidate, Matches
from hookledger.events import calls, limits
from hookledger.events.base import Record
from hookledger.events.decisions import ContextReset, Decision, MatchAbandoned, SkillWithheld, ToolGuarded, Trigger
from hookledger.events.facts import Briefing, Settings
from hookledger.handlers.guarding import decide_guards
from hookledger.handlers.hosts.host import Host
from hookledger.handlers.packing import Allowance, Packer
from hookledger.handlers.reply import compose
from hookledger.projections.session import Context, Session, evolve


def match_for(host: Host, inquiry: Inquiry) -> Matches:
    return match(inquiry, advise_after=calls.ToolRequested not in host.carries)


def _reset(call: calls.Call, host: Host) -> Iterator[ContextReset]:
    if isinstance(call, calls.SessionStarted) and call.source in ("compact", "clear"):
        yield ContextReset(cause=call.source)
    elif isinstance(call, calls.CompactionStarted) and (call.agent_id or not host.restarts_after_compaction):
        yield ContextReset(cause="compact")  # A subagent has no session start of its own.


def allowance_for(call: calls.Call, settings: Settings) -> Allowance:
    match call:
        case calls.PromptSubmitted():
            return Allowance(settings.prompt_max_skills, settings.prompt_injection_budget)
        case calls.SubagentStarted():
            briefing = settings.briefings.get(call.agent_type, Briefing())
            return Allowance(limits.STANDING_SKILLS, briefing.budget, briefing.delivery, last_chance=True)
        case calls.SessionStarted():
            return Allowance(limits.STANDING_SKILLS, settings.injection_budget, last_chance=True)
    return Allowance(settings.max_skills, settings.injection_budget)


def _news(session: Session, context: Context, inquiry: Inquiry) -> Iterator[Candidate]:
    """Device trouble since this agent began, of which it has not been told."""
    for (device, moment), fact in session.incidents.items():
        for rule in inquiry.index.for_devices:
            untold = fact.call >= context.since and (rule.name, fact.incident) not in context.told
            if untold and moment in rule.moments:
                for candidate in inquiry.offer(rule.name, Trigger("device", moment, fact.incident)):
                    candidate.lead = f"{moment} on {device}\n{fact.detail}".strip()
                    yield from () if candidate.barred else (candidate,)


def _advice(session: Session, inquiry: Inquiry, matches: Matches, host: Host, taken: list[Decision]) -> list[Decision]:
    call, context = inquiry.call, session.context(inquiry.call.agent_id)
    launched = session.launched if isinstance(call, calls.SubagentStarted) else []
    candidates = [
        *_news(session, context, inquiry),
        *(candidate for name in launched for candidate in inquiry.offer(name, Trigger("launch"))),
        *matches.advice,
    ]
    if not candidates and not matches.chained:
        return []
    so_far = compose(taken, inquiry.index.rules, host)
    packer = Packer(inquiry, context, host, allowance_for(call, inquiry.settings), so_far.context + so_far.reason)
    for candidate in candidates:
        if so_far.verdict == "deny":
            packer.withhold(candidate, candidate.barred or "denied")
        else:
            packer.add(candidate)
    before = packer.claimed
    for candidate in matches.chained:
        if packer.claimed - before < inquiry.settings.chain_cap or candidate.rule.name in context.claims:
            packer.add(candidate)
        else:
            packer.withhold(candidate, candidate.barred or "over_cap")
    return list(packer.decisions())


def decide(session: Session, index: int, inquiry: Inquiry, matches: Matches, host: Host) -> list[Decision]:
    """The decisions for the call at `index`, which are also folded into `session`."""
    call = inquiry.call
    made: list[Decision] = []

    def take(decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            made.append(structs.replace(decision, call=index, agent_id=call.agent_id))
            evolve(session, Record(0, session.length, 0, made[-1]))

    take(_reset(call, host))
    take([MatchAbandoned(pattern=pattern) for pattern in sorted(inquiry.time_budget.abandoned)])
    take(matches.labels)
    if matches.guards:
        take(decide_guards(matches.guards, session.context(call.agent_id), host))
    if not any(isinstance(decision, ToolGuarded) and decision.verdict == "deny" for decision in made):
        take(
            SkillWithheld(skill=c.rule.name, trigger=c.trigger, reason=c.barred or "for_subagent")
            for c in matches.launch
        )
    if type(call) in host.carries and not host.drops(call):
        reported = session.context(call.agent_id).reported
        take([found for found in matches.violations if found.digest not in reported.get(found.path, ())])
        take(_advice(session, inquiry, matches, host, made))
    return made
