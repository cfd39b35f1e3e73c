"""`output`: what a finished command or tool printed."""

from hookledger.engine.actions import WHOLE_CALL, Action
from hookledger.engine.conditions.base import (
    HOLDS,
    ON_TOOLS,
    Condition,
    Miss,
    Outcome,
    Phrase,
    Shape,
    Unknown,
    out_of_time,
    some,
)
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.outcome import NOT_FINISHED, require_finished_call
from hookledger.engine.context import MatchContext
from hookledger.engine.outcomes.judge import plain_output
from hookledger.events.calls import ToolCompleted, ToolFailed

_CUT = Unknown((), "only the head and tail of its output were kept", quiet=True)


def _printed(action: Action, context: MatchContext) -> tuple[str, ...]:
    return (plain_output(getattr(context.call, "output", "")),)


class Output(Condition):
    """Holds if one of the patterns occurs in the call's output, which all the commands of a line share."""

    def __init__(self, patterns: tuple[str, ...], owner: str) -> None:
        self._patterns, self._owner = patterns, owner

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if action.assumed == "any":
            return HOLDS
        if not isinstance(context.call, ToolCompleted | ToolFailed):
            return NOT_FINISHED
        found = context.search(_printed, self._owner, WHOLE_CALL)
        if any(found.of(pattern) for pattern in self._patterns):
            return HOLDS
        if slow := [pattern for pattern in self._patterns if context.time_budget.gave_up(self._owner, pattern)]:
            return out_of_time(slow[0])
        return _CUT if "output" in context.call.cut else Miss(f"its output lacks {some(self._patterns)}")

    def shapes(self) -> frozenset[Shape]:
        return ON_TOOLS

    def describe(self) -> Phrase:
        return Phrase("its output matches", self._patterns)


def read_output(key: Key) -> Condition:
    """A regular expression found in what a finished command or tool printed. `^` and `$` match at each line."""
    require_finished_call(key)
    return Output(tuple(f"(?m){pattern}" for pattern in key.patterns()), key.rule.owner)
