"""Claude Code's transcripts, as the payloads that its hooks would have got."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct

from hookledger.events import codec
from hookledger.handlers.hosts.fields import Fields
from hookledger.handlers.hosts.host import Payload
from hookledger.handlers.reading import decode_json

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Claude Code writes these in the user's name, and fires no hook for them.
_NOT_PROMPTS = ("<command-name>", "<command-message>", "<local-command-", "<bash-", "[Request interrupted by user")
_UNNAMED_AGENT = "sidechain"  # Early releases kept subagents in the main file, without ids.


class TranscriptLine(Struct, frozen=True):
    """One line of a transcript: a message, or the mark of a compaction."""

    kind: str
    name: str  # The same each time that it is read.
    time: int
    session_id: str
    cwd: str
    agent_id: str
    blocks: list[Any]
    message: dict[str, Any]
    rest: dict[str, Any]


class TranscriptCall(Struct, frozen=True):
    """A hook call that a transcript implies. `call_id` is the same in every import, so that a call is added once."""

    time: int
    call_id: str
    payload: Payload


def read_line(data: bytes) -> TranscriptLine | None:
    """Parses one line. Returns None for the many that stand for no call, and raises ValueError for a broken one."""
    try:
        decoded = decode_json(data)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(decoded, dict):
        raise ValueError("not a JSON object")
    fields = Fields(decoded)
    kind = fields.text("type")
    kind = fields.text("subtype") if kind == "system" else kind
    if kind not in ("user", "assistant", "compact_boundary"):
        return None
    written_at = datetime.fromisoformat(fields.text("timestamp"))
    time = (written_at.replace(tzinfo=written_at.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    message = Fields(fields.take("message")).remaining
    content = message.get("content", [] if kind == "compact_boundary" else None)
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if (
        not (session_id := fields.text("sessionId"))
        or not isinstance(blocks, list)
        or time <= 0
        or written_at.year > 9000
    ):
        raise ValueError("not a whole message")
    agent_id = fields.text("agentId") or (_UNNAMED_AGENT if decoded.get("isSidechain") is True else "")
    name = fields.text("uuid") or codec.digest_of(data.strip())
    return TranscriptLine(kind, name, time, session_id, fields.text("cwd"), agent_id, blocks, message, fields.remaining)


def _blocks(line: TranscriptLine, kind: str) -> list[Fields]:
    """A message's content blocks of one type."""
    return [Fields(block) for block in line.blocks if isinstance(block, dict) and block.get("type") == kind]


def _text(line: TranscriptLine) -> str:
    """A message's text blocks, joined."""
    return "\n".join(filter(None, (block.text("text") for block in _blocks(line, "text"))))


class _CallBuilder:
    """Turns the lines of one transcript, in order, into hook calls."""

    def __init__(self, agent_type: str) -> None:
        self._agent_type = agent_type
        self._started: set[tuple[str, str]] = set()
        self._requests: dict[str, Payload] = {}
        self.pending_stop: list[
            TranscriptCall
        ] = []  # A last word with no stop reason, which ends the turn if no tool follows.

    def _call(self, line: TranscriptLine, hook: str, name: str, **fields: Any) -> TranscriptCall:
        """Builds one call. `name` tells it from the agent's other calls of that hook, and goes into its id."""
        payload = {"session_id": line.session_id, "cwd": line.cwd, "hook_event_name": hook}
        if line.agent_id:
            payload |= {"agent_id": line.agent_id, "agent_type": self._agent_type}
        return TranscriptCall(line.time, codec.digest_of(ascii((hook, line.agent_id, name))), payload | fields)

    def _assistant_calls(self, line: TranscriptLine) -> Iterator[TranscriptCall]:
        """Yields the tool requests in an assistant's message, or the stop that it ends with."""
        for block in _blocks(line, "tool_use"):
            self.pending_stop = []
            name = block.text("id")
            tool = {"tool_name": block.text("name"), "tool_input": block.take("input"), "tool_use_id": name}
            self._requests[name] = tool | {"cwd": line.cwd}
            yield self._call(line, "PreToolUse", name or line.name, **tool)
        reason = line.message.get("stop_reason")
        if (text := _text(line)) and reason != "tool_use" and not _blocks(line, "tool_use"):
            hook, name = "SubagentStop" if line.agent_id else "Stop", str(line.message.get("id") or line.name)
            stop = self._call(line, hook, name, last_assistant_message=text)
            if reason:
                self.pending_stop = []
                yield stop
            else:
                self.pending_stop = [stop]

    def _user_calls(self, line: TranscriptLine) -> Iterator[TranscriptCall]:
        """Yields the tool results in a user's message, or else its prompt."""
        results = _blocks(line, "tool_result")
        for block in results:
            # Without its request, nothing says whether a result is a file of secrets.
            if tool := self._requests.pop(name := block.text("tool_use_id"), None):
                content = block.take("content")
                if block.take("is_error"):
                    yield self._call(line, "PostToolUseFailure", name, **tool, error=content)
                else:
                    response = line.rest.get("toolUseResult") if len(results) == 1 else None
                    yield self._call(line, "PostToolUse", name, **tool, tool_response=response or content)
        if results or line.rest.get("isMeta") or line.rest.get("isCompactSummary"):
            return
        yield from self.pending_stop
        self.pending_stop = []
        if not line.agent_id and (text := _text(line)) and not text.lstrip().startswith(_NOT_PROMPTS):
            yield self._call(line, "UserPromptSubmit", line.name, prompt=text)

    def calls_of(self, line: TranscriptLine) -> Iterator[TranscriptCall]:
        """Yields the calls that a line stands for, after a start if it is the first of its session or subagent."""
        if (line.session_id, line.agent_id) not in self._started:
            self._started.add((line.session_id, line.agent_id))
            yield self._call(line, "SubagentStart" if line.agent_id else "SessionStart", "")
        if line.kind == "compact_boundary":
            trigger = Fields(line.rest.get("compactMetadata")).text("trigger")
            yield from self.pending_stop
            self.pending_stop = []
            yield self._call(line, "PreCompact", line.name, trigger=trigger)
            if not line.agent_id:
                yield self._call(line, "SessionStart", line.name, source="compact")
        elif line.kind == "assistant":
            yield from self._assistant_calls(line)
        else:
            yield from self._user_calls(line)


def transcript_calls(lines: Iterable[TranscriptLine], agent_type: str = "") -> Iterator[TranscriptCall]:
    """Yields the calls of one file. `agent_type` is that of the subagent that wrote it, if one did."""
    builder = _CallBuilder(agent_type)
    for line in lines:
        yield from builder.calls_of(line)
    yield from builder.pending_stop
