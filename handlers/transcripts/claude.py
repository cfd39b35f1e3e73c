"""Claude Code's transcripts, as the payloads that its hooks would have got."""

from collections import deque
from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec import Struct, structs

from hookledger.events import codec
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.handlers.hosts.host import Payload
from hookledger.handlers.transcripts.lines import Line, TranscriptCall, joined_text, text_at, time_of, value_at
from hookledger.handlers.transcripts.tokens import TokenTally, number_at

# Claude Code writes these in the user's name, and fires no hook for them.
_NOT_PROMPTS = ("<local-command-", "<bash-", "[Request interrupted by user")
_NOT_TYPED = ("<task-notification>", '{"task_id"', "/")  # Notices and built-in commands wait in the same queue.
_REFUSED = "The user doesn't want to proceed with this tool use."
_COMMAND = lazy_pattern(r"<command-name>/?([^<]*)</command-name>")
_UNNAMED_AGENT = "sidechain"  # Early releases kept subagents in the main file, without ids.
_NO_MODEL = "<synthetic>"  # The author of messages that Claude Code makes up itself.


class _Message(Struct, frozen=True):
    """A line that may stand for calls: a message, a queued prompt, or the mark of a compaction."""

    kind: str
    name: str  # The same each time that it is read.
    time: int
    session_id: str
    agent_id: str
    content: Any
    line: Line

    def blocks(self, kind: str) -> list[dict[str, Any]]:
        """The content blocks of one type."""
        listed = self.content if isinstance(self.content, list) else ()
        return [block for block in listed if value_at(block, "type") == kind]


def _agent_of(line: Line) -> str:
    return text_at(line, "agentId") or (_UNNAMED_AGENT if line.get("isSidechain") is True else "")


def _message(line: Line) -> _Message | None:
    """Reads a line. Returns None for the many that stand for no call, and raises ValueError for a broken one."""
    kind = text_at(line, "type")
    if kind in ("user", "assistant"):
        content = value_at(line, "message", "content")
    elif kind == "system" and line.get("subtype") == "compact_boundary":
        kind, content = "compact_boundary", ""
    elif kind == "attachment" and text_at(line, "attachment", "type") == "queued_command":
        content = value_at(line, "attachment", "prompt")
    else:
        return None
    if not (session_id := text_at(line, "sessionId")) or not isinstance(content, str | list):
        raise ValueError("not a whole message")
    name = text_at(line, "uuid") or codec.digest_of(ascii(line))
    return _Message(kind, name, time_of(line), session_id, _agent_of(line), content, line)


def _typed_command(text: str) -> str:
    """Returns a slash command as it was typed, or "" if the text is not the record of one."""
    if not text.startswith(("<command-name>", "<command-message>")) or not (name := _COMMAND.search(text)):
        return ""
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
    return f"/{name[1]} {arguments}".strip()


