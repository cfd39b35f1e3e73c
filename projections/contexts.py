"""What one model's window holds, and how each decision changes that."""

from typing import NamedTuple

from msgspec import Struct, structs

from hookledger.events import decisions, limits
from hookledger.events.calls import ToolCall
from hookledger.projections.lifecycle import Status


class Reported(NamedTuple):
    """What a context knows of one rule's findings in one file, and what it knew before, should the reply be lost."""

    latest: decisions.FindingsReported
    before: decisions.FindingsReported | None = None


class Context(Struct):
    """One model's window. What it was told is kept with the index of the call, so that a lost reply can undo it."""

    status: Status = "new"
    agent_type: str = ""
    task: str = ""  # What a subagent is to do, if the host says so at its start.
    since: int = 0  # The index of the agent's first call.
    resets: int = 0
    claims: dict[str, list[decisions.SkillClaimed]] = {}  # A skill that counts as seen from the start has none.
    waiting: dict[str, decisions.Trigger] = {}  # Rules that are due, although their trigger will not come again.
    told: dict[tuple[str, str], int] = {}  # (skill, incident) of device trouble, which stays told after a reset.
    edits: dict[str, int] = {}  # By rule: edits that its counter has seen since it was last delivered.
    spent_guards: dict[str, int] = {}  # Guards that have denied a call, or asked about one that then ran.
    asking: dict[tuple[str, str], int] = {}  # (guard, tool use) of recent asks whose tool has not run.
    sent_back: dict[str, int] = {}  # The rules that have sent this agent back from a stop.
    reported: dict[str, dict[str, Reported]] = {}  # By path and rule.

    @property
    def seen_skills(self) -> list[str]:
        """The names of the rules that it has been given."""
        return sorted(self.claims)

    def after_reset(self) -> "Context":
        """Returns the context as it is once its window has been compacted or cleared."""
        waiting = {skill: trigger for skill, trigger in self.waiting.items() if trigger.kind == "counter"}
        return structs.replace(
            self,
            resets=self.resets + 1,
            claims={},
            waiting=waiting,
            spent_guards={},
            asking={},
            sent_back={},
            reported={},
        )


def claimed(context: Context, claim: decisions.SkillClaimed) -> None:
    """Takes in a delivery."""
    claims = context.claims.setdefault(claim.skill, [])
    claims.append(claim)
    del claims[: -limits.KEPT_CLAIMS]
    context.waiting.pop(claim.skill, None)
    if claim.trigger.kind == "counter":
        context.edits[claim.skill] = 0
    elif claim.trigger.kind == "device":
        context.told[claim.skill, claim.trigger.target] = claim.call


def withheld(context: Context, decision: decisions.SkillWithheld) -> None:
    """Takes in a rule that was left out: its counter's tally, or that it follows later."""
    if decision.count:
        context.edits[decision.skill] = decision.count
    if decision.waits:
        context.waiting[decision.skill] = decision.trigger


def guarded(context: Context, guard: decisions.ToolGuarded, use_id: str) -> None:
    """Takes in a guard's verdict on a tool use. An ask is spent only once the tool has run."""
    if guard.trigger.kind == "unchecked":
        return  # The user agrees to a call that could not be read, and not to what the guard is about.
    if guard.verdict == "ask" or guard.cannot_ask:
        context.asking[guard.skill, use_id] = guard.call
        if len(context.asking) > limits.RECENT_CALLS:
            del context.asking[next(iter(context.asking))]
    else:
        context.spent_guards.setdefault(guard.skill, guard.call)


def tool_ran(context: Context, call: ToolCall) -> None:
    """Spends the guards that asked about a tool use, since the user has agreed to it."""
    for (skill, use_id), index in list(context.asking.items()):
        if use_id == call.use_id:
            context.spent_guards.setdefault(skill, index)
            del context.asking[skill, use_id]


def reported(context: Context, report: decisions.FindingsReported) -> None:
    """Takes in what the context now knows of a rule's findings in a file."""
    by_rule = context.reported.setdefault(report.path, {})
    earlier = by_rule.get(report.skill)
    by_rule[report.skill] = Reported(report, earlier.latest if earlier else None)


def reply_lost(context: Context, call: int) -> None:
    """Forgets what the reply to a call would have told the model."""
    for skill, claims in list(context.claims.items()):
        for lost in [claim for claim in claims if claim.call == call]:
            claims.remove(lost)
            if not claims:
                del context.claims[skill]
            if lost.trigger.kind in ("counter", "moment"):
                context.waiting[skill] = lost.trigger
    context.told = {incident: index for incident, index in context.told.items() if index != call}
    context.spent_guards = {skill: index for skill, index in context.spent_guards.items() if index != call}
    context.sent_back = {skill: index for skill, index in context.sent_back.items() if index != call}
    context.asking = {ask: index for ask, index in context.asking.items() if index != call}
    for by_rule in context.reported.values():
        for skill, (latest, before) in list(by_rule.items()):
            if latest.call == call and before:
                by_rule[skill] = Reported(before)
            elif latest.call == call:
                del by_rule[skill]
