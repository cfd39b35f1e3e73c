"""Puts a recorded decision into words that name its cause, for `why`."""

from collections.abc import Mapping

from hookledger.engine.conditions.base import because
from hookledger.engine.context import MatchContext
from hookledger.engine.matching.candidates import closed_gate
from hookledger.events.base import Event
from hookledger.events.decisions import (
    CommandLabelled,
    FindingsReported,
    ObligationChanged,
    SkillClaimed,
    SkillWithheld,
    StopHeld,
    ToolGuarded,
    Trigger,
    ViolationFound,
)
from hookledger.events.display import count
from hookledger.events.rules import Rule
from hookledger.handlers.hosts.host import Host, utf8_bytes
from hookledger.handlers.packing import allowance_for
from hookledger.handlers.reply import frame
from hookledger.projections.describe import describe, describe_reason

Claims = Mapping[tuple[int, str], tuple[int, int]]  # By call index and rule: the positions of the call and the claim.
_GATE_OPENINGS = {"no_evidence": "missing project evidence: ", "suppressed": "suppressed: "}


def _crowded_out(withheld: SkillWithheld, rule: Rule, context: MatchContext, host: Host) -> str:
    """Names the cap or the budget that a rule did not fit into, and the rules that did."""
    allowance = allowance_for(context.call, context.settings)
    rivals = f"; it lost to {', '.join(withheld.lost_to)}" if withheld.lost_to else ""
    later = "; it follows with a later call" if withheld.waits else ""
    if withheld.reason == "over_cap":
        cap = context.settings.chain_cap if withheld.trigger.kind == "chain" else allowance.cap
        return f"over the cap of {cap} for one reply{rivals}{later}"
    room = f"{allowance.budget:,} bytes"
    if host.limit < allowance.budget:
        room = f"{host.limit:,} that {host.title} shows"
    return f"its {utf8_bytes(frame(rule, 'full')):,} bytes were over the budget of {room}{rivals}{later}"


def barred(rule: Rule, trigger: Trigger, context: MatchContext) -> tuple[str, str] | None:
    """Returns the outcome and the reason of the gate that bars a rule, if one does."""
    context.explains = True
    gate = closed_gate(rule, trigger, context)
    return gate and (gate[0], _GATE_OPENINGS.get(gate[0], "") + gate[1].reason)


def _withheld(withheld: SkillWithheld, context: MatchContext, host: Host | None, claims: Claims) -> str:
    """Says why a rule that matched was not delivered."""
    rule = context.index.rules.get(withheld.skill) or Rule(withheld.skill)
    if (gate := barred(rule, withheld.trigger, context)) and gate[0] == withheld.reason:
        return gate[1]
    match withheld.reason:
        case "already_claimed" if withheld.claimed_by is None:
            return "already claimed: seen_skills counts it as seen from the start"
        case "already_claimed" if where := claims.get((withheld.claimed_by or 0, rule.name)):
            event = f" (event {where[1]})" if where[1] != where[0] else ""  # A transcript has no such event.
            return f"already claimed in this context by the call at {where[0]}{event}"
        case "over_cap" | "over_budget" if host:
            return _crowded_out(withheld, rule, context, host)
        case "counting" if rule.counter:
            return f"its counter stands at {withheld.count} of {rule.counter.every} edits"
        case "vetoed" if rule.signals and withheld.trigger.pattern in rule.signals.none_of:
            return f'vetoed: its noneOf has "{withheld.trigger.pattern}", which the prompt says'
    return describe_reason(withheld)


def _on_one_line(missing: str) -> str:
    """Joins the lines that say what opened an obligation and what it still needs."""
    return "; ".join(line[:1].lower() + line[1:] for line in missing.splitlines())


def decided(decision: Event, context: MatchContext, host: Host | None, claims: Claims) -> tuple[str, str] | None:
    """Returns the outcome and the reason of a decision, or None if it says nothing of a rule."""
    match decision:
        case SkillClaimed():
            form = "" if decision.delivery == "full" else f" as a {decision.delivery} only"
            return "delivered", f"{because(decision.trigger)}; {decision.size:,} bytes{form}"
        case ToolGuarded():
            verb = "denied the call" if decision.verdict == "deny" else "asked the user"
            since = ", since this host cannot ask" if decision.cannot_ask else ""
            return "guarded", f"{verb}{since}: {_on_one_line(decision.missing) or because(decision.trigger)}"
        case StopHeld():
            outcome, verb = (
                ("sent_back", "sent the agent back") if decision.sent_back else ("told_user", "told the user")
            )
            return outcome, f"{verb}: {_on_one_line(decision.missing) or because(decision.trigger)}"
        case ObligationChanged():
            return decision.state, "its obligation" + describe(decision).removeprefix(decision.skill)
        case SkillWithheld():
            return decision.reason, _withheld(decision, context, host, claims)
        case ViolationFound():
            return "violation", f"{decision.path}:{decision.line}: {decision.severity}: {decision.message}"
        case FindingsReported() if decision.unlisted:
            return "violation", f"{decision.path}: {count(decision.unlisted, 'finding')}, given only as a count"
        case CommandLabelled():
            return "labelled", f"recorded as {decision.label}: {because(decision.trigger)}"
    return None
