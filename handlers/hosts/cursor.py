"""Cursor. Built from its documentation. It also runs the hooks in Claude Code's settings, with its own payloads."""

from msgspec import structs

from hookledger.events import calls
from hookledger.events.calls import Call
from hookledger.handlers.hosts import claude
from hookledger.handlers.hosts.fields import Fields, decode_if_json
from hookledger.handlers.hosts.host import Host, Payload, Reply, Wiring, is_stop, utf16_units
from hookledger.handlers.hosts.tools import ToolNames, is_command_result

_CLAUDE_EVENTS = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "preToolUse": "PreToolUse",
    "postToolUse": "PostToolUse",
    "postToolUseFailure": "PostToolUseFailure",
    "subagentStart": "SubagentStart",
    "subagentStop": "SubagentStop",
    "stop": "Stop",
    "preCompact": "PreCompact",
    "sessionEnd": "SessionEnd",
}
# Events for one kind of tool, with its arguments at the top. They repeat those above, so they are not installed.
_SINGLE_TOOL_EVENTS = {
    "beforeShellExecution": ("PreToolUse", "Shell"),
    "afterShellExecution": ("PostToolUse", "Shell"),
    "beforeReadFile": ("PreToolUse", "Read"),
    "afterFileEdit": ("PostToolUse", "Write"),
}
_TOOLS = ToolNames(
    kinds={
        **claude.TOOLS.kinds,
        **dict.fromkeys(("StrReplace", "Delete", "EditNotebook", "ApplyPatch"), "write"),
        "Shell": "shell",
    },
    path=("file_path", "path", "target_file", "target_notebook"),
    new=("content", "contents", "new_string"),
    several=("edits",),
    patch=("input", "patch"),
    folder=("working_directory", "cwd"),
    listing=("Glob",),
    deleting=("Delete",),
)


def recognises(payload: Payload) -> bool:
    """Whether a payload has a field that only Cursor sends."""
    return "cursor_version" in payload or "workspace_roots" in payload or "conversation_id" in payload


def _cut_short(call: Call) -> bool:
    """Whether the user or an error ended the turn that a stop reports."""
    return call.extra.get("status") in ("aborted", "error")


def parse(payload: Payload) -> tuple[str, Call]:
    """Reads a payload as its session id and call, by rewriting it in Claude Code's form."""
    fields, hook = Fields(payload), Fields(payload).text("hook_event_name")
    event, roots = _CLAUDE_EVENTS.get(hook, ""), fields.take("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    fields.remaining["cwd"] = fields.text("cwd") or root
    fields.take("user_email", "content")  # The first is nobody's business, and the second a whole file.
    if hook in _SINGLE_TOOL_EVENTS:
        event, fields.remaining["tool_name"] = _SINGLE_TOOL_EVENTS[hook]
        fields.remaining["tool_input"] = {name: fields.take(name) for name in ("command", "file_path", "edits")}
        fields.rename(output="tool_response")
    elif event in ("SubagentStart", "SubagentStop"):
        fields.rename(subagent_id="agent_id", subagent_type="agent_type", summary="last_assistant_message")
        fields.rename(parent_conversation_id="conversation_id")
    elif event == "PostToolUseFailure":
        fields.rename(error_message="error")
    fields.take("edits", "result_json")
    fields.rename(conversation_id="session_id", duration="duration_ms")
    code = None
    if "tool_name" in fields.remaining:
        fields.remaining["tool_input"] = decode_if_json(fields.take("tool_input"))
        fields.remaining["tool_response"] = result = decode_if_json(fields.take("tool_output", "tool_response"))
        code = Fields(result).number("exitCode")
        if event == "PostToolUse" and code:
            event = "PostToolUseFailure"
    session_id, call = claude.parse(fields.remaining, _TOOLS.read, event)
    if is_command_result(call) and code is not None:
        call = structs.replace(call, exit_code=int(code))
    elif isinstance(call, calls.TurnStopped) and _cut_short(call):
        call = structs.replace(call, interrupted=True)
    return session_id, call


def render(call: Call, reply: Reply) -> Payload:
    """The JSON that the hook prints for a reply, which is at least an empty object.

    Some versions take silence for a broken hook, and block the tool. "allow" is not ours to give.
    """
    if reply.verdict and is_stop(call):
        return {"followup_message": reply.reason}
    if reply.verdict:
        return {"permission": "deny", "agent_message": reply.reason, "user_message": reply.reason}
    if isinstance(call, calls.PromptSubmitted):
        return {"continue": True}
    return {"additional_context": reply.context} if reply.context else {}


HOST = Host(
    name="cursor",
    title="Cursor",
    wiring=Wiring(
        files={"project": ".cursor/hooks.json", "user": ".cursor/hooks.json"},
        events=tuple(_CLAUDE_EVENTS),
        entry=lambda event, command: {"command": command, "timeout": 5},
        grouped=False,
        top_level={"version": 1},
        any_shell=True,
        needs_output=True,
        mcp_files={"project": ".cursor/mcp.json", "user": ".cursor/mcp.json"},
        next_step="Start a new Cursor chat in a trusted workspace. Restart Cursor if its Hooks settings list none.",
    ),
    recognises=recognises,
    parse=parse,
    render=render,
    carries=frozenset({calls.SessionStarted, calls.ToolCompleted, calls.ToolFailed}),
    drops=lambda call: (
        call.hook in _SINGLE_TOOL_EVENTS or call.hook == "postToolUseFailure"
    ),  # The last, in older versions.
    limit=10_000,  # It documents none, so this is the smallest that any host has.
    measure=utf16_units,
    holds_stop=lambda call: is_stop(call) and not _cut_short(call),
    runs_twice=True,
    restarts_after_compaction=False,
    project_variable="CURSOR_PROJECT_DIR",
)
