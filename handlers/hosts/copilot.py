"""GitHub Copilot, in its CLI and in VS Code. The CLI has been run, and VS Code's part is from its documentation.

Both load the same files, Claude Code's among them. The CLI answers a camelCase registration with camelCase fields and
no event name. To any other, and VS Code to all, they send nearly Claude Code's payloads, plus a timestamp.
"""

from collections.abc import Iterable
from datetime import datetime

from msgspec import structs

from hookledger.events import calls, limits
from hookledger.events.calls import Call
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.handlers.hosts import claude
from hookledger.handlers.hosts.fields import Fields, decode_if_json
from hookledger.handlers.hosts.host import Completed, Host, Payload, Reply, Wiring, is_stop, utf8_bytes
from hookledger.handlers.hosts.tools import ToolCallFields, ToolNames, is_command_result

_COPILOT_EVENTS = {
    "SessionStart": "sessionStart",
    "UserPromptSubmit": "userPromptSubmitted",
    "PreToolUse": "preToolUse",
    "PostToolUse": "postToolUse",
    "PostToolUseFailure": "postToolUseFailure",
    "SubagentStart": "subagentStart",
    "SubagentStop": "subagentStop",
    "Stop": "agentStop",
    "PreCompact": "preCompact",
    "SessionEnd": "sessionEnd",
}
_CLAUDE_EVENTS = {own_name: event for event, own_name in _COPILOT_EVENTS.items()}
# The first row whose fields are all there names the event. `result_type` is what is left of an oversized result.
_EVENT_BY_FIELDS = (
    (("tool_name", "tool_result"), "PostToolUse"),
    (("tool_name", "result_type"), "PostToolUse"),
    (("tool_name", "error"), "PostToolUseFailure"),
    (("tool_name",), "PreToolUse"),
    (("error",), "errorOccurred"),
    (("agent_name", "stop_reason"), "SubagentStop"),
    (("agent_name",), "SubagentStart"),
    (("stop_reason",), "Stop"),
    (("trigger",), "PreCompact"),
    (("transformed_prompt",), "userPromptTransformed"),
    (("source",), "SessionStart"),
    (("initial_prompt",), "SessionStart"),
    (("prompt",), "UserPromptSubmit"),
    (("reason",), "SessionEnd"),
)
_TOOLS = ToolNames(
    kinds={
        **claude.TOOLS.kinds,
        **dict.fromkeys(("view", "read_file"), "read"),
        **dict.fromkeys(("create", "edit", "str_replace", "str_replace_editor", "apply_patch"), "write"),
        **dict.fromkeys(("create_file", "createFile", "editFiles", "insert_edit_into_file"), "write"),
        **dict.fromkeys(("replace_string_in_file", "multi_replace_string_in_file", "edit_notebook_file"), "write"),
        **dict.fromkeys(("bash", "powershell", "run_in_terminal", "runTerminalCommand"), "shell"),
        **dict.fromkeys(("grep", "rg", "glob", "grep_search", "file_search", "semantic_search", "list_dir"), "search"),
        **dict.fromkeys(("task", "runSubagent"), "agent"),
    },
    path=("path", "filePath", "file_path"),
    new=("file_text", "new_str", "content", "newString", "code", "newCode", "new_string"),
    old=("old_str", "oldString", "old_string"),
    several=("replacements", "files", "edits", "paths"),
    patch=("input", "patch", "command"),
    agent=("agent_type", "agentName", "subagent_type"),
    relaying=("read_bash", "write_bash", "read_powershell", "write_powershell", "get_terminal_output"),
    listing=("glob", "Glob", "list_dir"),
)
_EXITED = lazy_pattern(r"<[^<>\n]*(?:completed|exited) with exit code (-?\d{1,10})>\s*\Z")
_RUNNING = lazy_pattern(r"<command [^<>]*(?:started in (?:detached )?background|is still running)[^<>]*>\s*\Z")
_OWN_TRANSCRIPT = lazy_pattern(r"(?i)[/\\](?:session-state|GitHub\.copilot[\w-]*)[/\\]")
_HUMP = lazy_pattern(r"(?<=[a-z])[A-Z]")


