"""Drives a session through the real pipeline, for testing rules.

with Session(tmp_path) as session:
    session.add_rule("react", "Prefer server components.", pathPatterns=["app/**"])
    assert session.read("app/page.tsx").claimed == ["react"]
"""

import copy
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from hookledger.events.base import Event, Record
from hookledger.events.decisions import SkillClaimed, SkillWithheld, ViolationFound
from hookledger.history.replay.bundle import replay_bundle
from hookledger.history.replay.compare import replay
from hookledger.history.stores import open_local
from hookledger.ledger.store import find_stream, records
from hookledger.projections import session as projection
from hookledger.service.pipeline import Answer, Pipeline, Request
from hookledger.sources.home import Home

__all__ = ["Result", "Session", "replay_bundle"]


class Result(Struct, frozen=True):
    """What came of one action: of one call, or of both calls around a tool."""

    text: str  # All that the model would read.
    guard: str | None  # "ask", "deny" or None.
    decisions: list[Event]

    @property
    def claimed(self) -> list[str]:
        return [decision.skill for decision in self.decisions if isinstance(decision, SkillClaimed)]

    @property
    def withheld(self) -> dict[str, str]:
        """The reason, by rule."""
        return {decision.skill: decision.reason for decision in self.decisions if isinstance(decision, SkillWithheld)}

    @property
    def violations(self) -> list[ViolationFound]:
        return [decision for decision in self.decisions if isinstance(decision, ViolationFound)]


def _result(*answers: Answer) -> Result:
    texts = (text for answer in answers for text in (answer.reply.reason, answer.reply.context) if text)
    return Result("\n\n".join(texts), answers[0].reply.verdict, [d for answer in answers for d in answer.decisions])


class Session:
    """A Claude Code session with its own home under `folder`. It starts no service and reads none of your config.

    `project` defaults to a new one under `folder`; `write` and `edit` really change its files. `rules` are folders
    to use in place of the project's own, and `env` holds settings as HOOKLEDGER_* variables.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        project: str | os.PathLike[str] | None = None,
        rules: Sequence[str | os.PathLike[str]] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.id = str(uuid.uuid4())
        self.home = Path(folder).resolve() / "home"
        self.project = Path(project or self.home.parent / "project").resolve()
        if not project:
            (self.project / ".git").mkdir(parents=True, exist_ok=True)
        self.env = {"HOME": str(self.home.parent), "CLAUDE_PROJECT_DIR": str(self.project), **(env or {})}
        if rules:
            self.env["HOOKLEDGER_RULES"] = os.pathsep.join(map(os.path.abspath, rules))
        self._pipeline = Pipeline(Home(self.home), watching=True)
        self._agent: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pipeline.close()

    def add_rule(self, name: str, text: str, **frontmatter: object) -> None:
        keys = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in frontmatter.items())
        self._save(f".hookledger/rules/{name}.md", f"---\n{keys}---\n{text}\n")

    def _save(self, path: str, content: str) -> None:
        (self.project / path).parent.mkdir(parents=True, exist_ok=True)
        (self.project / path).write_text(content, "utf-8")

    def _send(self, event: str, fields: Mapping[str, Any]) -> Answer:
        payload = {"session_id": self.id, "cwd": str(self.project), "hook_event_name": event, **self._agent, **fields}
        return self._pipeline.handle(Request("claude", uuid.uuid4().hex[:16], json.dumps(payload).encode(), self.env))

    def call(self, event: str, **fields: Any) -> Result:
        """Any hook event, with any fields of its payload."""
        return _result(self._send(event, fields))

    def _tool(self, name: str, arguments: dict[str, str], output: str = "", content: str | None = None) -> Result:
        fields = {"tool_name": name, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
        if (before := self._send("PreToolUse", fields)).reply.verdict:
            return _result(before)
        if content is not None:
            self._save(arguments["file_path"], content)
        return _result(before, self._send("PostToolUse", fields | {"tool_response": output}))

    def start(self, source: str = "startup") -> Result:
        return self.call("SessionStart", source=source)

    def prompt(self, text: str) -> Result:
        return self.call("UserPromptSubmit", prompt=text)

    def read(self, path: str) -> Result:
        return self._tool("Read", {"file_path": str(self.project / path)})

    def write(self, path: str, content: str = "") -> Result:
        return self._tool("Write", {"file_path": str(self.project / path), "content": content}, content=content)

    def edit(self, path: str, old: str, new: str) -> Result:
        arguments = {"file_path": str(self.project / path), "old_string": old, "new_string": new}
        return self._tool("Edit", arguments, content=(self.project / path).read_text("utf-8").replace(old, new, 1))

    def run(self, command: str, output: str = "") -> Result:
        """Reports a shell command. Nothing is run."""
        return self._tool("Bash", {"command": command}, output)

    def compact(self) -> Result:
        started = self._send("PreCompact", {"trigger": "manual"})
        return _result(started) if self._agent else _result(started, self._send("SessionStart", {"source": "compact"}))

    def subagent(self, agent_type: str = "general-purpose", prompt: str = "") -> tuple[Self, Result]:
        """A new subagent, with the same methods as its parent, and what it was told at its start."""
        arguments = {"prompt": prompt, "subagent_type": agent_type}
        self._send("PreToolUse", {"tool_name": "Agent", "tool_input": arguments, "tool_use_id": uuid.uuid4().hex})
        child = copy.copy(self)
        child._agent = {"agent_id": uuid.uuid4().hex[:17], "agent_type": agent_type}
        return child, child.call("SubagentStart")

    def records(self) -> list[Record]:
        with open_local(Home(self.home)) as ledger:
            return list(records(ledger, find_stream(ledger, self.id), restore=None))

    def state(self) -> projection.Session:
        return projection.fold(self.records())

    def replays_exactly(self) -> bool:
        with open_local(Home(self.home)) as ledger:
            return not replay(ledger, [find_stream(ledger, self.id)]).differences
