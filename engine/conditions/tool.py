"""`tool`: a glob for the name of a tool, or the name of its kind."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    MISS,
    ON_TOOLS,
    Condition,
    Hit,
    Miss,
    Needle,
    Outcome,
    Phrase,
    Shape,
    Unknown,
    some,
)
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.near_misses import likeness
from hookledger.engine.context import MatchContext
from hookledger.engine.globs import glob_matches, glob_regex
from hookledger.engine.tool_names import KIND_NAMES, names_of
from hookledger.events.calls import ToolCall
from hookledger.events.decisions import Trigger

_NO_SERVER = "mcp____"


def _names(action: Action, context: MatchContext) -> tuple[str, ...]:
    if not isinstance(context.call, ToolCall):
        return ()
    return tuple(name.lower() for name in names_of(context.call))


class ToolIs(Condition):
    """Holds for each action of a tool that has one of these names, in any letter case."""

    def __init__(self, globs: tuple[str, ...]) -> None:
        self._written = {glob.strip().lower(): glob for glob in globs}
        self._globs = tuple(self._written)
        self._mcp_tools = tuple(glob[5:].partition("__")[2] or "*" for glob in self._globs if glob.startswith("mcp__"))

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not isinstance(call := context.call, ToolCall):
            return self._test_kind(context.tool_kind) if context.tool_kind else MISS
        names = _names(action, context)
        for name in names:
            if glob := glob_matches(self._globs, name):
                return Hit(Trigger("path", self._written[glob], call.tool), (call.tool,))
        for name in names:
            if name.startswith(_NO_SERVER) and glob_matches(self._mcp_tools, name.removeprefix(_NO_SERVER)):
                return Unknown(("the server of an MCP tool",), "the host does not say which server has this tool")
        if not context.explains:
            return MISS
        alike, glob = max((likeness(glob, call.tool, regex=False), glob) for glob in self._written.values())
        return Miss(f"the tool is {call.tool}, not {some(self.describe().values, ' or ')}", alike, glob)

    def _test_kind(self, kind: str) -> Outcome:
        """Tests a call whose payload was rejected, so that only the kind of its tool is known."""
        could_be = [glob for glob in self._globs if glob not in KIND_NAMES and not glob.startswith("mcp__")]
        if kind == "other":
            could_be = [glob for glob in self._globs if glob == "fetch" or glob not in KIND_NAMES]
        return Unknown(("the name of the tool",)) if could_be or kind in self._globs else MISS

    def needles(self) -> list[Needle]:
        patterns = [glob_regex(glob) or "" for glob in self._globs]
        if self._mcp_tools:
            patterns.append(f"^{_NO_SERVER}")
        return [Needle(_names, pattern) for pattern in patterns]

    def shapes(self) -> frozenset[Shape]:
        return ON_TOOLS

    def describe(self) -> Phrase:
        return Phrase("using the tool", tuple(self._written.values()), "tools")


def read_tool(key: Key) -> Condition:
    """A glob for the tool's name, such as `mcp__db__*`, or one of the kinds `shell`, `search`, `agent` and `fetch`."""
    return ToolIs(key.globs())
