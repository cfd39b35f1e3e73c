"""Codex CLI. It speaks Claude Code's protocol, edits by patch, and reads files through the shell."""

from hookledger.events.calls import Call
from hookledger.handlers.hosts import claude
from hookledger.handlers.hosts.fields import Fields
from hookledger.handlers.hosts.host import Host, Payload, Wiring, utf8_bytes
from hookledger.handlers.hosts.tools import ToolNames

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

    A command's result is its bare output, so a failed command cannot be told from one that succeeded.
    """
    response = payload.get("tool_response")
    if payload.get("tool_name") == "apply_patch" and isinstance(response, str):
        return response.startswith("Exit code: ") and not response.startswith("Exit code: 0")
    return isinstance(response, dict) and response.get("isError") is True


def parse(payload: Payload) -> tuple[str, Call]:
    """Reads a payload as its session id and call. Codex has no event for a failed tool, so the result tells."""
    failed = payload.get("hook_event_name") == "PostToolUse" and _failed(payload)
    return claude.parse(payload, _TOOLS.read, "PostToolUseFailure" if failed else "")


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
    runs_twice=True,
)
