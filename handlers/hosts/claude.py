"""Claude Code. Other hosts borrow its payloads and envelopes, so their adapters call into this one."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import structs

from hookledger.events import calls, limits
from hookledger.events.calls import Call
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.calls import is_secret_file
from hookledger.handlers.hosts.fields import Fields, absolute, as_text
from hookledger.handlers.hosts.host import Host, Payload, Reply, Wiring, is_stop, utf16_units
from hookledger.handlers.hosts.mentions import mentioned_files
from hookledger.handlers.hosts.tools import ToolCallFields, ToolNames, is_command_result

ToolReader = Callable[
    [str, Fields, str], ToolCallFields
]  # From a tool's name, its arguments and the working directory.

TOOLS = ToolNames(
    kinds={
        **dict.fromkeys(("Read", "NotebookRead"), "read"),
        **dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit"), "write"),
        **dict.fromkeys(("Bash", "Monitor", "PowerShell"), "shell"),
        **dict.fromkeys(("Glob", "Grep"), "search"),
        **dict.fromkeys(("Agent", "Task"), "agent"),
    },
    path=("file_path", "notebook_path", "path"),
    new=("content", "new_string", "new_source"),
    several=("edits",),
    relaying=("BashOutput", "TaskOutput"),
    listing=("Glob",),
)
_TOOL_EVENTS: dict[str, type[calls.ToolCall]] = {
    "PreToolUse": calls.ToolRequested,
    "PostToolUse": calls.ToolCompleted,
    "PostToolUseFailure": calls.ToolFailed,
}
# Events that carry text at most: the type of call, and the payload's name for each of its fields.
_TEXT_EVENTS: dict[str, tuple[type[Call], dict[str, str]]] = {
    "SessionEnd": (calls.SessionEnded, {"reason": "reason"}),
    "Stop": (calls.TurnStopped, {"output": "last_assistant_message"}),
    "PreCompact": (calls.CompactionStarted, {"trigger": "trigger"}),
    "SubagentStart": (calls.SubagentStarted, {}),
    "SubagentStop": (calls.SubagentStopped, {"output": "last_assistant_message"}),
}
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", *_TOOL_EVENTS, "SubagentStart", "SubagentStop"),
    *("Stop", "PreCompact", "SessionEnd"),
)
_SPELLINGS = {event.lower(): event for event in _EVENTS}  # For payloads that were written by hand.
_ENDING_FIELD = lazy_pattern(r"^(backgroundTaskId|returnCodeInterpretation|interrupted(?=: true$)): ", re.MULTILINE)
_EXIT_CODE = lazy_pattern(r"Exit code (\d{1,3})\b")
_TASK_ENDED = lazy_pattern(
    r"<task-notification>\s*<task-id>([\w-]{1,64})</task-id>(?:\s*<[\w-]+>[^<\n]*</[\w-]+>){1,8}\s*"
    r"<summary>Background command .{0,2000}?(?:\(exit code (0)\)|failed with exit code (\d{1,3}))</summary>"
)


def recognises(payload: Payload) -> bool:
    """Whether a payload is certainly Claude Code's.

    Others imitate its shape, so this only keeps its own calls from being taken for theirs.
    """
    return "prompt_id" in payload or "/.claude/projects/" in Fields(payload).text("transcript_path")


def _tool_fields(fields: Fields, cwd: str, reader: ToolReader) -> dict[str, Any]:
    """Takes a tool's name, arguments and result out of a payload, as the fields of a ToolCall."""
    tool, given = fields.text("tool_name"), fields.take("tool_input")
    arguments = Fields(given if isinstance(given, dict) else {"input": given})
    described = reader(tool, arguments, cwd)
    response = fields.take("error", "tool_response")
    if isinstance(response, dict) and described["kind"] == "write":
        response = None  # It repeats the edit and the whole old file. The new file is observed instead.
    elif isinstance(response, dict) and isinstance(file := response.get("file"), dict):
        response = file.get("content", file)
    own = {
        "tool": tool,
        "tool_use_id": fields.text("tool_use_id"),
        "input": arguments.rest(),
        "output": as_text(response),
        "duration_ms": fields.number("duration_ms"),
    }
    if not response:
        described.pop("output", None)
    return own | described


