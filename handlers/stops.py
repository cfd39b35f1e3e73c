"""Decides whether an agent that stops is sent back, or the user is told. No rule can send it back without end."""

from collections.abc import Iterator

from msgspec import structs

from hookledger.engine.context import MatchContext
from hookledger.engine.matching.candidates import Candidate
from hookledger.engine.matching.obligations import Checkpoint
from hookledger.events.decisions import Decision, SkillWithheld, StopHeld
from hookledger.handlers.hosts.host import Host, utf8_bytes
from hookledger.handlers.obligations import Obligations
from hookledger.handlers.packing import FORMS
from hookledger.handlers.reply import SEPARATOR, STOP_OPENING, frame
from hookledger.projections.contexts import Context
from hookledger.projections.obligations import Turn


def _objecting(
    by_when: list[Candidate], checkpoints: list[Checkpoint], obligations: Obligations
) -> Iterator[Candidate]:
    """Yields the rules that object to a stop: by their `when`, or by an obligation that is open and due."""
    yield from by_when
    for checkpoint in checkpoints:
        if obligations.is_due_at_stop(checkpoint.candidate.rule) and (candidate := obligations.blocking(checkpoint)):
            yield candidate


def _may_send_back(candidate: Candidate, turn: Turn, window: Context, agent_id: str | None) -> bool:
    """Tells whether a rule may still send an agent back: a deny up to its `retries`, and advice once a context."""
    rule = candidate.rule
    refusals = turn.refusals[agent_id, rule.name, "stop"]
    if rule.action == "inform":
        return rule.name not in window.sent_back and refusals < max(rule.retries, 1)
    has_been_heard = rule.once and rule.name in window.sent_back
    return rule.action == "deny" and refusals < rule.retries and not has_been_heard


def decide_stop(
    by_when: list[Candidate],
    checkpoints: list[Checkpoint],
    obligations: Obligations,
    turn: Turn,
    window: Context,
    context: MatchContext,
    host: Host,
) -> list[Decision]:
    """Decides each rule that objects to a stop. An obligation that can no longer hold the agent is given up."""
    call = context.call
    decisions: list[Decision] = []
    if getattr(call, "interrupted", False) or window.status == "orphaned":  # The user's doing, or no agent's stop.
        return []
    room = host.limit - host.measure(STOP_OPENING)
    for candidate in _objecting(by_when, checkpoints, obligations):
        rule = candidate.rule
        if candidate.barred:
            decisions.append(SkillWithheld(skill=rule.name, trigger=candidate.trigger, reason=candidate.barred))
            continue
        if rule.action == "record" or rule.name in turn.waived:
            continue
        held = StopHeld(skill=rule.name, source=rule.source, trigger=candidate.trigger, missing=candidate.lead)
        wants_to = _may_send_back(candidate, turn, window, call.agent_id)
        if wants_to and host.holds_stop(call):
            sizes = {form: host.measure(SEPARATOR + frame(rule, form, held.missing)) for form in FORMS}
            form = next((form for form in FORMS if sizes[form] <= room), FORMS[-1])
            room -= sizes[form]
            size = utf8_bytes(frame(rule, form, held.missing))
            decisions.append(structs.replace(held, sent_back=True, delivery=form, size=size))
            continue
        if rule.action == "deny" and rule.need is not None:
            obligations.step(rule, "give_up")
        concerns_user = wants_to or (rule.is_guard and not rule.once)
        if concerns_user and (call.agent_id, rule.name) not in turn.told_user:
            decisions.append(held)
    return decisions