def recognises(payload: Payload) -> bool:
    """Whether a payload has the camelCase fields of Copilot's CLI."""
    return "session_id" not in payload and ("sessionId" in payload or "toolName" in payload)


def _imitates(payload: Payload) -> bool:
    """Whether a payload in Claude Code's shape is Copilot's.

    Other agents add a timestamp too, but they name a transcript of their own in every call.
    """
    if transcript := Fields(payload).text("transcript_path"):
        return "timestamp" in payload and bool(_OWN_TRANSCRIPT.search(transcript))
    return "timestamp" in payload and "permission_mode" not in payload and "transcript_path" not in payload


def _snake_case(payload: object) -> Fields:
    """An object's fields, with camelCase names turned into snake_case."""
    return Fields({_HUMP.sub(lambda hump: "_" + hump[0].lower(), k): v for k, v in Fields(payload).remaining.items()})


def _read_tool(tool: str, arguments: Fields, cwd: str) -> ToolCallFields:
    """Reads a tool call. The editing tool also views files, which counts as a read."""
    if glob := arguments.text("includePattern"):
        arguments.remaining["glob"] = glob  # By which a search in secrets is known.
    viewing = tool in ("str_replace_editor", "Edit") and arguments.remaining.get("command") == "view"
    return _TOOLS.read("view" if viewing else tool, arguments, cwd)


def _claude_event(fields: Fields, named: str) -> str:
    """Claude Code's name for the event: from the name that was given or, without one, from the fields present."""
    if named:
        return _CLAUDE_EVENTS.get(named, named)
    present = {name for name, value in fields.remaining.items() if value is not None}
    return next((event for required, event in _EVENT_BY_FIELDS if present.issuperset(required)), "")


def _with_ending(call: calls.ToolCall) -> Call:
    """Adds how a command ended. Its result is a "success" whatever the status, which the last line of the text has."""
    end = call.output[-limits.PATH :]
    if exited := _EXITED.search(end):
        call = structs.replace(call, exit_code=int(exited[1]))
        return calls.ToolFailed(**structs.asdict(call)) if call.exit_code else call
    return structs.replace(call, background=bool(_RUNNING.search(end) or call.input.get("isBackground")))


def _join_parent(fields: Fields, event: str) -> str:
    """Moves a subagent's call, which names the subagent as its session, into its parent's. Returns the event to record.

    Its prompt is no user's, and its stop is reported again as the subagent's, so nothing is decided on those two.
    """
    parent, agent_id = fields.text("parent_agent_id"), fields.remaining.get("agent_id")
    if not parent or agent_id != fields.remaining.get("session_id"):
        return event
    fields.remaining["session_id"] = parent
    return "InSubagent" if event in ("UserPromptSubmit", "Stop") else event


def _milliseconds(timestamp: object) -> float:
    """A timestamp as Unix milliseconds, whether it is given so or in ISO 8601. It is 0 if it is neither."""
    if isinstance(timestamp, int | float):
        return timestamp
    try:
        return round(datetime.fromisoformat(str(timestamp)).timestamp() * 1000)
    except (ValueError, OverflowError):
        return 0


def _read_transcript(call: Call, entries: Iterable[Payload]) -> Completed | None:
    """Finds the main agent's last message, once the transcript has caught up with the stop. It lags by 100 ms."""
    stopped_at, caught_up = _milliseconds(call.extra.get("timestamp")), False
    for entry in entries:
        caught_up = caught_up or _milliseconds(entry.get("timestamp")) >= stopped_at
        if entry.get("type") == "assistant.message" and "agentId" not in entry:
            message = Fields(entry.get("data")).text("content")
            return (structs.replace(call, output=message), []) if caught_up else None
    return None