def _drop_secret_file_contents(fields: Fields, cwd: str, reader: ToolReader) -> None:
    """Leaves only the paths in an unknown event that concerns a file of secrets.

    Events such as a request for permission repeat a tool call, and are otherwise kept as they came.
    """
    files = _tool_fields(Fields(fields.remaining), cwd, reader).get("files", ())
    if secret := [touch.path for touch in files if is_secret_file(touch.path)]:
        fields.take("tool_response")
        fields.remaining["tool_input"] = {"files": secret}


def _read_event(event: str, fields: Fields, cwd: str, reader: ToolReader) -> tuple[type[Call], dict[str, Any]]:
    """The type of call that an event is, and the fields that only that type has."""
    if event in _TOOL_EVENTS:
        return _TOOL_EVENTS[event], _tool_fields(fields, cwd, reader)
    if event == "SessionStart":
        return calls.SessionStarted, {"source": fields.text("source") or "startup"}
    if event == "UserPromptSubmit":
        prompt = fields.text("prompt")
        return calls.PromptSubmitted, {"prompt": prompt, "files": mentioned_files(prompt, cwd)}
    if event in _TEXT_EVENTS:
        kind, names = _TEXT_EVENTS[event]
        return kind, {ours: fields.text(theirs) for ours, theirs in names.items()}
    if event == "PostToolBatch":  # It repeats calls that have events of their own, files of secrets included.
        batch = fields.take("tool_calls")
        listed = map(Fields, batch if isinstance(batch, list) else ())
        fields.remaining["tool_calls"] = [f"{one.text('tool_name')} {one.text('tool_use_id')}" for one in listed]
    else:
        _drop_secret_file_contents(fields, cwd, reader)
    return calls.HookReceived, {}


def parse(payload: Payload, reader: ToolReader = TOOLS.read, event: str = "") -> tuple[str, Call]:
    """Reads a payload as its session id and call.

    Another host's adapter passes its own `reader`, and as `event` Claude Code's name for what happened.
    """
    fields = Fields(payload)
    session_id, hook, cwd = fields.text("session_id"), fields.text("hook_event_name"), fields.text("cwd")
    cwd = cwd and absolute(cwd, "/")
    if not event:
        event = hook = _SPELLINGS.get(hook.lower(), hook)
    kind, own = _read_event(event, fields, cwd, reader)
    if kind is not calls.SessionStarted:
        fields.take("transcript_path")  # The same in every call of a session.
    if kind is calls.ToolCompleted or event == "PostToolBatch":
        fields.take("prompt_id", "permission_mode", "effort")  # The request has them.
    agent_id, agent_type = fields.text("agent_id") or None, fields.text("agent_type")
    if kind in (calls.SubagentStarted, calls.SubagentStopped) and not agent_id:
        agent_id = calls.UNIDENTIFIED  # Or it would pass for the start or the end of the main agent.
    own = {"hook": hook, "cwd": cwd, "agent_id": agent_id, "agent_type": agent_type} | own
    return session_id, kind(extra=fields.rest(), **own)


def _with_ending(call: calls.ToolCall) -> Call:
    """Adds how a command ended. The fields of its result, other than stdout, are the last lines of `output`."""
    if isinstance(call, calls.ToolFailed):
        found = _EXIT_CODE.match(call.output)
        return structs.replace(call, exit_code=int(found[1])) if found else call
    marks = _ENDING_FIELD.findall(call.output[-limits.PATH :])
    if "backgroundTaskId" in marks or call.input.get("run_in_background") or call.tool == "Monitor":
        return structs.replace(call, background=True)
    if "interrupted" in marks:
        return call
    # Status 1 is no failure to Claude Code if the line ends in a program such as grep, whichever command gave it.
    return structs.replace(call, exit_code=1 if "returnCodeInterpretation" in marks else 0)


