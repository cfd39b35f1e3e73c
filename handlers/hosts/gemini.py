"""Gemini CLI. It has its own events and tools, no id for a tool call, and drops text that is sent before one."""

import re
from collections.abc import Iterable

from msgspec import structs

from hookledger.events import calls, limits
from hookledger.events.calls import Call
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.handlers.hosts import claude
from hookledger.handlers.hosts.fields import Fields, as_text
from hookledger.handlers.hosts.host import Completed, Host, Payload, Reply, Wiring, utf16_units
from hookledger.handlers.hosts.tools import ToolNames, is_command_result

_CLAUDE_EVENTS = {
    "SessionStart": "SessionStart",
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
    "PreCompress": "PreCompress",
    "SessionEnd": "SessionEnd",
}
_OWN_EVENTS = {*_CLAUDE_EVENTS, "BeforeModel", "AfterModel", "BeforeToolSelection"} - {"SessionStart", "SessionEnd"}
_TOOLS = ToolNames(
    kinds={
        **dict.fromkeys(("read_file", "read_many_files"), "read"),
        **dict.fromkeys(("write_file", "replace"), "write"),
        **dict.fromkeys(("glob", "grep_search", "search_file_content", "list_directory"), "search"),
        "run_shell_command": "shell",
        "invoke_agent": "agent",
    },
    path=("file_path", "absolute_path", "dir_path", "path"),
    several=("paths",),
    folder=("dir_path", "directory"),
    agent=("agent_name",),
    relaying=("read_background_output",),
    listing=("glob", "list_directory"),
)
# It escapes angle brackets in a hook's text, so the first closing tag is the real one.
_ECHO = lazy_pattern(r"\A(?:<hook_context>[^<]*</hook_context>\s*)+")
# Only a command that failed has one of these two lines among those that follow its output.
_BAD_END = lazy_pattern(
    r"^(?:Exit Code: (-?[1-9]\d{0,9})|Signal: \w+)(?:\n(?:Background PIDs|Process Group PGID): .*)*"
    r"(?:\n</untrusted_context>)?\s*\Z",
    re.MULTILINE,
)
_NOT_FINISHED = lazy_pattern(
    r"(?:<untrusted_context>\s*)?Command (?:was (?:automatically )?cancelled|(moved to|is running in) )"
)
_FILE_HEADING = lazy_pattern(r"^--- (/.+) ---$", re.MULTILINE)


def recognises(payload: Payload) -> bool:
    """Whether a payload is Gemini CLI's, by its transcript's place or its event's name."""
    fields = Fields(payload)
    own_transcript = "timestamp" in payload and "/.gemini/tmp/" in fields.text("transcript_path")
    return own_transcript or fields.text("hook_event_name") in _OWN_EVENTS


def _rewrite_tool_call(fields: Fields) -> bool:
    """Puts a tool's arguments and result in Claude Code's form, and returns whether the tool failed.

    `returnDisplay` is dropped: it only repeats them, whole files too.
    """
    tool, given = fields.remaining.get("tool_name"), fields.take("tool_response")
    response = Fields(given)
    error = response.take("error")
    output = as_text(response.take("llmContent") if isinstance(given, dict) else given)
    _rewrite_arguments(fields, tool, output)
    failed = bool(error or (tool == "run_shell_command" and _BAD_END.search(output[-limits.PATH :])))
    if _TOOLS.kinds.get(as_text(tool)) != "write" or failed:  # An edit's result quotes the new file.
        fields.remaining["tool_response"] = output or Fields(error).text("message") or as_text(error)
    if error:
        fields.remaining["error_type"] = Fields(error).text("type") or "unknown"
    return failed


def _rewrite_arguments(fields: Fields, tool: object, output: str) -> None:
    """Names the files of the tools that take globs, under the arguments that other hosts use."""
    arguments = Fields(fields.remaining.get("tool_input"))
    if tool == "read_many_files":  # Only its result says for certain which files it read.
        listed = arguments.remaining.get("include")
        plain = [p for p in listed if isinstance(p, str) and "*" not in p] if isinstance(listed, list) else []
        fields.remaining["tool_input"] = {"paths": [*plain, *_FILE_HEADING.findall(output)], **arguments.remaining}
    elif tool in ("grep_search", "search_file_content") and (glob := arguments.text("include_pattern", "include")):
        fields.remaining["tool_input"] = arguments.remaining | {"glob": glob}  # By which a search in secrets is known.


