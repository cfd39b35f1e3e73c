"""The badges on the timeline's rows."""

from msgspec import Struct

from hookledger.events import calls, decisions, devices, facts
from hookledger.events.base import Event
from hookledger.ledger.store import TRANSCRIPT, Stream
from hookledger.projections.session import Session

_OBLIGATION_KINDS = {"open": "opened", "met": "met", "unmet": "unmet"}


class Mark(Struct, frozen=True, omit_defaults=True):
    """A badge on a row of the timeline, for a decision, a compaction or a device's trouble."""

    kind: str
    label: str  # The rule, where there is one.
    size: int = 0
    number: int = 1  # What it adds to its kind's tally, which counts as `rules stats` does.
    note: str = ""  # What the rule did, in a word or two.
    source: str = ""  # The rule's file.
    detail: str = ""


def _obligation_mark(change: decisions.ObligationChanged, before: Session) -> Mark | None:
    """Marks a change of state, and a try that fell short. Further edits while it is open get no mark."""
    old = before.obligations.get(change.skill)
    if change.state in _OBLIGATION_KINDS and (old is None or old.state != change.state):
        return Mark(_OBLIGATION_KINDS[change.state], change.skill, note=change.state, detail=change.cause)
    if change.step == "miss" and change.state != "idle":
        return Mark("missed", change.skill, note="not met", detail=change.cause)
    return None


def _decision_mark(event: decisions.Decision, before: Session) -> Mark | None:
    match event:
        case decisions.SkillClaimed():
            return Mark("claim", event.skill, event.size)
        case decisions.SkillWithheld():
            return Mark("withheld", event.skill)
        case decisions.ToolGuarded():
            note = "denied" if event.verdict == "deny" else "asked"
            return Mark("guard", event.skill, note=note, source=event.source, detail=event.trigger.target)
        case decisions.ViolationFound():
            return Mark("violation", event.skill)
        case decisions.FindingsReported() if event.size:
            return Mark("violation", event.skill, event.size, number=event.unlisted)
        case decisions.ObligationChanged():
            return _obligation_mark(event, before)
        case decisions.StopHeld():
            kind, note = ("held", "sent back") if event.sent_back else ("objected", "told the user")
            return Mark(kind, event.skill, event.size, note=note, source=event.source)
    return None


def mark_of(event: Event, stream: Stream, before: Session) -> Mark | None:
    """Returns the badge that an event puts on its row, if it has one. `before` is the session before that row."""
    match event:
        case decisions.ContextReset():
            return Mark("compaction", "new context")
        case decisions.Decision():
            return _decision_mark(event, before)
        case facts.GuardChanged():
            return Mark("changed", event.rule, note=event.change, source=event.source, detail=event.detail)
        case calls.CompactionStarted() if stream.origin == TRANSCRIPT:  # No hook ran, so no reset was recorded.
            return Mark("compaction", "new context")
        case devices.DeviceReset():
            return Mark("reset", "reset")
        case devices.DevicePanicked():
            return Mark("panic", "panic")
    return None
