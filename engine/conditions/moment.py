"""`moments` and `moment`: a point in the life of a session, such as its start."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import AT_MOMENTS, MISS, Condition, Hit, Outcome, Phrase, Shape
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.events.decisions import Trigger
from hookledger.events.rules import MOMENTS, Moment


class AtMoment(Condition):
    """Holds at one of the moments."""

    def __init__(self, moments: tuple[Moment, ...]) -> None:
        self._moments = moments
        self.is_for_devices = any(moment.startswith("device-") for moment in moments)

    def test(self, action: Action, context: MatchContext) -> Outcome:
        for moment in action.moments:
            if moment in self._moments:
                return Hit(Trigger("moment", moment))
        return MISS

    def shapes(self) -> frozenset[Shape]:
        return AT_MOMENTS

    def describe(self) -> Phrase:
        return Phrase("the moment is", self._moments, "moments")


def require_advice(key: Key) -> None:
    """Rejects a key that speaks of a device where it could never hold. A device's news comes with no call to stop."""
    if key.role != "when" or key.rule.action != "inform":
        key.fail("is news of a device, which can only be told; put it in the `when` of a rule with `action: inform`")


def read_moment(key: Key) -> Condition:
    """A point in the session: a prompt, a stop, a start, or trouble on a device."""
    condition = AtMoment(key.choices(("prompt", "stop", "subagent-stop", *MOMENTS)))
    if condition.is_for_devices:
        require_advice(key)
    return condition