def _with_tasks(call: Call, response: object) -> Call:
    """Adds the background command that a call starts, or those whose end it reports."""
    if isinstance(call, calls.PromptSubmitted) and call.prompt.startswith("<task-notification>"):
        notices = call.prompt[: limits.WHOLE_TEXT].partition("<result>")[0]  # A subagent's result may quote anything.
        ended = {task: int(passed or failed) for task, passed, failed in _TASK_ENDED.findall(notices)}
        return structs.replace(call, ended=ended)
    if isinstance(call, calls.ToolCompleted) and call.tool in TOOLS.relaying:
        told = Fields(Fields(response).take("task") or response)
        task, code = told.text("task_id", "shellId"), told.number("exitCode")
        if task and code is not None and told.text("status") in ("completed", "failed"):
            return structs.replace(call, ended={task: int(code)})
    if isinstance(call, calls.ToolCompleted) and call.background:
        return structs.replace(call, task=Fields(response).text("backgroundTaskId"))
    return call


def _parse_own(payload: Payload) -> tuple[str, Call]:
    """Reads a payload of Claude Code itself."""
    if payload.get("hook_event_name") == "SubagentStop" and payload.get("agent_type") == "" and recognises(payload):
        # The model that wrote a compaction's summary is no subagent, and nothing else is heard of it.
        return parse(payload | {"agent_id": None, "last_assistant_message": None}, event="Summarised")
    session_id, call = parse(payload)
    call = _with_ending(call) if is_command_result(call) else call
    return session_id, _with_tasks(call, payload.get("tool_response"))


def output_fields(reply: Reply) -> Payload:
    """A reply's text and verdict, under Claude Code's names.

    No permissionDecision goes with mere advice: "allow" would skip the user's own permission prompt.
    """
    output = {"additionalContext": reply.context} if reply.context else {}
    if reply.verdict:
        output |= {"permissionDecision": reply.verdict, "permissionDecisionReason": reply.reason}
    return output


def tells_user(call: Call) -> bool:
    """Whether a `systemMessage` is shown. It is not while a session ends or is compacted."""
    return not isinstance(call, calls.SessionEnded | calls.CompactionStarted | calls.HookReceived | calls.HookRejected)


def notice_field(call: Call, reply: Reply) -> Payload:
    """A reply's text for the user, under Claude Code's name."""
    return {"systemMessage": reply.notice} if reply.notice and tells_user(call) else {}


def render(call: Call, reply: Reply) -> Payload | None:
    """The JSON that the hook prints for a reply, or None if there is nothing to say."""
    envelope = notice_field(call, reply)
    if is_stop(call):
        if reply.verdict:
            envelope |= {"decision": "block", "reason": reply.reason}
    elif output := output_fields(reply):
        envelope["hookSpecificOutput"] = {"hookEventName": call.hook, **output}
    return envelope or None


HOST = Host(
    name="claude",
    title="Claude Code",
    wiring=Wiring(
        files={
            "project": ".claude/settings.json",
            "local": ".claude/settings.local.json",
            "user": ".claude/settings.json",
        },
        events=_EVENTS,
        entry=lambda event, command: {"type": "command", "command": command, "timeout": 5},
        moved_by=("CLAUDE_CONFIG_DIR", ".claude/"),
        mcp_files={"project": ".mcp.json", "user": ".claude.json"},
        off_switches={"disableAllHooks": True},
        managed_folders=("/etc/claude-code", "/Library/Application Support/ClaudeCode"),
        managed_only="allowManagedHooksOnly",
        plugin_list=".claude/plugins/installed_plugins.json",
        legacy_file=".claude/hooks.json",
        next_step="Start a new Claude Code session.",
    ),
    recognises=recognises,
    parse=_parse_own,
    render=render,
    with_ending=_with_ending,
    carries=frozenset({calls.SessionStarted, calls.PromptSubmitted, calls.SubagentStarted, *_TOOL_EVENTS.values()}),
    limit=10_000,
    measure=utf16_units,
    tells_user=tells_user,
    can_ask=True,
    project_variable="CLAUDE_PROJECT_DIR",
)
