"""Splits a call into actions, the smallest pieces that a condition can test."""

import posixpath
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from msgspec import Struct, structs

from hookledger.engine.domains import command_domains, tool_domains
from hookledger.engine.paths import TouchedFile, within
from hookledger.engine.retrieval.prompt_text import typed
from hookledger.engine.shell.commands import FileUse, SimpleCommand
from hookledger.engine.shell.file_programs import KEY_FOLDERS
from hookledger.engine.shell.patches import absolute_path
from hookledger.engine.shell.script import Script, parse_shell
from hookledger.engine.time_budget import SHELL_PARSE, TimeBudget
from hookledger.engine.tool_names import mcp_names
from hookledger.events import limits
from hookledger.events.calls import (
    Access,
    Call,
    HookRejected,
    PromptSubmitted,
    SessionStarted,
    SubagentStarted,
    SubagentStopped,
    ToolCall,
    ToolKind,
    Touch,
    TurnStopped,
)
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Moment

Part = Literal["command", "files", "text"]
FIELD_ENDINGS = (".env", ".key")  # Files of secrets end so, and so do paths into a document.

_NO_SCRIPT = Script()
_PARTS: dict[str, frozenset[Part]] = {
    "shell": frozenset(["command", "files"]),
    "write": frozenset(["files", "text"]),
    "read": frozenset(["files"]),
    "search": frozenset(["files"]),
}
_LOST_WITH: dict[str, set[Part]] = {"command": {"command", "files"}, "files": {"files"}, "written": {"text"}}
_PATH_FIELDS = (
    "path", "paths", "file", "file_path", "file_paths", "filePath", "filepath", "filename",
    "relative_path", "absolute_path", "local_path", "pathInProject",
)  # fmt: skip
_FILE_TOOLS: dict[str, Access] = {"write_file": "write", "edit_file": "write", "create_file": "write"}
_FILE_TOOLS |= {"create_text_file": "write", "delete_file": "delete"}
_COPYING_TOOLS: dict[str, Access] = {"copy_file": "read", "move_file": "delete"}  # What each does to its `source`.
_NAMING_TOOL = lazy_pattern(r"[_-](?:file_info|metadata|stat|exists|list_dir(?:ectory)?|directory_tree)$")
_SEARCH_GLOBS = ("glob", "include", "include_pattern", "includePattern")
_parsed: dict[tuple[str, ...], Script] = {}  # Each command comes twice: before and after it runs.


class Action(Struct, frozen=True, eq=False):
    """One thing that a call does. With no field set, it stands for the call as a whole."""

    file: TouchedFile | None = None
    text: str | None = None  # What is written to the file, if that is known.
    command: SimpleCommand | None = None  # The command that it is, or that uses the file.
    use: FileUse | None = None  # How that command uses the file.
    domain: str = ""  # The host from which it fetches.
    moments: tuple[Moment, ...] = ()  # For a call that is about no tool: what it stands for, the most particular first.
    crossed: str = ""  # For news of a device: the limit that a reading has crossed.
    unread: bool = False  # It stands for whatever the call does that could not be read.
    assumed: str = ""  # An outcome to take for granted, to ask whether a command would meet a need.
    is_tree: bool = False  # If its file is a folder, all that lies in it is used too.
    is_search: bool = False  # Its file is only searched.
    is_folder: bool = False  # Its file was seen to be a folder.
    is_partial: bool = False  # Its folder or wildcard stands for more files than were listed.
    origin: str = ""  # The folder or wildcard that stands for its file, if the call does not name that.
    source: str = ""  # The file whose contents its file gets.

    @property
    def is_named(self) -> bool:
        """Whether the call names its file outright, and not by a folder, a wildcard, a search's filter or a guess."""
        return not self.origin and not (self.use and (self.use.is_wildcard or self.use.is_guess or not self.command))

    @property
    def generated_folder(self) -> str | None:
        """The dependency or build folder in which its file lies or, if a whole folder is used, that the folder is."""
        if self.file and self.file.relative and self.is_tree:
            return structs.replace(self.file, relative=f"{self.file.relative}/").generated_folder
        return self.file.generated_folder if self.file else None

    def shown(self, call: Call) -> str:
        """Names the action for a person: its moment, its command, its file or else its tool."""
        if self.moments:
            return f"the {self.moments[0]}"
        if self.command and self.command.views:
            return self.command.views[0]
        return self.file.shown if self.file else getattr(call, "tool", "")


