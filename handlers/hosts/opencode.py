"""opencode. It has no command hooks, so `opencode_plugin.js` runs the entry, with payloads in Claude Code's form."""

from msgspec import structs

from hookledger.events import calls
from hookledger.events.calls import Call
from hookledger.handlers.hosts import claude, generic
from hookledger.handlers.hosts.fields import Fields
from hookledger.handlers.hosts.host import Host, Payload, Wiring, utf16_units
from hookledger.handlers.hosts.tools import ToolNames, is_command_result

_TOOLS = ToolNames(
    kinds={
        "read": "read",
        **dict.fromkeys(("write", "edit", "multiedit", "apply_patch", "patch"), "write"),
        **dict.fromkeys(("grep", "glob", "list"), "search"),
        "bash": "shell",
        "task": "agent",
    },
    path=("filePath", "path"),
    new=("content", "newString"),
    old=("oldString",),
    several=("edits",),
    patch=("patchText",),
    folder=("workdir",),
    listing=("glob", "list"),
)


def parse(payload: Payload) -> tuple[str, Call]:
    """Reads a payload of the plugin as its session id and call."""
    fields = Fields(payload)
    fields.take("opencode")
    code = fields.number("exit_code")
    arguments = Fields(payload.get("tool_input"))
    if payload.get("tool_name") == "grep" and (glob := arguments.text("include")):
        fields.remaining["tool_input"] = arguments.remaining | {"glob": glob}  # By which a search in secrets is known.
    session_id, call = claude.parse(fields.remaining, _TOOLS.read, "PostToolUseFailure" if code else "")
    if is_command_result(call) and code is not None:
        call = structs.replace(call, exit_code=int(code))
    return session_id, call


HOST = Host(
    name="opencode",
    title="opencode",
    wiring=Wiring(
        files={"project": ".opencode/plugins/hookledger.js", "user": ".config/opencode/plugins/hookledger.js"},
        events=claude.HOST.wiring.events,
        entry=lambda event, command: {"command": command},
        plugin="opencode_plugin.js",
        moved_by=("XDG_CONFIG_HOME", ".config/"),
        grouped=False,
        next_step="Start opencode again.",
    ),
    recognises=lambda payload: payload.get("opencode") is True,
    parse=parse,
    render=generic.render,
    carries=claude.HOST.carries - {calls.ToolRequested},
    drops=lambda call: call.hook == "PostToolUseFailure",  # A tool's error is only announced to a plugin.
    limit=30_000,  # 60,000 arrived whole.
    measure=utf16_units,
    holds_stop=lambda call: False,
    tells_user=claude.tells_user,
    runs_twice=True,
    restarts_after_compaction=False,
)
