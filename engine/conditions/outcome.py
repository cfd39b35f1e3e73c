"""`outcome`: whether a finished command or tool passed."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    HOLDS,
    ON_TOOLS,
    Condition,
    Miss,
    Outcome,
    Phrase,
    Shape,
    Unknown,
)
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.outcomes.results import result_of
from hookledger.events.calls import ToolCompleted, ToolFailed

NOT_FINISHED = Miss("the call has not finished")
_NO_STATUS = Unknown(("the exit status of a command",), "its exit status was not recorded", quiet=True)
_NOT_SHOWN = Unknown((), "neither its exit status nor its output shows whether it passed", quiet=True)


class OutcomeIs(Condition):
    """Holds for a command or tool that is known to have ended in one of these ways."""

    def __init__(self, wanted: tuple[str, ...]) -> None:
        self._wanted = wanted

    def test(self, action: Action, context: MatchContext) -> Outcome:
        outcome = action.assumed
        if not outcome:
            if not isinstance(context.call, ToolCompleted | ToolFailed):
                return NOT_FINISHED
            result = result_of(action, context)
            if result.lacks_status:
                return _NO_STATUS
            outcome = result.outcome
        if outcome == "unknown":
            return _NOT_SHOWN
        return HOLDS if outcome == "any" or outcome in self._wanted else Miss(f"it {outcome}")

    def shapes(self) -> frozenset[Shape]:
        return ON_TOOLS

    def describe(self) -> Phrase:
        return Phrase(f"with the outcome {' or '.join(self._wanted)}")


def require_finished_call(key: Key) -> None:
    """Rejects a key that speaks of a finished call where it stands in a condition that is judged before the call."""
    if key.role == "before":
        key.fail("is known only after a call, so it cannot stand in `before`; put it in `need`")
    if key.role == "when" and key.rule.action in ("deny", "ask", "allow"):
        key.fail(f"is known only after a call, too late to {key.rule.action} it; use `action: inform`, or `need`")


def read_outcome(key: Key) -> Condition:
    """How a finished command or tool ended: `passed` or `failed`."""
    require_finished_call(key)
    return OutcomeIs(key.choices(("passed", "failed")))