WHOLE_CALL = Action()
UNREAD = Action(unread=True)


def read_command(
    call: Call, user_home: str, time_budget: TimeBudget, project: str = "", hookledger_home: str = ""
) -> Script:
    """Parses a call's command. If that takes too long, the script is empty and abandoned."""
    if not isinstance(call, ToolCall) or not call.command:
        return _NO_SCRIPT
    if SHELL_PARSE not in time_budget.abandoned:
        key = call.command, call.cwd, user_home, project, hookledger_home, call.tool
        is_powershell = call.tool.lower() == "powershell"
        if script := _parsed.get(key) or parse_shell(
            *key[:3], time_budget.timer(), project, is_powershell=is_powershell, hookledger_home=hookledger_home
        ):
            if len(_parsed) > limits.RECENT_CALLS:
                _parsed.clear()
            if len(call.command) <= limits.OUTPUT:
                _parsed[key] = script
            return script
        time_budget.abandoned.add(SHELL_PARSE)
    return Script(sound=False, abandoned=True)


def touches_of(call: Call, script: Script) -> tuple[Touch, ...]:
    """Lists the files that a call's tool or prompt names, and then those that its command uses."""
    return call.files + script.touches if isinstance(call, ToolCall | PromptSubmitted) else ()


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
    if script.abandoned:
        lost |= _LOST_WITH["command"]
    if len(script.touches) > limits.TOUCHES:
        lost.add("files")
    return frozenset(lost)


def place_file(touch: Touch, call: Call, project: str) -> TouchedFile:
    """Finds where a file lies in the project, and in which of the call's packages."""
    relative = within(touch.path, project)
    packages = (package for package in call.packages if relative and within(relative, package))
    return TouchedFile(touch.path, touch.access, relative, max(packages, key=len, default=""))


def moments_of(call: Call) -> tuple[Moment, ...]:
    """Names the moments that a call stands for. A prompt that a program wrote stands for none."""
    match call:
        case SessionStarted():
            return ("after-compaction", "session-start") if call.source == "compact" else ("session-start",)
        case SubagentStarted():
            return ("subagent-start",)
        case PromptSubmitted() if typed(call.prompt):
            return ("prompt",)
        case TurnStopped() | SubagentStopped():
            return ("subagent-stop",) if call.agent_id else ("stop",)
    return ()


def _search_uses(call: ToolCall) -> Iterator[FileUse]:
    """Yields the wildcard by which a search tool picks its files, at any depth."""
    if call.kind != "search":
        return
    glob = next((call.input[name] for name in _SEARCH_GLOBS if name in call.input), None)
    if not glob and call.files and posixpath.basename(call.files[0].path) in KEY_FOLDERS:
        yield FileUse(f"{call.files[0].path}/*", "read", is_search=True, is_wildcard=True)
    elif isinstance(glob, str) and glob and not glob.startswith("!"):
        folder = call.files[0].path if call.files else call.cwd
        name = glob[: limits.NAME] if "/" in glob else f"**/{glob[: limits.NAME]}"
        # One such as `*.json` is a search of the project, and stands only for its own spelling.
        is_particular = not posixpath.basename(name).startswith("*")
        yield FileUse(absolute_path(name, folder or "/"), "read", is_search=True, is_wildcard=is_particular)


def guessed_uses(call: ToolCall) -> Iterator[FileUse]:
    """Yields the files that an MCP tool is given, and so may read or, if its name says so, change."""
    if not (call.input and mcp_names(call)) or _NAMING_TOOL.search(call.tool):
        return
    access: Access = next((way for name, way in _FILE_TOOLS.items() if call.tool.lower().endswith(name)), "read")
    fields = dict.fromkeys(_PATH_FIELDS, access)
    if taken := next((way for name, way in _COPYING_TOOLS.items() if call.tool.lower().endswith(name)), None):
        fields |= {"source": taken, "destination": "write"}
    given = [(call.input.get(name), way) for name, way in fields.items()]
    paths = [(path, way) for value, way in given for path in (value if isinstance(value, list) else [value])]
    for path, way in paths[: limits.TOUCHES]:
        if isinstance(path, str) and path and len(path) <= limits.PATH:
            yield FileUse(absolute_path(path.removeprefix("file://"), call.cwd or "/"), way, is_guess=True)


