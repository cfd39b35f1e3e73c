"""`says`: the words of the user's prompt or, at a stop, of the agent's last message."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    AT_MOMENTS,
    HOLDS,
    MISS,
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
from hookledger.engine.context import MatchContext
from hookledger.events.calls import PromptSubmitted, SubagentStopped, TurnStopped

_LONGEST_SHOWN = 200  # A longer pattern would bury the rest of a description.
_PROMPT_UNREAD = Unknown(("the whole of a prompt that was cut",), "the prompt could not be read in full")


def _said(action: Action, context: MatchContext) -> tuple[str, ...]:
    if isinstance(context.call, TurnStopped | SubagentStopped):
        return (context.call.output,)
    return (context.typed,) if "prompt" in action.moments else ()


class Says(Condition):
    """Holds if one of the patterns occurs in what was said at this moment."""

    def __init__(self, patterns: tuple[str, ...], owner: str) -> None:
        self._patterns, self._owner = patterns, owner

    def test(self, action: Action, context: MatchContext) -> Outcome:
        found = context.search(_said, self._owner, action)
        if not found.texts:
            return MISS
        if any(found.of(pattern) for pattern in self._patterns):
            return HOLDS
        if slow := [pattern for pattern in self._patterns if context.time_budget.gave_up(self._owner, pattern)]:
            return out_of_time(slow[0])
        if isinstance(context.call, PromptSubmitted):
            return _PROMPT_UNREAD if "prompt" in context.call.cut else Miss(f"the prompt lacks {some(self._patterns)}")
        return Miss(f"the agent's last message lacks {some(self._patterns)}")

    def shapes(self) -> frozenset[Shape]:
        return AT_MOMENTS

    def describe(self) -> Phrase:
        if any(len(pattern) > _LONGEST_SHOWN for pattern in self._patterns):
            return Phrase("the message matches the rule's pattern", topic="prompts")
        return Phrase("the message matches", self._patterns, "prompts")


def read_says(key: Key) -> Condition:
    """A regular expression found in the user's prompt or, at a stop, in the agent's last message."""
    if "moment" not in key.around and key.role != "waive":
        key.fail("needs a moment beside it: add `moment: prompt` or `moment: stop`")
    return Says(key.patterns(), key.rule.owner)