def _with_ending(call: calls.ToolCall) -> Call:
    """Adds how a command ended, which only the text of its result tells."""
    unfinished = _NOT_FINISHED.match(call.output)
    if isinstance(call, calls.ToolFailed):
        found = _BAD_END.search(call.output[-limits.PATH :])
        return structs.replace(call, exit_code=int(found[1])) if found and found[1] else call
    if call.input.get("is_background") or (unfinished and unfinished[1]):
        return structs.replace(call, background=True)
    return call if unfinished else structs.replace(call, exit_code=0)


def parse(payload: Payload) -> tuple[str, Call]:
    """Reads a payload as its session id and call, by rewriting it in Claude Code's form."""
    fields = Fields(payload)
    event = _CLAUDE_EVENTS.get(Fields(payload).text("hook_event_name"), "")
    if event in ("PreToolUse", "PostToolUse"):
        failed = _rewrite_tool_call(fields)
        if failed and event == "PostToolUse":
            event = "PostToolUseFailure"
    elif event == "UserPromptSubmit":  # The text sent at the session's start comes back before the first prompt.
        fields.remaining["prompt"] = _ECHO.sub("", fields.text("prompt"))
    elif event == "Stop":
        fields.take("prompt")
        answers = fields.text("prompt_response")
        if payload.get("stop_hook_active"):  # It repeats the answers that were sent back. See _read_transcript.
            answers = answers.rstrip().rpartition("\n")[2]
        fields.remaining["last_assistant_message"] = answers
    elif event == "PreCompress" and payload.get("trigger") == "manual":
        event = "PreCompact"  # That is /compress. An automatic one precedes every request, and means nothing.
    elif not event:  # These repeat the conversation, or an edit, files of secrets included.
        fields.take("llm_request", "llm_response", "details")
    session_id, call = claude.parse(fields.remaining, _TOOLS.read, event)
    if event == "Stop":
        call = structs.replace(call, transcript=Fields(payload).text("transcript_path"))
    return session_id, _with_ending(call) if is_command_result(call) else call


def _read_transcript(call: Call, entries: Iterable[Payload]) -> Completed | None:
    """Finds the model's last message. The payload joins all of a turn's messages, and only its last line is sure."""
    last = next((entry for entry in entries if entry.get("type") in ("gemini", "user")), {})
    if last.get("type") == "gemini" and isinstance(call, calls.TurnStopped) and not last.get("toolCalls"):
        return structs.replace(call, output=as_text(last.get("content"))), []
    return None


def render(call: Call, reply: Reply) -> Payload | None:
    """The JSON that the hook prints for a reply. Gemini CLI cannot ask, so any verdict denies."""
    if reply.verdict:
        return {"decision": "deny", "reason": reply.reason, **claude.notice_field(call, reply)}
    return claude.render(call, reply)


def _drops_text(call: Call) -> bool:
    """Whether text sent in reply to this call never reaches the model.

    After a tool's error the model gets only its message. A command's exit code is no such error.
    """
    return "error_type" in call.extra or (isinstance(call, calls.SessionStarted) and call.source == "clear")


def _escaped_units(text: str) -> int:
    """Measures a text as Gemini CLI gives it to the model, with `&lt;` and `&gt;` for angle brackets."""
    return utf16_units(text) + 3 * (text.count("<") + text.count(">"))


HOST = Host(
    name="gemini",
    title="Gemini CLI",
    wiring=Wiring(
        files={"project": ".gemini/settings.json", "user": ".gemini/settings.json"},
        events=tuple(_CLAUDE_EVENTS),
        entry=lambda event, command: {"type": "command", "name": "hookledger", "command": command, "timeout": 5000},
        moved_by=("GEMINI_CLI_HOME", ""),
        comments=True,
        mcp_files={"project": ".gemini/settings.json", "user": ".gemini/settings.json"},
        off_switches={"hooksConfig.enabled": False},
        off_list="hooksConfig.disabled",
        next_step="Start a new Gemini CLI session, and trust the folder if it asks.",
    ),
    recognises=recognises,
    parse=parse,
    render=render,
    with_ending=_with_ending,
    carries=frozenset({calls.SessionStarted, calls.PromptSubmitted, calls.ToolCompleted, calls.ToolFailed}),
    drops=_drops_text,
    limit=30_000,  # The text ends a command's output, of which the last 32,000 units survive truncation.
    measure=_escaped_units,
    tells_user=claude.tells_user,
    read_transcript=_read_transcript,
    restarts_after_compaction=False,
    project_variable="GEMINI_PROJECT_DIR",
)
