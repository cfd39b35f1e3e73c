"""Any other agent. Its payload is hookledger's own, and names the agent, under which its sessions are recorded."""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from hookledger.events import calls
from hookledger.events.calls import Access, Call, Edit, ToolKind, Touch
from hookledger.handlers.hosts import claude
from hookledger.handlers.hosts.fields import Fields, absolute
from hookledger.handlers.hosts.host import Host, Payload, Reply, Wiring, utf8_bytes
from hookledger.handlers.hosts.mentions import mentioned_files

NAME = "generic"
# The other hosts' names, and those of streams that are no agent's. A replay would take their abilities for the agent's.
TAKEN_NAMES = ("claude", "codex", "gemini", "cursor", "copilot", "opencode", "device", "hookledger")
_HOST_NAME = rf"^(?!(?:{'|'.join(TAKEN_NAMES)})$)[a-z][a-z0-9._-]{{0,39}}$(?!\n)"

EventName = Literal[
    "session.started",
    "prompt.submitted",
    "tool.requested",
    "tool.completed",
    "tool.failed",
    "subagent.started",
    "subagent.stopped",
    "turn.stopped",
    "session.ended",
]


class File(Struct, forbid_unknown_fields=True):
    """A file that a tool uses."""

    path: Annotated[str, Meta(min_length=1, description="Absolute, or from `cwd`.")]
    access: Access = "read"
    text: Annotated[str, Meta(description="What is written: the whole file, or an edit's new text.")] = ""
    replaced: Annotated[str, Meta(description="The text that an edit takes out.")] = ""


class Tool(Struct, forbid_unknown_fields=True):
    """One use of a tool. Send the same object before and after it runs."""

    name: str
    kind: Annotated[ToolKind | None, Meta(description="Without it, `command` or `files` tell.")] = None
    id: Annotated[str, Meta(description="Pairs a request with its result. Unique in the session.")] = ""
    command: Annotated[str, Meta(description="A POSIX shell command line.")] = ""
    files: list[File] = []
    input: Annotated[dict[str, Any], Meta(description="The tool's other arguments.")] = {}


class GenericCall(Struct, forbid_unknown_fields=True):
    """One call of `hookledger hook generic`."""

    host: Annotated[str, Meta(pattern=_HOST_NAME, description="Your agent's name.")]
    session_id: Annotated[str, Meta(min_length=1)]
    event: EventName
    cwd: Annotated[str, Meta(description="The agent's folder: absolute, or from the caller's (the default).")] = ""
    agent_id: Annotated[str, Meta(description="In every call of a subagent.")] = ""
    agent_type: str = ""
    source: Literal["startup", "resume", "clear", "compact"] = "startup"
    prompt: Annotated[str, Meta(description="What the user typed, or what a tool of kind `agent` asks for.")] = ""
    tool: Tool | None = None
    output: Annotated[str, Meta(description="A tool's result or error, or the last message before a stop.")] = ""
    exit_code: Annotated[int, Meta(ge=-(2**31), le=2**32)] | None = None
    background: Annotated[bool, Meta(description="The command has only been started.")] = False
    interrupted: Annotated[bool, Meta(description="The user ended the turn, so it is not held.")] = False
    extra: Annotated[dict[str, Any], Meta(description="Anything else to record.")] = {}