def wide_uses(call: ToolCall, script: Script) -> list[FileUse]:
    """Lists the uses that may stand for other files than they name: folders, wildcards, and where copies go.

    Names like `.env` are among them, since one may be a virtual environment's folder, or a field such as `job.env`.
    """
    uses = [*_search_uses(call), *(use for command in script.commands for use in command.files)]
    wide = (use for use in uses if use.is_tree or use.is_wildcard or use.source or use.path.endswith(FIELD_ENDINGS))
    return list(dict.fromkeys(wide))[: limits.TOUCHES]


def _use_actions(use: FileUse, command: SimpleCommand | None, call: ToolCall, project: str) -> Iterator[Action]:
    """Yields an action for a use as it is named, and one for each file that it stands for."""
    covered = [one for one in call.covered if one.of == use.path and one.access == use.access]
    own = {one.status for one in covered if not one.path}
    is_bare_name = command and command.is_local and posixpath.dirname(use.path) == command.cwd
    if (use.unless_branch and "folder" not in own) or (use.is_guess and is_bare_name and "absent" in own):
        return  # The word was a branch or a field.
    named = Action(None, None, command, use, is_tree=use.is_tree, is_search=use.is_search, source=use.source)
    for file in _files_at(use.path, use.access, call, project):
        yield structs.replace(named, file=file, is_folder="folder" in own, is_partial="partial" in own)
    for one in (one for one in covered if one.path and bool(one.source) == bool(use.source)):
        for file in _files_at(one.path, use.access, call, project):
            is_folder = one.status == "folder"
            yield structs.replace(named, file=file, origin=use.path, source=one.source, is_folder=is_folder)


def _files_at(path: str, access: Access, call: Call, project: str) -> Iterator[TouchedFile]:
    """Yields a file under its own name, and under the one that a link leads to."""
    yield place_file(Touch(path, access), call, project)
    if target := call.links.get(path):
        yield place_file(Touch(target, access), call, project)


def _tool_actions(call: ToolCall, project: str) -> Iterator[Action]:
    """Yields an action for each file that a tool names."""
    for touch in call.files:
        for file in _files_at(touch.path, touch.access, call, project):
            text = call.written.get(file.path) if touch.access == "write" else None
            if text is not None and call.replaced:  # An edit to an import's line may leave the module's name out.
                text = f"{text}\n{call.replaced}"
            yield Action(file, text, is_tree=call.kind == "search", is_search=call.kind == "search")
    for use in _search_uses(call):
        yield from _use_actions(use, None, call, project)


def _command_actions(call: ToolCall, script: Script, project: str) -> Iterator[Action]:
    """Yields an action for each file of each command, and one for a command that has no file for certain."""
    observed = set(script.touches[: limits.TOUCHES])
    for command in script.commands:
        uses = [use for use in command.files if use.unless_branch or Touch(use.path, use.access) in observed]
        for use in uses:
            yield from _use_actions(use, command, call, project)
        if all(use.is_guess for use in uses):
            yield Action(command=command)


def _with_domains(actions: list[Action], call: ToolCall) -> Iterator[Action]:
    """Gives each action the first host from which its command or tool fetches, and adds an action for each other."""
    for _, group in groupby(actions, lambda action: id(action.command)):
        first, *others = group
        domains = command_domains(first.command) if first.command else tool_domains(call)
        for action in (first, *others):
            yield structs.replace(action, domain=domains[0]) if domains else action
        yield from (structs.replace(first, domain=domain) for domain in domains[1:])


def split_call(call: Call, script: Script, project: str) -> list[Action]:
    """Splits a call into its actions, in the order in which they would happen."""
    if call.fault:
        return []
    if not isinstance(call, ToolCall):
        return [Action(moments=moments)] if (moments := moments_of(call)) else []
    actions = list(_tool_actions(call, project))
    if call.kind in ("read", "write") and not (call.command or call.input):  # It has only the files that it names.
        return actions or [Action()]
    actions += _command_actions(call, script, project)
    if not actions and not (call.command and call.kind == "shell"):
        actions.append(Action())
    for use in guessed_uses(call):
        actions += _use_actions(use, None, call, project)
    return list(_with_domains(actions, call))
