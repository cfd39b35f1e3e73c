"""Decides whether a tool call is stopped, and which guards say so."""

from collections.abc import Sequence

from msgspec import structs

from hookledger.engine.matching.candidates import Candidate
from hookledger.events.decisions import Decision, SkillClaimed, SkillWithheld, ToolGuarded
from hookledger.handlers.hosts.host import Host, utf8_bytes
from hookledger.handlers.packing import FORMS
from hookledger.handlers.reply import SEPARATOR, frame, guard_words
from hookledger.projections.contexts import Context


def _verdict(guard: Candidate, window: Context | None, host: Host) -> ToolGuarded | SkillWithheld | None:
    """Decides one guard by itself. One that only stops a call so that its text is read needs to be sure of it."""
    rule, trigger = guard.rule, guard.trigger
    unchecked = trigger.kind == "unchecked"
    if rule.once and rule.action == "deny" and (window is None or unchecked):
        return None
    if guard.barred:
        return SkillWithheld(skill=rule.name, trigger=trigger, reason=guard.barred)
    if window and rule.once and rule.name in window.spent_guards:
        by = window.spent_guards[rule.name]
        return SkillWithheld(skill=rule.name, trigger=trigger, reason="already_claimed", claimed_by=by)
    asks = rule.action == "ask" or guard.asks or unchecked
    return ToolGuarded(
        skill=rule.name,
        source=rule.source,
        verdict="ask" if asks and host.can_ask else "deny",
        trigger=trigger,
        cannot_ask=asks and not host.can_ask,
        missing=guard.lead if rule.need is not None else "",
    )


def decide_guards(guards: Sequence[Candidate], window: Context | None, host: Host) -> list[Decision]:
    """Decides all the guards that matched, within the host's limit. A deny outranks an ask.

    `window` is None when the ledger cannot be reached, and so nothing is known of the past.
    """
    verdicts = [(guard.rule, _verdict(guard, window, host)) for guard in guards]
    withheld: list[Decision] = [verdict for _, verdict in verdicts if isinstance(verdict, SkillWithheld)]
    raised = [(rule, verdict) for rule, verdict in verdicts if isinstance(verdict, ToolGuarded)]
    denied = any(verdict.verdict == "deny" for _, verdict in raised)
    sent: list[Decision] = []
    room = host.limit
    for rule, verdict in raised:
        forms = (structs.replace(verdict, delivery=form) for form in FORMS)
        fitting = next((form for form in forms if host.measure(guard_words(form, rule)) <= room), None)
        if (denied and verdict.verdict == "ask") or (sent and not fitting):
            withheld.append(SkillWithheld(skill=rule.name, trigger=verdict.trigger, reason="denied"))
            continue
        fitting = fitting or structs.replace(verdict, delivery="name")
        sent.append(fitting)
        room -= host.measure(guard_words(fitting, rule) + SEPARATOR)
        if rule.once and rule.action == "deny":  # The model reads the reason for a deny, but not for an ask.
            size = utf8_bytes(frame(rule, fitting.delivery))
            sent.append(SkillClaimed(skill=rule.name, trigger=fitting.trigger, delivery=fitting.delivery, size=size))
    return sent + withheld