class CallReader:
    """Turns the lines of one transcript, in order, into hook calls."""

    def __init__(self, agent_type: str = "") -> None:
        self._agent_type = agent_type
        self._started: set[tuple[str, str]] = set()
        self._requests: dict[str, deque[tuple[str, Payload]]] = {}  # By tool id: those with no result yet.
        self._requested_on: dict[str, str] = {}  # By tool id: the line that used it first.
        self._latest: _Message | None = None
        self._stop: TranscriptCall | None = None  # A last word with no stop reason: the end, unless a tool follows.
        self._command: TranscriptCall | None = None  # A slash command. It is a prompt if the model gets to answer it.
        self._queue: deque[str] = deque()  # Prompts that were typed while the agent worked.
        self._taken: list[TranscriptCall] = []  # Those that left the queue. Early releases note them nowhere else.

    def _call(self, message: _Message, hook: str, name: str, **fields: Any) -> TranscriptCall:
        """Builds one call. `name` tells it from the agent's other calls of that hook, and goes into its id."""
        payload = {"session_id": message.session_id, "cwd": text_at(message.line, "cwd"), "hook_event_name": hook}
        if message.agent_id:
            payload["agent_id"] = message.agent_id
            if self._agent_type:
                payload["agent_type"] = self._agent_type
        call_id = codec.digest_of(ascii((hook, message.agent_id, name)))
        return TranscriptCall(message.time, call_id, payload | fields, text_at(message.line, "gitBranch"))

    def finish(self) -> Iterator[TranscriptCall]:
        """Yields the stop that a last word without a stop reason stands for."""
        if stop := self._stop:
            self._stop = None
            yield stop

    def _request(self, message: _Message, block: dict[str, Any]) -> TranscriptCall:
        """Builds a tool's request. Tools that scrub shared transcripts give many the same id, so the line tells."""
        given = text_at(block, "id")
        name = given or message.name
        if self._requested_on.setdefault(given, message.name) != message.name and not given.startswith("toolu_"):
            name = f"{given}{message.name}" if given else message.name
        tool = {"tool_name": text_at(block, "name"), "tool_input": block.get("input"), "tool_use_id": name}
        self._requests.setdefault(given, deque()).append((name, tool | {"cwd": text_at(message.line, "cwd")}))
        return self._call(message, "PreToolUse", name, **tool)

    def _assistant_calls(self, message: _Message) -> Iterator[TranscriptCall]:
        """Yields the prompts that a message answers, and then its tool requests or the stop that it ends with."""
        if self._command and text_at(message.line, "message", "model") != _NO_MODEL:
            yield self._command
        yield from self._taken
        self._command, self._taken = None, []
        requests = message.blocks("tool_use")
        for block in requests:
            self._stop = None
            yield self._request(message, block)
        reason = value_at(message.line, "message", "stop_reason")
        if (text := joined_text(message.content)) and reason != "tool_use" and not requests:
            name = text_at(message.line, "message", "id") or message.name
            self._stop = self._call(message, "SubagentStop" if message.agent_id else "Stop", name)
            self._stop.payload["last_assistant_message"] = text
            if reason:
                yield from self.finish()

    def _results(self, message: _Message, results: list[dict[str, Any]]) -> Iterator[TranscriptCall]:
        """Yields the results of the tools that ran."""
        for block in results:
            # Without its request, nothing says whether a result is a file of secrets.
            if not (waiting := self._requests.get(text_at(block, "tool_use_id"))):
                continue
            (name, tool), content = waiting.popleft(), block.get("content")
            if not block.get("is_error"):
                response = message.line.get("toolUseResult") if len(results) == 1 else None
                yield self._call(message, "PostToolUse", name, **tool, tool_response=response or content)
            elif not joined_text(content).startswith(_REFUSED):
                yield self._call(message, "PostToolUseFailure", name, **tool, error=content)

    def _user_calls(self, message: _Message) -> Iterator[TranscriptCall]:
        """Yields the tool results in a user's message, or else its prompt."""
        if results := message.blocks("tool_result"):
            yield from self._results(message, results)
            return
        if message.line.get("isMeta") or message.line.get("isCompactSummary"):
            return
        yield from self.finish()
        text, self._command = joined_text(message.content), None
        if message.agent_id or not text or text.lstrip().startswith(_NOT_PROMPTS):
            return
        self._forget_queued(text)
        command = _typed_command(text.lstrip())
        prompt = self._call(message, "UserPromptSubmit", message.name, prompt=command or text)
        if command and text.lstrip().startswith("<command-name>"):  # As built-in commands are written.
            self._command = prompt
        else:
            yield prompt

    def _forget_queued(self, text: str) -> None:
        """Drops the queue's copy of a prompt that has a line of its own."""
        self._taken = [call for call in self._taken if call.payload["prompt"] != text]
        if text in self._queue:
            self._queue.remove(text)

    def _queued_prompt(self, message: _Message) -> Iterator[TranscriptCall]:
        """Yields a prompt that was typed while a tool ran."""
        text, attachment = joined_text(message.content), message.line["attachment"]
        self._forget_queued(text)
        typed = attachment.get("commandMode", "prompt") == "prompt" and not attachment.get("isMeta")
        if text and typed and not message.agent_id and not attachment.get("carriedByCompaction"):
            yield self._call(message, "UserPromptSubmit", message.name, prompt=text)

    def _follow_queue(self, line: Line) -> None:
        """Follows the queue of typed prompts. One that is removed from it is handed to the running turn."""
        operation, text = line.get("operation"), joined_text(line.get("content"))
        if text.startswith(_NOT_TYPED):
            return
        if operation == "enqueue" and text:
            self._queue.append(text)
        elif operation == "popAll":
            self._queue.clear()
        elif operation == "remove" and self._queue and self._latest and (not text or text in self._queue):
            text = text or self._queue[0]
            self._queue.remove(text)
            message = structs.replace(self._latest, time=max(time_of(line), self._latest.time), agent_id="")
            self._taken.append(self._call(message, "UserPromptSubmit", f"{time_of(line)} {text}", prompt=text))

    def read(self, line: Line) -> Iterator[TranscriptCall]:
        """Yields the calls that a line stands for, after a start if it is the first of its session or subagent."""
        if line.get("type") == "queue-operation":
            self._follow_queue(line)
        if not (message := _message(line)):
            return
        self._latest = message
        if (message.session_id, message.agent_id) not in self._started:
            self._started.add((message.session_id, message.agent_id))
            yield self._call(message, "SubagentStart" if message.agent_id else "SessionStart", "")
        if message.kind == "compact_boundary":
            self._command = None
            yield from self.finish()
            yield self._call(message, "PreCompact", message.name, trigger=text_at(line, "compactMetadata", "trigger"))
            if not message.agent_id:
                yield self._call(message, "SessionStart", message.name, source="compact")
        elif message.kind == "assistant":
            yield from self._assistant_calls(message)
        elif message.kind == "attachment":
            yield from self._queued_prompt(message)
        else:
            yield from self._user_calls(message)


class TokenReader:
    """Counts the tokens of one transcript, line by line."""

    MARKS: ClassVar[tuple[bytes, ...]] = (b'"usage"',)

    def __init__(self) -> None:
        self.tally = TokenTally()

    def read(self, line: Line) -> None:
        """Takes the next line. Some releases repeat a subagent's messages in the main file, as its progress."""
        session_id, agent_id = text_at(line, "sessionId"), _agent_of(line)
        if text_at(line, "data", "type") == "agent_progress":
            line, agent_id = line["data"].get("message"), text_at(line, "data", "agentId") or _UNNAMED_AGENT
        model, usage = text_at(line, "message", "model"), value_at(line, "message", "usage")
        if value_at(line, "type") == "assistant" and usage and model != _NO_MODEL:
            cached = number_at(usage, "cache_read_input_tokens"), number_at(usage, "cache_creation_input_tokens")
            counts = number_at(usage, "input_tokens") + sum(cached), number_at(usage, "output_tokens"), *cached
            name = text_at(line, "message", "id") or text_at(line, "uuid")
            is_final = bool(text_at(line, "message", "stop_reason"))
            self.tally.add(session_id, agent_id, model, (name, text_at(line, "requestId")), counts, is_final=is_final)
