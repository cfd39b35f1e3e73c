"""`wipesData`: a query that drops or empties a table, through a client, an inline script or an MCP tool."""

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
)
from hookledger.engine.conditions.command_words import without_command
from hookledger.engine.conditions.file_place import if_true
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.queries import (
    WIPING_WORDS,
    command_queries,
    input_queries,
    is_query_tool,
    is_wiping_tool,
    wiping_statement,
)
from hookledger.engine.tool_names import mcp_names
from hookledger.events import limits
from hookledger.events.calls import ToolCall
from hookledger.events.decisions import Trigger
from hookledger.events.display import cut

_QUERY_UNREAD = Unknown(("the whole of a tool's input that was cut",))


def _mcp_tool(context: MatchContext) -> str:
    """Names the MCP tool that is called, or returns ""."""
    return next(iter(mcp_names(context.call)), "") if isinstance(context.call, ToolCall) else ""


def _tool_names(action: Action, context: MatchContext) -> tuple[str, ...]:
    return (_mcp_tool(context),)


def _queries(action: Action, context: MatchContext) -> tuple[str, ...]:
    """Gives the texts that an action may send to a database."""
    call, command = context.call, action.command
    queries = [*command_queries(command, context.invocations(command))] if command else []
    if isinstance(call, ToolCall) and (tool := _mcp_tool(context)):
        queries += input_queries(tool, {"command": call.command, **call.input})
    return tuple(queries)


class WipesData(Condition):
    """Holds for an action that drops or empties a table, a collection or a whole database."""

    def test(self, action: Action, context: MatchContext) -> Outcome:
        tool, shown = _mcp_tool(context), action.shown(context.call)
        statement = next(filter(None, map(wiping_statement, _queries(action, context))), "")
        if statement or is_wiping_tool(tool):
            detail = f"runs `{cut(statement, limits.NAME)}`" if statement else "drops or empties a table"
            return Hit(Trigger("command", "wipesData", shown, detail), (shown,))
        if is_query_tool(tool) and "input" in context.call.cut:
            return _QUERY_UNREAD
        if not action.command and (outcome := without_command(action, context)) is not MISS:
            return outcome
        return Miss("it drops or empties no table")

    def needles(self) -> list[Needle]:
        return [Needle(_queries, WIPING_WORDS), Needle(_tool_names, "^mcp__")]

    def shapes(self) -> frozenset[Shape]:
        return ON_TOOLS

    def describe(self) -> Phrase:
        return Phrase("dropping or emptying a table", topic="commands")


def read_wipes_data(key: Key) -> Condition:
    """`true` for a query that drops or empties a table, through any client or MCP tool."""
    return if_true(key, WipesData())
