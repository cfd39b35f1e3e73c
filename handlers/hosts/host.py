"""What an adapter states about its host. Deciders and the installer consult this, and name no host themselves."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import Struct

from hookledger.events.calls import Call, SubagentStopped, ToolCall, TurnStopped
from hookledger.events.facts import Fact

Payload = dict[str, Any]
Scope = Literal["project", "local", "user"]
Completed = tuple[Call, list[Fact]]  # A call with what its transcript adds, and the facts found there.


class Reply(Struct, frozen=True):
    """What the model is to read, and whether the tool call is stopped. At a stop, "deny" sends the agent back."""

    context: str = ""
    verdict: Literal["ask", "deny"] | None = None
    reason: str = ""
    notice: str = ""  # For the user only. It is left out where the host would not show it.


class Wiring(Struct, frozen=True):
    """Where the host's hooks are registered, and in what form."""

    files: dict[Scope, str]  # From the project or, for "user", from the home folder.
    events: tuple[str, ...]
    entry: Callable[[str, str], dict[str, Any]]  # The hook object for an event and a command.
    plugin: str = ""  # For a host without command hooks: the file in this folder that is installed as `files`.
    moved_by: tuple[str, str] = ("", "")  # A variable that moves the user's files, and the folder that it stands for.
    grouped: bool = True  # Whether an event lists groups of hook objects, or the objects themselves.
    top_level: dict[str, Any] = {}
    comments: bool = False
    any_shell: bool = False  # Whether the user's own shell may run the command. It need not be a POSIX one.
    needs_output: bool = False  # Whether a hook that prints nothing may count as broken.
    mcp_files: dict[Scope, str] = {}  # JSON files in which it looks for "mcpServers".
    mcp_keys: dict[str, Any] = {}  # What it wants in a server object, beyond the usual.
    off_switches: dict[str, bool] = {}  # Dotted keys of its settings, and the value that turns all hooks off.
    off_list: str = ""  # The dotted key that lists the names of single hooks that are turned off.
    managed_folders: tuple[str, ...] = ()  # Where an administrator's settings are, on each operating system.
    managed_only: str = ""  # The key of those that stops all hooks but theirs.
    plugin_list: str = ""  # The user's file that says where installed plugins are.
    legacy_file: str = ""  # Where a project's hooks once stood. The host no longer reads it.
    next_step: str = ""  # What the user must still do.


def is_stop(call: Call) -> bool:
    """Whether a call says that an agent, the main one or a subagent, has finished its turn."""
    return isinstance(call, TurnStopped | SubagentStopped)


class Host(Struct, frozen=True):
    """One coding agent: how to read its payloads, how to answer them, and what it can show the model."""

    name: str
    title: str
    wiring: Wiring
    recognises: Callable[[Payload], bool]  # Whether a payload is this host's, whoever the entry was installed for.
    parse: Callable[[Payload], tuple[str, Call]]  # The session id and the call. Never raises.
    render: Callable[[Call, Reply], Payload | None]
    carries: frozenset[type[Call]]  # The moments at which text reaches the model.
    limit: int  # The most text in one reply that the model is shown whole,
    measure: Callable[[str], int]  # and its unit.
    # Adds how a command ended to its result, if the text tells. Release 0.1 stored results without that.
    with_ending: Callable[[ToolCall], Call] = lambda call: call
    drops: Callable[[Call], bool] = lambda call: False  # Calls at those moments whose text is lost all the same.
    imitates: Callable[[Payload], bool] = lambda payload: False  # Whether one that looks like Claude Code's is its own.
    holds_stop: Callable[[Call], bool] = is_stop  # Whether the reply to a call can send its agent back to work.
    tells_user: Callable[[Call], bool] = lambda call: False  # Whether the user is shown the notice in that reply.
    # Given the last entries of the call's `transcript`, newest first. None if what it needs is not among them.
    read_transcript: Callable[[Call, Iterable[Payload]], Completed | None] = lambda call, entries: (call, [])
    can_ask: bool = False
    runs_twice: bool = False  # Whether one entry in two settings files runs twice.
    may_repeat: Callable[[Call], bool] = lambda call: False  # Whether the next call can have the very same payload.
    restarts_after_compaction: bool = True  # Otherwise the start of a compaction is the only sign of it.
    project_variable: str = ""


def utf16_units(text: str) -> int:
    """The length of a text as JavaScript counts it."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def utf8_bytes(text: str) -> int:
    """The length of a text in bytes of UTF-8."""
    return len(text) if text.isascii() else len(text.encode())
