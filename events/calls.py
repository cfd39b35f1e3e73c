"""Call events: one for each time a host runs the hook, in terms that are the same for every host."""

from typing import Any, ClassVar, Literal

from hookledger.events.base import Event, Value

ToolKind = Literal["read", "write", "shell", "search", "agent", "other"]
Access = Literal["read", "write", "delete"]


class Touch(Value, frozen=True):
    """A file that a tool call uses. The path is absolute and normalised."""

    path: str
    access: Access = "read"


IN_COMMAND = "command"  # Among a call's `secrets`, it stands for the command.


class Edit(Value, frozen=True):
    """One replacement in a file. Without `old`, the new text is put in somewhere."""

    path: str
    old: str = ""
    new: str = ""
    everywhere: bool = False
    moved_from: str = ""


class Covered(Value, frozen=True):
    """Something that a call's folder or wildcard, `of`, stands for. Without a `path`, it speaks of `of` itself."""

    of: str
    access: Access = "read"
    path: str = ""
    source: str = ""  # The file that is copied or moved there.
    status: Literal["file", "folder", "absent", "partial"] = "file"  # "partial": there was too much to list.


class Call(Event, frozen=True, kw_only=True):
    """A host ran the hook."""

    BULKY: ClassVar[tuple[str, ...]] = ("extra",)

    hook: str = ""  # The host's own name for the moment.
    cwd: str = ""
    agent_id: str | None = None  # None for the main agent.
    agent_type: str = ""
    extra: dict[str, Any] = {}  # Fields of the payload that have no place below.
    transcript: str = ""  # A file whose end holds what the payload lacks. It is emptied before the call is stored.
    ended: dict[str, int] = {}  # The background commands whose end it reports: each one's exit status, by its `task`.

    # Set by the pipeline, not by adapters.
    call_id: str = ""  # Minted by the client, so that a retry is known as one.
    fingerprint: str = ""  # Equal for one call that arrives through two registrations.
    via: str = ""  # The host that the entry was installed for, if another host ran it, or "plugin".
    cut: tuple[str, ...] = ()  # Fields that were shortened or left out.
    packages: tuple[str, ...] = ()  # Package folders below the project root that the call touches.
    links: dict[str, str] = {}  # Touched paths that symbolic links lead elsewhere, and where to.
    spooled: bool = False  # Answered without the ledger, so only guards ran.
    fault: str = ""  # The error that kept the call from being matched. The service's log has the details.


class SessionStarted(Call, frozen=True, kw_only=True, tag="session.started"):
    """A session began, or began again. `source` is startup, resume, fork, clear or compact."""

    source: str = "startup"


class SessionEnded(Call, frozen=True, kw_only=True, tag="session.ended"):
    """The host closed the session."""

    reason: str = ""


class PromptSubmitted(Call, frozen=True, kw_only=True, tag="prompt.submitted"):
    """The user sent a prompt."""

    BULKY = ("extra", "prompt")

    prompt: str = ""
    files: tuple[Touch, ...] = ()  # Those that it mentions as `@path`, which the host reads without a tool.


class ToolCall(Call, frozen=True, kw_only=True):
    """One side, before or after, of a tool's use."""

    BULKY = ("extra", "command", "written", "replaced", "prompt", "input", "output", "covered")

    tool: str = ""  # The host's own name for it.
    kind: ToolKind = "other"
    tool_use_id: str = ""
    files: tuple[Touch, ...] = ()  # Those the tool names. A command's files come from parsing it.
    command: str = ""
    written: dict[str, str] = {}  # By path, the text that goes in: a whole file or an edit's new text.
    replaced: str = ""  # The text that an edit takes out.
    prompt: str = ""  # What a subagent is launched with,
    subagent_type: str = ""  # and as what.
    input: dict[str, Any] = {}  # The tool's other arguments.
    output: str = ""  # Head and tail of the result or the error.
    duration_ms: float | None = None
    exit_code: int | None = None  # A command's status, where the host's payload tells it.
    background: bool = False  # The command has only been started.
    task: str = ""  # The host's name for such a command, if the host will report its end.
    pairing: str = ""  # Set by the pipeline where the host gives no id: a digest that both sides of one use share.
    # The written files that did not exist before, from the project's root if they lie in it. None if nobody looked.
    created: tuple[str, ...] | None = None
    covered: tuple[Covered, ...] = ()  # Only what some rule in force, or the list of files of secrets, could match.
    worktree_folders: tuple[str, ...] = ()  # Where it runs git in other worktrees of the project's repository.
    secrets: tuple[str, ...] | None = None  # The files that gain a token of a known shape. None if no rule asked.
    edits: tuple[Edit, ...] = ()  # From the adapter for the observer. They are not redacted, and so never stored.

    @property
    def use_id(self) -> str:
        """What pairs a request with its result."""
        return self.tool_use_id or self.pairing


class ToolRequested(ToolCall, frozen=True, kw_only=True, tag="tool.requested"):
    """The model asked for a tool, which has not run yet."""


class ToolCompleted(ToolCall, frozen=True, kw_only=True, tag="tool.completed"):
    """A tool has run. A command's `exit_code` may still say that it failed."""


class ToolFailed(ToolCall, frozen=True, kw_only=True, tag="tool.failed"):
    """The host reported an error in place of a tool's result."""


class TurnStopped(Call, frozen=True, kw_only=True, tag="turn.stopped"):
    """The main agent stopped, unless a rule sends it back."""

    BULKY = ("extra", "output")

    output: str = ""  # Head and tail of the model's last message.
    interrupted: bool = False  # The user or an error ended the turn, and not the model.


class CompactionStarted(Call, frozen=True, kw_only=True, tag="compaction.started"):
    """The host is about to replace a context with its summary."""

    trigger: str = ""


UNIDENTIFIED = "unidentified"  # The `agent_id` of a subagent's start or stop that came without one.


class SubagentStarted(Call, frozen=True, kw_only=True, tag="subagent.started"):
    """A subagent began, with a context of its own."""


class SubagentStopped(Call, frozen=True, kw_only=True, tag="subagent.stopped"):
    """A subagent stopped, unless a rule sends it back."""

    BULKY = ("extra", "output")

    output: str = ""


class HookReceived(Call, frozen=True, kw_only=True, tag="hook.received"):
    """A moment on which no decision depends."""


class HookRejected(Call, frozen=True, kw_only=True, tag="hook.rejected"):
    """The payload could not be read. `requested` is the kind of tool that it seemed to ask for, if any."""

    reason: Literal["empty", "unreadable", "oversized"]
    detail: str = ""
    size: int = 0
    requested: ToolKind | None = None
