"""Reading a tool call, given a host's names for its tools and their arguments."""

from typing import Any, TypeGuard
from urllib.parse import unquote

from msgspec import Struct

from hookledger.engine.edits import patch_edits
from hookledger.engine.shell.patches import read_patch
from hookledger.events.calls import Access, Call, Edit, ToolCall, ToolCompleted, ToolFailed, ToolKind, Touch
from hookledger.handlers.hosts.fields import Fields, absolute

Names = tuple[str, ...]
ToolCallFields = dict[str, Any]  # The fields of a ToolCall that say what it does.
_EVERYWHERE = ("replace_all", "replaceAll", "allow_multiple", "expected_replacements")
_INSERTS = ("insert_line", "cell_id", "cellId", "cell_type", "edit_mode")  # The new text is not the whole file.


class ToolNames(Struct, frozen=True):
    """A host's names for its tools and their arguments.

    After `kinds`, each field lists the names under which an argument may come.
    """

    kinds: dict[str, ToolKind]
    path: Names = ("file_path", "path")
    new: Names = ("content", "new_string")
    old: Names = ("old_string",)
    several: Names = ()  # A list of edits or of paths.
    patch: Names = ()  # A text in the `apply_patch` format.
    folder: Names = ()  # Where a command runs.
    prompt: Names = ("prompt",)
    agent: Names = ("subagent_type",)
    listing: Names = ()  # Tools whose path is only where they look for names.
    relaying: Names = ()  # Tools that return the output of an earlier command.
    deleting: Names = ()  # Tools that remove their path.

    def read(self, tool: str, arguments: Fields, cwd: str) -> ToolCallFields:
        """Works out what a tool call does: its kind, command, files and text. Removes the arguments that it uses."""
        if tool not in self.kinds:  # A payload that was written by hand may spell it in another letter case.
            tool = next((name for name in self.kinds if name.lower() == tool.lower()), tool)
        kind = self.kinds.get(tool, "other")
        if kind == "shell":
            folder = arguments.text(*self.folder)
            moved = {"cwd": absolute(folder, cwd)} if folder and (cwd or folder.startswith("/")) else {}
            return {"kind": kind, "command": arguments.text("command"), **moved}
        if kind == "agent":
            prompt, agent = arguments.text(*self.prompt), arguments.text(*self.agent)
            return {"kind": kind, "prompt": prompt, "subagent_type": agent}
        if tool in self.relaying:  # That command may have printed a file of secrets, and this call does not name it.
            return {"kind": kind, "output": "[cut: an earlier command's output]"}
        if kind == "other" and tool.lower().startswith("mcp") and isinstance(arguments.remaining.get("command"), str):
            return {"kind": kind, "command": arguments.text("command")}
        if kind == "other" or tool in self.listing:
            return {"kind": kind}
        if kind != "write":
            return {"kind": kind, "files": _touches(self._paths_and_edits(arguments, cwd), "read")}
        return {"kind": kind, **self._read_write(tool, arguments, cwd)}

    def _read_write(self, tool: str, arguments: Fields, cwd: str) -> ToolCallFields:
        """The files that a writing tool touches, with the text that it adds and the text that it replaces."""
        for name in self.patch:
            if isinstance(text := arguments.remaining.get(name), str) and (patched := read_patch(text, cwd or "/"))[0]:
                arguments.take(name)
                return {"files": patched[0], "written": patched[1], "edits": tuple(patch_edits(text, cwd or "/"))}
        parts = self._paths_and_edits(arguments, cwd)
        if tool in self.deleting:
            return {"files": _touches(parts, "delete")}
        added: dict[str, list[str]] = {}
        edits = [self._edit(path, part) for path, part in parts]
        for edit in edits:
            added.setdefault(edit.path, []).append(edit.new)
        written = {path: "\n".join(filter(None, texts)) for path, texts in added.items()}
        replaced = "\n".join(filter(None, (edit.old for edit in edits)))
        is_whole = not replaced and not any(name in arguments.remaining for name in _INSERTS)
        changes = () if is_whole else tuple(edit for edit in edits if edit.old or edit.new)
        return {"files": _touches(parts, "write"), "written": written, "replaced": replaced, "edits": changes}

    def _edit(self, path: str, part: Fields) -> Edit:
        everywhere = any(part.remaining.get(name) for name in _EVERYWHERE)
        return Edit(path, part.text(*self.old), part.text(*self.new), everywhere)

    def _paths_and_edits(self, arguments: Fields, cwd: str) -> list[tuple[str, Fields]]:
        """Each path that is named, with the arguments that go with it."""
        named, listed = arguments.text(*self.path), arguments.take(*self.several)
        parts = [(named, arguments)]
        if isinstance(listed, str):
            listed = [listed]
        for item in listed if isinstance(listed, list) else ():
            part = Fields(item)
            parts.append((item if isinstance(item, str) else part.text(*self.path) or named, part))
        return [(absolute(_without_file_scheme(path), cwd), part) for path, part in parts if path]


def is_command_result(call: Call) -> TypeGuard[ToolCall]:
    """Whether a call brings the result of a shell command."""
    return isinstance(call, ToolCompleted | ToolFailed) and call.kind == "shell"


def _without_file_scheme(path: str) -> str:
    return unquote(path.removeprefix("file://")) if path.startswith("file:///") else path


def _touches(parts: list[tuple[str, Fields]], access: Access) -> tuple[Touch, ...]:
    """One touch for each distinct path."""
    return tuple(dict.fromkeys(Touch(path, access) for path, _ in parts))
