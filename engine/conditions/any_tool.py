"""A cue's `anyTool`: every call that reads, writes or runs something."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Outcome, Phrase
from hookledger.engine.context import MatchContext
from hookledger.events.calls import ToolCall
from hookledger.events.decisions import Trigger


class AnyTool(Condition):
    """Holds for a call of a file tool or of the shell."""

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if context.tool_kind not in ("read", "write", "shell"):
            return MISS
        tool = context.call.tool if isinstance(context.call, ToolCall) else context.tool_kind
        return Hit(Trigger("cue", "any tool", tool), (tool,))

    def describe(self) -> Phrase:
        return Phrase("using any tool", topic="any tool")
