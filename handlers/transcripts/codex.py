"""Codex's rollout files, as the payloads that its hooks would have got.

The first line says whose thread the file is, and each subagent has a file of its own. What the model sent and got
back is in `response_item` lines, and what the user saw in `event_msg` lines.
"""

import re
import shlex
from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec import Struct, structs

from hookledger.events import codec
from hookledger.events.facts import CommandExited
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.handlers.hosts.fields import absolute, decode_if_json
from hookledger.handlers.hosts.host import Payload
from hookledger.handlers.transcripts.lines import Line, TranscriptCall, joined_text, text_at, time_of, value_at
from hookledger.handlers.transcripts.tokens import NO_TOKENS, Counts, TokenTally, number_at

_SHELLS = ("exec_command", "shell_command", "shell", "container.exec", "local_shell_call")
_EXITED = lazy_pattern(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = lazy_pattern(r"^Process running with session ID (\d+)$", re.MULTILINE)
_TOKEN_FIELDS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


class _Thread(Struct, frozen=True):
    """Whose file it is. One that was forked repeats its parent's lines up to the number `own_from`."""

    session_id: str = ""
    agent_id: str = ""
    agent_type: str = ""
    own_from: int = 0

    def inherited(self, line: Line) -> bool:
        """Whether a line is one of the parent's."""
        return number_at(line, "ordinal") < self.own_from


def _thread(meta: object) -> _Thread:
    """Reads the payload of a `session_meta` line. Hooks know a subagent by its root thread's id and its own."""
    own, spawn = text_at(meta, "id"), value_at(meta, "source", "subagent", "thread_spawn")
    parent = text_at(spawn, "parent_thread_id") or text_at(meta, "parent_thread_id")
    if not parent:
        return _Thread(own)
    root, role = text_at(meta, "session_id"), text_at(spawn, "agent_role") or "default"
    return _Thread(parent if root in ("", own) else root, own, role, number_at(meta, "subagent_history_start_ordinal"))


def _command_line(command: object) -> str:
    """Returns a command as a line. Some tools take a list of arguments, mostly a shell with its script."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = list(map(str, command))
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else shlex.join(words)


def _split_output(output: object) -> tuple[str, int | None, str]:
    """Splits a result into the output, the exit status, and the id of a process that is still running."""
    text = joined_text(output)
    if type(code := value_at(early := decode_if_json(text), "metadata", "exit_code")) is int:
        return text_at(early, "output"), code if abs(code) < 1 << 32 else None, ""
    head, found, body = text.partition("\nOutput:\n")
    if not found:
        return text, None, ""
    exited, running = _EXITED.search(head), _RUNNING.search(head)
    return body, int(exited[1]) if exited else None, running[1] if running else ""


class CallReader:
    """Turns the lines of one rollout, in order, into hook calls."""

    def __init__(self, agent_type: str = "") -> None:
        self._thread, self._cwd, self._branch, self._time = _Thread(), "", "", 0
        self._requests: dict[str, Payload] = {}  # By call id: those with no result yet.
        self._processes: dict[str, str] = {}  # The call that started each command which is still running.
        self._polls: dict[str, str] = {}  # For each call that writes to such a command, the call that started it.
        self._seen: set[str] = set()
        self._marks_turns = False
        self._stop: TranscriptCall | None = None  # The latest answer, in releases that do not mark a turn's end.

    def _call(self, hook: str, name: object, **fields: Any) -> TranscriptCall:
        """Builds one call. `name` tells it from the agent's other calls of that hook, and goes into its id."""
        thread = self._thread
        payload = {"session_id": thread.session_id, "cwd": self._cwd, "hook_event_name": hook}
        if thread.agent_id:
            payload |= {"agent_id": thread.agent_id, "agent_type": thread.agent_type}
        call_id = codec.digest_of(ascii((hook, thread.agent_id, name)))
        return TranscriptCall(self._time, call_id, payload | fields, self._branch)

    def _stop_call(self, answer: str) -> TranscriptCall:
        return self._call(
            "SubagentStop" if self._thread.agent_id else "Stop", self._time, last_assistant_message=answer
        )

    def finish(self) -> Iterator[TranscriptCall]:
        """Yields the stop that the last answer stands for, in a release that does not mark a turn's end."""
        if stop := self._stop:
            self._stop = None
            yield stop

    def _request(self, use_id: str, tool: str, given: object) -> Iterator[TranscriptCall]:
        """Yields a tool's request, under the name that hooks know the tool by."""
        self._stop, cwd = None, self._cwd
        self._seen.add(use_id)
        if tool == "write_stdin":  # No hook sees it, but its result may be the end of a command.
            self._polls[use_id] = self._processes.get(str(value_at(given, "session_id")), "")
            return
        if tool in _SHELLS:
            command = value_at(given, "cmd") or value_at(given, "command")
            if folder := text_at(given, "workdir") or text_at(given, "working_directory"):
                cwd = absolute(folder, cwd)
            if isinstance(command, list) and command[:1] == ["apply_patch"]:
                tool, given = "apply_patch", {"command": command[-1]}
            else:
                tool, given = "Bash", {"command": _command_line(command)}
        elif tool == "apply_patch" and isinstance(given, str):
            given = {"command": given}
        self._requests[use_id] = {"tool_name": tool, "tool_input": given, "tool_use_id": use_id, "cwd": cwd}
        yield self._call("PreToolUse", use_id, **self._requests[use_id])

    def _result(self, use_id: str, output: str, code: int | None) -> Iterator[TranscriptCall]:
        """Yields a tool's result, unless it has had one."""
        if not (tool := self._requests.pop(use_id, None)):
            return
        if code is None and output.endswith(("aborted by user", "rejected by user")):
            return
        if tool["tool_name"] == "apply_patch":  # A patch that was refused has no status.
            status = 0 if code is None and output.startswith("Success") else code
            output = f"Exit code: {1 if status is None else status}\n{output}"
        call = self._call("PostToolUse", use_id, **tool, tool_response=output)
        if tool["tool_name"] == "Bash" and code is not None:
            call = structs.replace(call, facts=(CommandExited(code=code),))
        yield call

    def _response_calls(self, item: dict[str, Any]) -> Iterator[TranscriptCall]:
        """Yields the tool request or result that the model sent or was sent."""
        kind, use_id = text_at(item, "type"), text_at(item, "call_id")
        if kind in ("function_call", "custom_tool_call"):
            given = decode_if_json(item.get("arguments")) if kind == "function_call" else item.get("input")
            tool, namespace = text_at(item, "name"), text_at(item, "namespace")
            if namespace.startswith("mcp__"):
                tool = f"{namespace.removesuffix('__')}__{tool}"
            yield from self._request(use_id, tool, given)
        elif kind == "local_shell_call":
            yield from self._request(use_id, kind, item.get("action"))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            output, code, process = _split_output(item.get("output"))
            started_by = self._polls.pop(use_id, use_id)
            if process:
                self._processes[process] = started_by
            elif started_by == use_id or code is not None:
                yield from self._result(started_by, output, code)

    def _command_calls(self, item: dict[str, Any]) -> Iterator[TranscriptCall]:
        """Yields the end of a command, after its request if a script of the model's ran it."""
        use_id, code = text_at(item, "id"), item.get("exit_code")
        if use_id not in self._seen and item.get("source") != "user_shell":
            given = {"command": item.get("command"), "workdir": text_at(item, "cwd").removeprefix("file://")}
            yield from self._request(use_id, "shell", given)
        if type(code) is int and 0 <= code < 1 << 32:  # -1 stands for a command that Codex ended when it left.
            yield from self._result(use_id, text_at(item, "aggregated_output"), code)

    def _event_calls(self, event: dict[str, Any]) -> Iterator[TranscriptCall]:
        """Yields the prompt, the end of a command or the stop that the user was shown."""
        kind = text_at(event, "item", "type") if event.get("type") == "item_completed" else text_at(event, "type")
        if kind in ("user_message", "UserMessage") and not self._thread.agent_id:
            yield from self.finish()
            if text := text_at(event, "message") or joined_text(value_at(event, "item", "content")):
                yield self._call("UserPromptSubmit", (self._time, text), prompt=text)
        elif kind == "CommandExecution" and "item" in event:
            yield from self._command_calls(event["item"])
        elif kind in ("task_started", "turn_started"):
            self._marks_turns = True
        elif kind in ("task_complete", "turn_complete"):
            self._stop = None
            yield self._stop_call(text_at(event, "last_agent_message"))
        elif kind == "agent_message" and not self._marks_turns:
            self._stop = self._stop_call(text_at(event, "message"))

    def read(self, line: Line) -> Iterator[TranscriptCall]:
        """Yields the calls that a line stands for."""
        kind, payload = line.get("type"), line.get("payload")
        if not isinstance(payload, dict) or self._thread.inherited(line):
            return
        self._time = time_of(line)
        if kind == "session_meta" and not self._thread.session_id:
            self._thread, self._cwd = _thread(payload), text_at(payload, "cwd")
            self._branch = text_at(payload, "git", "branch")
            if self._thread.session_id:
                yield self._call("SubagentStart" if self._thread.agent_id else "SessionStart", "")
        elif not self._thread.session_id:
            return
        elif kind == "turn_context":
            self._cwd = text_at(payload, "cwd") or self._cwd
        elif kind == "response_item":
            yield from self._response_calls(payload)
        elif kind == "event_msg":
            yield from self._event_calls(payload)
        elif kind == "compacted":
            yield self._call("PreCompact", self._time)
            if not self._thread.agent_id:
                yield self._call("SessionStart", self._time, source="compact")


class TokenReader:
    """Counts the tokens of one rollout, line by line."""

    MARKS: ClassVar[tuple[bytes, ...]] = (b'"token_count"', b'"turn_context"', b'"session_meta"')

    def __init__(self) -> None:
        self.tally, self._thread, self._model = TokenTally(), _Thread(), ""
        self._total = NO_TOKENS
        self._lines = 0

    def _growth(self, info: object) -> Counts:
        """Returns what a `token_count` adds. It holds the thread's running total, and is often repeated."""
        before = self._total
        self._total, last = (
            tuple(number_at(value_at(info, part), name) for name in _TOKEN_FIELDS)
            for part in ("total_token_usage", "last_token_usage")
        )
        starts_from_parent = self._thread.agent_id and before == NO_TOKENS and any(last)
        if starts_from_parent or self._total[0] < before[0]:
            return last
        return tuple(max(new - old, 0) for new, old in zip(self._total, before, strict=True))

    def read(self, line: Line) -> None:
        """Takes the next line."""
        kind, payload = line.get("type"), line.get("payload")
        if kind == "session_meta" and not self._thread.session_id:
            self._thread = _thread(payload)
            return
        if kind == "turn_context":
            self._model, counts = text_at(payload, "model") or self._model, NO_TOKENS
        elif text_at(payload, "type") == "token_count" and (info := value_at(payload, "info")):
            counts = self._growth(info)
        else:
            return
        if not self._thread.inherited(line):
            self._lines += 1
            self.tally.add(self._thread.session_id, self._thread.agent_id, self._model, self._lines, counts)
