"""The names by which a rule can speak of a tool, whichever host has it."""

from hookledger.events.calls import ToolCall
from hookledger.events.lazy_patterns import lazy_pattern

KIND_NAMES = ("shell", "search", "agent", "fetch")
SERVERLESS = "MCP:"  # Starts the name of an MCP tool on a host that does not say which server has it.
_FETCHING = frozenset(["webfetch", "web_fetch", "fetch_webpage", "fetch"])
_JOINED = lazy_pattern(r"mcp_(?!_)(.+)|([^:]+-.+)")  # `mcp_SERVER_TOOL` and `SERVER-TOOL`.


def kind_name(call: ToolCall) -> str:
    """Names the kind of a tool. Fetching is stored as `other`, which is all that release 0.1 can read."""
    return "fetch" if call.tool.lower() in _FETCHING else call.kind


def mcp_names(call: ToolCall) -> list[str]:
    """Spells an MCP tool as `mcp__SERVER__TOOL`. If it is not clear where the server's name ends, each way is given."""
    if call.tool.startswith("mcp__"):
        return [call.tool]
    given = call.extra.get("mcp_context")
    if isinstance(given, dict) and "server_name" in given and "tool_name" in given:
        return [f"mcp__{given['server_name']}__{given['tool_name']}"]
    if call.tool.startswith(SERVERLESS):
        return [f"mcp__{call.extra.get('mcp_server_name', '')}__{call.tool.removeprefix(SERVERLESS)}"]
    if not (found := _JOINED.fullmatch(call.tool)):
        return []
    joined, mark = (found[1], "_") if found[1] else (found[2], "-")
    return [f"mcp__{joined[:at]}__{joined[at + 1 :]}" for at, character in enumerate(joined) if character == mark]


def names_of(call: ToolCall) -> tuple[str, ...]:
    """Lists a tool's names: the host's own, the one that it has on every host, and its kind."""
    names = [call.tool, *mcp_names(call)]
    if (kind := kind_name(call)) in KIND_NAMES:
        names.append(kind)
    return tuple(dict.fromkeys(names))