def schema() -> dict[str, Any]:
    """The JSON Schema of a payload."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(GenericCall)}


def _kind(tool: Tool) -> ToolKind:
    if tool.kind:
        return tool.kind
    if tool.command:
        return "shell"
    if tool.files:
        return "read" if all(file.access == "read" for file in tool.files) else "write"
    return "other"


def _tool_call(sent: GenericCall, cwd: str) -> Call:
    if (tool := sent.tool) is None:
        raise ValueError(f"{sent.event} needs `tool`")
    kind: type[calls.ToolCall] = calls.ToolRequested
    if sent.event != "tool.requested":
        kind = calls.ToolFailed if sent.event == "tool.failed" or sent.exit_code else calls.ToolCompleted
    added: dict[str, list[str]] = {}
    for file in tool.files:
        if file.access == "write":
            added.setdefault(absolute(file.path, cwd), []).append(file.text)
    return kind(
        tool=tool.name,
        kind=_kind(tool),
        tool_use_id=tool.id,
        command=tool.command,
        files=tuple(dict.fromkeys(Touch(absolute(file.path, cwd), file.access) for file in tool.files)),
        written={path: "\n".join(texts) for path, texts in added.items()},
        replaced="\n".join(file.replaced for file in tool.files if file.replaced),
        edits=tuple(Edit(absolute(file.path, cwd), file.replaced, file.text) for file in tool.files if file.replaced),
        prompt=sent.prompt,
        input=tool.input,
        output=sent.output,
        exit_code=sent.exit_code,
        background=sent.background,
    )


def _call(sent: GenericCall, cwd: str) -> Call:
    """The call that a payload stands for, without the fields that all calls have. Raises ValueError."""
    if sent.event.startswith("subagent.") and not sent.agent_id:
        raise ValueError(f"{sent.event} needs `agent_id`")
    match sent.event:
        case "session.started":
            return calls.SessionStarted(source=sent.source)
        case "prompt.submitted":
            return calls.PromptSubmitted(prompt=sent.prompt, files=mentioned_files(sent.prompt, cwd))
        case "subagent.started":
            return calls.SubagentStarted()
        case "subagent.stopped":
            return calls.SubagentStopped(output=sent.output)
        case "turn.stopped":
            return calls.TurnStopped(output=sent.output, interrupted=sent.interrupted)
        case "session.ended":
            return calls.SessionEnded()
    return _tool_call(sent, cwd)


def _known_folder(cwd: str) -> str:
    """Normalises an absolute folder. A relative one gives "", so that `read_call` resolves it from the caller's."""
    return absolute(cwd, "/") if cwd.startswith("/") else ""


def _rejected(payload: Payload, cause: str) -> calls.HookRejected:
    """Records a payload that does not fit the schema. If it asks for a tool, the guards that could apply ask."""
    fields = Fields(payload)
    event, tool = fields.text("event"), Fields(payload.get("tool")).remaining or payload
    requested: ToolKind | None = None
    if event == "tool.requested":
        requested = "write" if "files" in tool and "command" not in tool else "shell"
    cwd = _known_folder(fields.text("cwd"))
    return calls.HookRejected(reason="unreadable", detail=cause, hook=event, cwd=cwd, requested=requested)


def parse(payload: Payload) -> tuple[str, Call]:
    """Reads a payload as its session id and call. One that does not fit the schema gives a HookRejected."""
    try:
        sent = msgspec.convert(payload, GenericCall)
        cwd = _known_folder(sent.cwd)
        call = _call(sent, cwd)
    except (ValueError, msgspec.ValidationError) as error:
        cause = str(error)
        if cause.endswith("`$.host`"):
            cause = f"`host` must be a short name in lower case, and none of {', '.join(TAKEN_NAMES)}"
        return Fields(payload).text("session_id"), _rejected(payload, cause)
    agent = {"agent_id": sent.agent_id or None, "agent_type": sent.agent_type}
    return sent.session_id, structs.replace(call, hook=sent.event, cwd=cwd, extra=sent.extra, **agent)


def render(call: Call, reply: Reply) -> Payload | None:
    """The reply's own fields that are not empty, and as `error` why a payload could not be read."""
    fields = structs.asdict(reply)
    if isinstance(call, calls.HookRejected):
        fields["error"] = call.detail or call.reason
    return {name: value for name, value in fields.items() if value} or None


HOST = Host(
    name=NAME,
    title="your agent",
    wiring=Wiring(files={}, events=(), entry=lambda event, command: {}),
    recognises=lambda payload: True,
    parse=parse,
    render=render,
    carries=claude.HOST.carries,
    limit=100_000,  # Above the budgets in the settings, so those decide.
    measure=utf8_bytes,
    tells_user=lambda call: True,
    can_ask=True,
)


def named(name: object) -> Host:
    """The generic host under an agent's own name, if that is one that it may have."""
    if isinstance(name, str) and re.match(_HOST_NAME, name):
        return structs.replace(HOST, name=name, title=name)
    return HOST
