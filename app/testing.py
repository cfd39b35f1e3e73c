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
from hookledger.rulebook.steps import StepPlayer, read_step
from hookledger.service.pipeline import Answer, Pipeline, Request
from hookledger.sources.home import Home

__all__ = ["Result", "Session", "replay_bundle"]


class Result(Struct, frozen=True):
    """What came of one action: of one call, or of both calls around a tool."""

    text: str  # All that the model would read.
    guard: str | None  # "ask", "deny" or None. At a stop, "deny" means that the agent is sent back.
    decisions: list[Event]
    notice: str = ""  # What only the user would be shown.

    @property
    def claimed(self) -> list[str]:
        """The rules that were delivered."""
        return [decision.skill for decision in self.decisions if isinstance(decision, SkillClaimed)]

    @property
    def withheld(self) -> dict[str, str]:
        """The rules that matched and were not delivered, each with the reason."""
        return {decision.skill: decision.reason for decision in self.decisions if isinstance(decision, SkillWithheld)}

    @property
    def violations(self) -> list[ViolationFound]:
        """The lines that failed a check."""
        return [decision for decision in self.decisions if isinstance(decision, ViolationFound)]


def _result(*answers: Answer) -> Result:
    texts = (text for answer in answers for text in (answer.reply.reason, answer.reply.context) if text)
    decisions = [decision for answer in answers for decision in answer.decisions]
    notices = (answer.reply.notice for answer in answers if answer.reply.notice)
    return Result("\n\n".join(texts), answers[0].reply.verdict, decisions, "\n\n".join(notices))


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
        self._player = StepPlayer(self._send, self.project, self.home.parent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pipeline.close()

    def add_rule(self, name: str, text: str, **frontmatter: object) -> None:
        """Saves a rule in the project."""
        keys = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in frontmatter.items())
        self._save(f".hookledger/rules/{name}.md", f"---\n{keys}---\n{text}\n")

    def _save(self, path: str, content: str) -> None:
        (self.project / path).parent.mkdir(parents=True, exist_ok=True)
        (self.project / path).write_text(content, "utf-8")

    def _send(self, event: str, fields: Mapping[str, Any]) -> Answer:
        payload = {"session_id": self.id, "cwd": str(self.project), "hook_event_name": event, **self._agent, **fields}
        return self._pipeline.handle(Request("claude", uuid.uuid4().hex[:16], json.dumps(payload).encode(), self.env))

    def call(self, event: str, **fields: Any) -> Result:
        """Sends any hook event, with any fields of its payload."""
        return _result(self._send(event, fields))

    def _tool(self, name: str, arguments: dict[str, str], output: str = "", content: str | None = None) -> Result:
        fields = {"tool_name": name, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
        if (before := self._send("PreToolUse", fields)).reply.verdict:
            return _result(before)
        if content is not None:
            self._save(arguments["file_path"], content)
        return _result(before, self._send("PostToolUse", fields | {"tool_response": output}))

    def start(self, source: str = "startup") -> Result:
        """Starts the session. `source` may also be resume, clear or compact."""
        return self.call("SessionStart", source=source)

    def prompt(self, text: str) -> Result:
        """Sends a prompt from the user."""
        return self.call("UserPromptSubmit", prompt=text)

    def read(self, path: str) -> Result:
        """Has the agent read a file."""
        return self._tool("Read", {"file_path": str(self.project / path)})

    def write(self, path: str, content: str = "") -> Result:
        """Has the agent write a file, unless a guard stops it."""
        return self._tool("Write", {"file_path": str(self.project / path), "content": content}, content=content)

    def edit(self, path: str, old: str, new: str) -> Result:
        """Has the agent replace the first `old` in a file, unless a guard stops it."""
        arguments = {"file_path": str(self.project / path), "old_string": old, "new_string": new}
        return self._tool("Edit", arguments, content=(self.project / path).read_text("utf-8").replace(old, new, 1))

    def run(self, command: str, output: str = "", *, exit: int = 0) -> Result:
        """Reports a shell command, with what it printed and its exit status. Nothing is run."""
        return self.play(run=command, output=output, exit=exit)

    def stop(self, message: str = "") -> Result:
        """Ends the agent's turn, or a subagent's work, with its last message."""
        return self.call("SubagentStop" if self._agent else "Stop", last_assistant_message=message)

    def play(self, **step: Any) -> Result:
        """Plays one step, written as in a rule's examples, such as `tool="WebFetch", input={"url": url}`."""
        return _result(*self._player.play(read_step(step)))

    def checkout(self, branch: str) -> None:
        """Puts the project on a branch, by writing its `.git/HEAD`."""
        self._player.leave({}, branch)

    def obligations(self) -> dict[str, str]:
        """Returns the state of each obligation that is not idle, by rule: "open", "met" or "unmet"."""
        return {name: one.state for name, one in self.state().obligations.items() if one.state != "idle"}

    def compact(self) -> Result:
        """Compacts the agent's context."""
        started = self._send("PreCompact", {"trigger": "manual"})
        return _result(started) if self._agent else _result(started, self._send("SessionStart", {"source": "compact"}))

    def subagent(self, agent_type: str = "general-purpose", prompt: str = "") -> tuple[Self, Result]:
        """Starts a subagent, which has the same methods as its parent. Also returns what it was told at its start."""
        arguments = {"prompt": prompt, "subagent_type": agent_type}
        self._send("PreToolUse", {"tool_name": "Agent", "tool_input": arguments, "tool_use_id": uuid.uuid4().hex})
        child = copy.copy(self)
        child._agent = {"agent_id": uuid.uuid4().hex[:17], "agent_type": agent_type}
        child._player = StepPlayer(child._send, self.project, self.home.parent)
        return child, child.call("SubagentStart")

    def records(self) -> list[Record]:
        """Returns the session's events so far."""
        with open_local(Home(self.home)) as ledger:
            return list(records(ledger, find_stream(ledger, self.id), restore=None))

    def state(self) -> projection.Session:
        """Returns the session's state so far."""
        return projection.fold(self.records())

    def replays_exactly(self) -> bool:
        """Tells whether every call is decided the same again from the ledger alone."""
        with open_local(Home(self.home)) as ledger:
            return not replay(ledger, [find_stream(ledger, self.id)]).differences
