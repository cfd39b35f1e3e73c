"""Codex CLI. It speaks Claude Code's protocol, edits by patch, and reads files through the shell."""

from collections.abc import Iterable

from msgspec import structs

from hookledger.events.calls import Call, ToolCall
from hookledger.events.facts import CommandExited
from hookledger.handlers.hosts import claude
from hookledger.handlers.hosts.fields import Fields
from hookledger.handlers.hosts.host import Completed, Host, Payload, Wiring, is_stop, utf8_bytes
from hookledger.handlers.hosts.tools import ToolNames, is_command_result

_TOOLS = ToolNames(
    kinds={"Bash": "shell", "apply_patch": "write", "view_image": "read", "spawn_agent": "agent"},
    patch=("command", "input", "patch"),
    prompt=("message",),
    agent=("agent_type",),
)


def recognises(payload: Payload) -> bool:
    """Whether a payload is Codex's, by its transcript's name or by fields that only Codex sends."""
    transcript = Fields(payload).text("transcript_path")
    return transcript.rpartition("/")[2].startswith("rollout-") or ("turn_id" in payload and "model" in payload)


def _failed(payload: Payload) -> bool:
    """Whether a tool's result reports a failure.

    A command's result is its bare output, so only the transcript tells how it ended.
    """
    response = payload.get("tool_response")
    if payload.get("tool_name") == "apply_patch" and isinstance(response, str):
        return response.startswith("Exit code: ") and not response.startswith("Exit code: 0")
    return isinstance(response, dict) and response.get("isError") is True


def parse(payload: Payload) -> tuple[str, Call]:
    """Reads a payload as its session id and call. Codex has no event for a failed tool, so the result tells."""
    failed = payload.get("hook_event_name") == "PostToolUse" and _failed(payload)
    session_id, call = claude.parse(payload, _TOOLS.read, "PostToolUseFailure" if failed else "")
    if is_command_result(call) or _may_repeat(call):
        call = structs.replace(call, transcript=Fields(payload).text("agent_transcript_path", "transcript_path"))
    return session_id, call


def _may_repeat(call: Call) -> bool:
    """Whether a call is a stop after one that was held. Only the id of its message tells it from the next such stop."""
    return is_stop(call) and bool(call.extra.get("stop_hook_active")) and "message_id" not in call.extra


def _read_transcript(call: Call, entries: Iterable[Payload]) -> Completed | None:
    """Finds a command's exit status, or the id of the message with which a turn stopped."""
    for entry in entries:
        content = Fields(entry.get("payload"))
        if isinstance(call, ToolCall):
            item = Fields(content.take("item"))
            if item.text("id") == call.tool_use_id and (code := item.number("exit_code")) is not None:
                return call, [CommandExited(code=int(code))]
        elif role := content.text("role"):
            if role != "assistant":
                return None
            message_id = content.text("id") or entry.get("timestamp")
            return structs.replace(call, extra=call.extra | {"message_id": message_id}), []
    return None


HOST = Host(
    name="codex",
    title="Codex CLI",
    wiring=Wiring(
        files={"project": ".codex/hooks.json", "user": ".codex/hooks.json"},
        events=(
            *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "SubagentStop"),
            *("Stop", "PreCompact", "SessionEnd"),
        ),
        # It allows SessionEnd three seconds at most.
        entry=lambda event, command: {
            "type": "command",
            "command": command,
            "timeout": 3 if event == "SessionEnd" else 5,
        },
        moved_by=("CODEX_HOME", ".codex/"),
        any_shell=True,
        next_step="Start Codex, trust the project, and approve the hooks in /hooks. Until then it skips them.",
    ),
    recognises=recognises,
    parse=parse,
    render=claude.render,
    carries=claude.HOST.carries,
    limit=10_000,
    measure=utf8_bytes,
    tells_user=claude.tells_user,
    read_transcript=_read_transcript,
    runs_twice=True,
    may_repeat=_may_repeat,
)