def parse(payload: Payload) -> tuple[str, Call]:
    """Reads a payload as its session id and call, by rewriting it in Claude Code's form."""
    fields = _snake_case(payload)
    named = fields.text("hook_event_name")
    event = _claude_event(fields, named)
    fields.remaining["hook_event_name"] = _COPILOT_EVENTS.get(
        event, event
    )  # As installed, whatever shape the call came in.
    fields.rename(tool_args="tool_input", response="last_assistant_message")
    if "tool_name" in fields.remaining:
        fields.remaining["tool_input"] = decode_if_json(fields.take("tool_input"))
    if given := fields.take("tool_result"):
        result = _snake_case(given)
        fields.remaining["tool_response"] = result.text("text_result_for_llm") or given
        if event == "PostToolUse" and result.text("result_type") not in ("success", ""):
            event = "PostToolUseFailure"
    if fields.remaining.get("source") == "new":
        fields.remaining["source"] = "startup"
    if event in ("SubagentStart", "SubagentStop"):
        fields.remaining["agent_type"] = name = fields.text("agent_type", "agent_name")
        if event == "SubagentStart" and not fields.remaining.get("agent_id"):
            # Older CLIs give no id at the start, and what the subagent is told must not count as told to its parent.
            fields.remaining["agent_id"] = f"{name}@{payload.get('timestamp', '')}"
    if event == "UserPromptSubmit" and "transcript_path" in fields.remaining:
        fields.remaining["from_editor"] = True  # The CLI's prompts name no transcript.
    event = _join_parent(fields, event)
    session_id, call = claude.parse(fields.remaining, _read_tool, event)
    if is_command_result(call):
        call = _with_ending(call)
    elif isinstance(call, calls.TurnStopped) and "stop_reason" in call.extra:  # The CLI's, which has no message.
        call = structs.replace(call, transcript=fields.text("transcript_path"))
    return session_id, structs.replace(call, extra=call.extra | {"hook_event_name": named}) if named else call


def render(call: Call, reply: Reply) -> Payload | None:
    """The JSON that the hook prints for a reply, or None if there is nothing to say.

    The CLI reads the top level and VS Code the inner object. Their named payloads look alike, so those get both.
    """
    named = call.extra.get("hook_event_name") or isinstance(call, calls.HookRejected)
    refused = is_stop(call) and reply.verdict
    output = {"decision": "block", "reason": reply.reason} if refused else claude.output_fields(reply)
    inner = (
        {"hookSpecificOutput": {"hookEventName": _CLAUDE_EVENTS.get(call.hook, call.hook), **output}} if named else {}
    )
    return {**output, **inner} if output else None


HOST = Host(
    name="copilot",
    title="GitHub Copilot",
    wiring=Wiring(
        files={
            "project": ".github/hooks/hookledger.json",
            "local": ".github/copilot/settings.local.json",
            "user": ".copilot/hooks/hookledger.json",
        },
        events=tuple(_CLAUDE_EVENTS),
        # Not "command": a teammate on Windows would run that in PowerShell, and a hook that fails denies the tool.
        entry=lambda event, command: {"type": "command", "bash": command, "timeoutSec": 5},
        moved_by=("COPILOT_HOME", ".copilot/"),
        grouped=False,
        top_level={"version": 1},
        any_shell=True,
        mcp_files={"project": ".github/mcp.json", "user": ".copilot/mcp-config.json"},
        mcp_keys={"tools": ["*"]},
        off_switches={"disableAllHooks": True},
        next_step="Start a new Copilot CLI session or VS Code chat, and trust the folder if it asks.",
    ),
    recognises=recognises,
    imitates=_imitates,
    parse=parse,
    render=render,
    with_ending=_with_ending,
    carries=claude.HOST.carries - {calls.ToolRequested},
    drops=lambda call: "from_editor" in call.extra,  # VS Code documents no text in reply to a prompt.
    limit=10_000,
    measure=utf8_bytes,
    read_transcript=_read_transcript,
    can_ask=True,
    runs_twice=True,
    restarts_after_compaction=False,
)
