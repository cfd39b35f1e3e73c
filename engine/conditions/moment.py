"""`moments`: a point in the life of a session, such as its start."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Outcome, Phrase
from hookledger.engine.context import MatchContext
from hookledger.events import calls
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Moment


def moments_of(call: calls.Call) -> tuple[Moment, ...]:
    """Names the moments that a call stands for, the most particular first. A device's come as facts, not as calls."""
    match call:
        case calls.SessionStarted(source="compact"):
            return "after-compaction", "session-start"
        case calls.SessionStarted():
            return ("session-start",)
        case calls.SubagentStarted():
            return ("subagent-start",)
    return ()


class AtMoment(Condition):
    """Holds for a call that stands for one of the moments."""

    def __init__(self, moments: tuple[Moment, ...]) -> None:
        self._moments = moments

    def test(self, action: Action, context: MatchContext) -> Outcome:
        for moment in moments_of(context.call):
            if moment in self._moments:
                return Hit(Trigger("moment", moment))
        return MISS

    def describe(self) -> Phrase:
        return Phrase("the moment is", self._moments, "moments")
