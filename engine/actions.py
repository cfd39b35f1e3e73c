"""Splits a call into actions, the smallest pieces that a condition can test."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from hookledger.engine.paths import TouchedFile, within
from hookledger.engine.shell.script import Script, parse_shell
from hookledger.engine.time_budget import SHELL_PARSE, TimeBudget
from hookledger.events import limits
from hookledger.events.calls import Call, HookRejected, ToolCall, ToolKind, Touch

Part = Literal["command", "files", "text"]

_NO_SCRIPT = Script()
_PARTS: dict[str, frozenset[Part]] = {
    "shell": frozenset(["command", "files"]),
    "write": frozenset(["files", "text"]),
    "read": frozenset(["files"]),
    "search": frozenset(["files"]),
}
_LOST_WITH: dict[str, set[Part]] = {"command": {"command", "files"}, "files": {"files"}, "written": {"text"}}
_parsed: dict[tuple[str, str, str], Script] = {}  # Each command comes twice: before and after it runs.


class Action(Struct, frozen=True, eq=False):
    """One thing that a call does. With no field set, it stands for the call as a whole."""

    file: TouchedFile | None = None
    text: str | None = None  # What is written to the file, if that is known.
    unread: bool = False  # It stands for whatever the call does that could not be read.


WHOLE_CALL = Action()
UNREAD = Action(unread=True)


def read_command(call: Call, user_home: str, time_budget: TimeBudget) -> Script:
    """Parses a call's command. If that takes too long, the script is empty and not sound."""
    if not isinstance(call, ToolCall) or not call.command:
        return _NO_SCRIPT
    if SHELL_PARSE not in time_budget.abandoned:
        key = call.command, call.cwd, user_home
        if script := _parsed.get(key) or parse_shell(*key, time_budget.timer()):
            if len(_parsed) > limits.RECENT_CALLS:
                _parsed.clear()
            if len(call.command) <= limits.OUTPUT:
                _parsed[key] = script
            return script
        time_budget.abandoned.add(SHELL_PARSE)
    return Script(sound=False)


def touches_of(call: Call, script: Script) -> tuple[Touch, ...]:
    """Lists the files that a call's tool names, and then those that its command uses."""
    return call.files + script.touches if isinstance(call, ToolCall) else ()


def tool_kind(call: Call) -> ToolKind | None:
    """Returns the kind of tool that a call is about, even if its payload was rejected."""
    if isinstance(call, HookRejected):
        return call.requested
    return call.kind if isinstance(call, ToolCall) else None


def unread_parts(call: Call, script: Script) -> frozenset[Part]:
    """Names the parts of a tool call that are not all there, because of a limit, a bad payload or a fault."""
    if call.fault or isinstance(call, HookRejected):
        return _PARTS.get(tool_kind(call) or "", frozenset())
    lost = {part for field in call.cut for part in _LOST_WITH.get(field, ())}
    if len(script.touches) > limits.TOUCHES:
        lost.add("files")
    return frozenset(lost)


def place_file(touch: Touch, call: Call, project: str) -> TouchedFile:
    """Finds where a file lies in the project, and in which of the call's packages."""
    relative = within(touch.path, project)
    packages = (package for package in call.packages if relative and within(relative, package))
    return TouchedFile(touch.path, touch.access, relative, max(packages, key=len, default=""))


def _with_link_targets(call: Call, script: Script) -> Iterator[Touch]:
    for touch in touches_of(call, script)[: limits.TOUCHES]:
        yield touch
        if target := call.links.get(touch.path):
            yield Touch(target, touch.access)


def split_call(call: Call, script: Script, project: str) -> list[Action]:
    """Returns an action for each file of a call: under its own name, and under the one that a link leads to."""
    if not isinstance(call, ToolCall) or call.fault:
        return []
    actions = []
    for touch in dict.fromkeys(_with_link_targets(call, script)):
        text = call.written.get(touch.path) if touch.access == "write" else None
        if text is not None and call.replaced:  # An edit to an import's line may keep the module's name out of it.
            text = f"{text}\n{call.replaced}"
        actions.append(Action(place_file(touch, call, project), text))
    return actions
