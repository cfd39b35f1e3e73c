"""Plays the steps of a short made-up session as Claude Code would send them. No command is ever run."""

import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.service.pipeline import Answer

Send = Callable[[str, Mapping[str, Any]], Answer]  # Takes a hook event's name, and the fields of its payload.


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    """One step. It has exactly one of the first eight fields; docs/rules.md describes them all."""

    run: str | None = None
    read: str | None = None
    write: str | None = None
    edit: str | None = None
    tool: str | None = None
    prompt: str | None = None
    stop: str | None = None
    compact: bool | None = None
    exit: int = 0
    output: str = ""
    content: str = ""
    old: str = ""
    new: str = ""
    input: dict[str, Any] = {}
    files: dict[str, str | None] = {}  # What it leaves on the disk. None deletes a file.
    branch: str | None = None
    agent: str | None = None
    cwd: str = "."
    approved: bool = False  # The user agrees, if asked.
    expect: str | None = None


_KINDS = Step.__struct_fields__[:8]


def read_step(fields: Mapping[str, Any]) -> Step:
    """Checks a step as it was written. Raises BadInput."""
    try:
        step = msgspec.convert(fields, Step, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"a step cannot be read: {error}") from None
    if sum(getattr(step, kind) is not None for kind in _KINDS) != 1:
        raise BadInput(f"a step needs exactly one of {', '.join(_KINDS)}")
    return step


class StepPlayer:
    """Sends the calls of each step, and makes its changes to the files of a project and of a user's home."""

    def __init__(self, send: Send, project: Path, user_home: Path) -> None:
        self._send, self._project, self._user_home = send, project, user_home
        self._started: set[str] = set()
        self._sent_back: set[str | None] = set()

    def _path(self, name: str) -> Path:
        return self._user_home / name[2:] if name.startswith("~/") else self._project / name

    def leave(self, files: Mapping[str, str | None], branch: str | None = None) -> None:
        """Writes or deletes files, and checks out a branch. Files outside the project and the home are left alone."""
        head = {".git/HEAD": f"ref: refs/heads/{branch}\n"} if branch else {}
        for name, text in {**files, **head}.items():
            path = self._path(name).resolve()
            if not (path.is_relative_to(self._project) or path.is_relative_to(self._user_home)):
                continue
            if text is None:
                path.unlink(missing_ok=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")

    def play(self, step: Step) -> list[Answer]:
        """Plays one step, and returns the answer to each of its calls."""
        if step.agent and step.agent not in self._started:
            self._started.add(step.agent)
            self._call("SubagentStart", step)
        if step.prompt is not None:
            self._sent_back.discard(None)
            return [self._call("UserPromptSubmit", step, prompt=step.prompt)]
        if step.compact is not None:
            started = self._call("PreCompact", step, trigger="auto")
            return [started] if step.agent else [started, self._call("SessionStart", step, source="compact")]
        return [self._stop(step)] if step.stop is not None else self._use_tool(step)

    def _call(self, event: str, step: Step, **fields: Any) -> Answer:
        agent = {"agent_id": step.agent, "agent_type": "general-purpose"} if step.agent else {}
        return self._send(event, {"cwd": str(self._path(step.cwd)), **agent, **fields})

    def _stop(self, step: Step) -> Answer:
        event, again = "SubagentStop" if step.agent else "Stop", step.agent in self._sent_back
        answer = self._call(event, step, stop_hook_active=again, last_assistant_message=step.stop)
        self._sent_back.discard(step.agent)
        if answer.reply.verdict:
            self._sent_back.add(step.agent)
        return answer

    def _tool_for(self, step: Step) -> tuple[str, dict[str, Any], dict[str, str]]:
        """Returns the name and the input of a step's tool, and the file that the tool writes."""
        if step.run is not None:
            return "Bash", {"command": step.run}, {}
        if step.tool is not None:
            return step.tool, step.input, {}
        name = step.read or step.write or step.edit or ""
        path = self._path(name)
        if step.read is not None:
            return "Read", {"file_path": str(path)}, {}
        if step.write is not None:
            return "Write", {"file_path": str(path), "content": step.content}, {name: step.content}
        if not path.is_file():  # A short example need not first say what the file holds.
            self.leave({name: step.old})
        is_ours = path.resolve().is_relative_to(self._project) or path.resolve().is_relative_to(self._user_home)
        edited = path.read_text("utf-8").replace(step.old, step.new, 1) if is_ours else ""
        return "Edit", {"file_path": str(path), "old_string": step.old, "new_string": step.new}, {name: edited}

    def _use_tool(self, step: Step) -> list[Answer]:
        tool, given, written = self._tool_for(step)
        fields = {"tool_name": tool, "tool_input": given, "tool_use_id": uuid.uuid4().hex}
        before = self._call("PreToolUse", step, **fields)
        if before.reply.verdict == "deny" or (before.reply.verdict == "ask" and not step.approved):
            return [before]
        self.leave(step.files if step.exit else {**written, **step.files}, step.branch)
        if step.exit:
            error = f"Exit code {step.exit}\n{step.output}"
            return [before, self._call("PostToolUseFailure", step, **fields, error=error)]
        response = {"stdout": step.output, "stderr": ""} if step.run is not None else step.output
        return [before, self._call("PostToolUse", step, **fields, tool_response=response)]
