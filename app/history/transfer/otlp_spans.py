"""A session as a trace: its agents and tool calls are spans, and the decisions about them are span events."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from hashlib import sha256

from msgspec import Struct

from hookledger.events import calls, codec, decisions, limits
from hookledger.events.base import Event, NoteRecorded, Record
from hookledger.events.facts import CommandExited, TokensCounted
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections import usage
from hookledger.projections.report_calls import call_result, use_key

Attributes = dict[str, str | int | bool]
_MOMENTS = (calls.PromptSubmitted, calls.CompactionStarted, calls.TurnStopped, NoteRecorded)
_PROVIDERS = {"claude": "anthropic", "codex": "openai", "gemini": "gcp.gemini"}  # Other hosts go by their own name.
_ERRORS = {"denied": "denied", "failed": "tool_failed"}  # By a call's result.
_DECISION_FIELDS = ("skill", "delivery", "size", "unlisted", "reason", "verdict", "cause", "severity", "line", "label")


class TraceSpan(Struct):
    """An agent's run or a tool call, before it is handed to OpenTelemetry.

    Times are Unix microseconds. `index` is that of the event that opened it, and -1 for the session's own.
    """

    index: int
    parent: int | None
    name: str
    start: int
    end: int
    attributes: Attributes
    events: list[tuple[str, int, Attributes]] = []
    error: str = ""


class _ToolUse(Struct):
    """A tool's span that is still open, with the events that tell how the call ended."""

    span: TraceSpan
    finished: calls.ToolCall | None = None
    consequences: list[Event] = []

    @property
    def error(self) -> str:
        """The span's `error.type`, as far as is known now."""
        return _ERRORS.get(call_result(self.finished, self.consequences), "")

    def closed(self) -> TraceSpan:
        """Returns the span with its error."""
        self.span.error = self.error
        return self.span


def derive_id(stream: Stream, index: int | None = None) -> int:
    """Returns the trace's id or, with an index, a span's. They are the same from the local ledger and the server."""
    name = f"{stream.ledger_id}\0{stream.number}\0{index}"
    return int.from_bytes(sha256(name.encode()).digest()[: 16 if index is None else 8])


def _event_attributes(record: Record, content: bool) -> Attributes:
    """Returns the attributes of a span event. What triggered a rule is named only with `content`."""
    event = record.event
    found: Attributes = {"hookledger.position": record.position}
    if isinstance(event, NoteRecorded):
        found["hookledger.name"] = event.name
    elif isinstance(event, decisions.Decision):
        found |= {f"hookledger.{name}": value for name in _DECISION_FIELDS if (value := getattr(event, name, None))}
        if isinstance(event, decisions.FindingsReported):
            found["hookledger.findings"] = len(event.marks)
        if trigger := getattr(event, "trigger", None):
            found |= {"hookledger.trigger.kind": trigger.kind, "hookledger.trigger.pattern": trigger.pattern}
            if content:
                found["hookledger.trigger.target"] = trigger.target
    return found


def _usage_attributes(counts: list[TokensCounted]) -> Attributes:
    """Returns the attributes for one agent's own model and tokens, as far as its host gave them."""
    found: Attributes = {"gen_ai.request.model": next(iter(usage.models(counts)), "")}
    if tokens := usage.total(counts):
        found["gen_ai.usage.input_tokens"] = tokens.input
        found["gen_ai.usage.output_tokens"] = tokens.output
        found["gen_ai.usage.cache_read.input_tokens"] = tokens.cache_read
        found["gen_ai.usage.cache_creation.input_tokens"] = tokens.cache_written
    return found


class _TraceBuilder:
    """Builds one session's spans from its events, and holds those that are still open."""

    def __init__(self, store: Store, stream: Stream, content: bool) -> None:
        self._store, self._stream, self._content = store, stream, content
        self.agents: dict[str | None, TraceSpan] = {}
        self._waiting: dict[Hashable, list[_ToolUse]] = {}  # Requests without a result, by `use_key`.
        self._uses: dict[int, _ToolUse] = {}  # By the index of a request that waits, or of the latest result.
        self._latest: tuple[int, TraceSpan] | None = None  # The last call's index, and the span for its decisions.
        self._usage = usage.Usage()

    def _new_span(self, record: Record, parent: TraceSpan | None, operation: str, name: str) -> TraceSpan:
        attributes: Attributes = {
            "gen_ai.operation.name": operation,
            "gen_ai.conversation.id": self._stream.session_id,
            "hookledger.position": record.position,
        }
        # A call can open both its subagent's span and its tool's, so agents take the negative numbers.
        if operation == "execute_tool":
            index = record.index
        elif parent:
            index = -2 - record.index
        else:
            index = -1
        title = f"{operation} {name}".strip()
        return TraceSpan(index, parent.index if parent else None, title, record.time, record.time, attributes)

    def _agent_span(self, record: Record, agent_id: str | None) -> TraceSpan:
        """Returns an agent's span, opening it if it is new, and stretches it to include this event."""
        if agent_id not in self.agents:
            name = getattr(record.event, "agent_type", "") if agent_id else self._stream.host
            span = self._new_span(record, self.agents[None] if agent_id else None, "invoke_agent", name)
            span.attributes["gen_ai.agent.name"] = name
            span.attributes["gen_ai.provider.name"] = _PROVIDERS.get(self._stream.host, self._stream.host)
            if agent_id:
                span.attributes["gen_ai.agent.id"] = agent_id
            else:
                span.attributes["hookledger.project"] = self._stream.project
            self.agents[agent_id] = span
        span = self.agents[agent_id]
        span.start, span.end = min(span.start, record.time), max(span.end, record.time)
        return span

    def _arguments(self, stored: calls.ToolCall) -> str:
        """Returns a tool call's command and paths as JSON."""
        call = codec.unpack(stored, self._store.blob, ("command",))
        named = {"command": call.command[: limits.OUTPUT], "files": [touch.path for touch in call.files]}
        return codec.encode({name: value for name, value in named.items() if value}).decode()

    def _new_use(self, record: Record, call: calls.ToolCall, agent: TraceSpan) -> _ToolUse:
        span = self._new_span(record, agent, "execute_tool", call.tool)
        span.attributes |= {"gen_ai.tool.name": call.tool, "gen_ai.tool.call.id": call.tool_use_id}
        if self._content:
            span.attributes["gen_ai.tool.call.arguments"] = self._arguments(call)
        return _ToolUse(span)

    def _take_request(self, call: calls.ToolCall) -> _ToolUse | None:
        """Removes and returns the request that a result ends. Of several alike, the oldest that was not denied."""
        if not (waiting := self._waiting.pop(use_key(call), None)):
            return None
        use = min(waiting, key=lambda one: one.error == "denied")
        if rest := [one for one in waiting if one is not use]:
            self._waiting[use_key(call)] = rest
        return self._uses.pop(use.span.index)

    def _tool_span(self, record: Record, call: calls.ToolCall, agent: TraceSpan) -> TraceSpan:
        """Opens a span for a tool's request, or ends the waiting one at its result, and returns it."""
        if isinstance(call, calls.ToolRequested):
            use = self._new_use(record, call, agent)
            self._waiting.setdefault(use_key(call), []).append(use)
        else:
            use = self._take_request(call) or self._new_use(record, call, agent)
            use.finished, use.span.end = call, max(use.span.start, record.time)
        self._uses[record.index] = use
        return use.span

    def _close_latest(self) -> list[TraceSpan]:
        """Closes the latest call's span if that call was a tool's result, since nothing more can follow from it."""
        if self._latest and (use := self._uses.get(self._latest[0])) and use.finished:
            return [self._uses.pop(self._latest[0]).closed()]
        return []

    def add(self, record: Record) -> list[TraceSpan]:
        """Adds the next event, and returns the spans to which nothing more can be added."""
        event: Event = record.event
        usage.evolve(self._usage, event)
        self._agent_span(record, None)
        span, done = self._agent_span(record, getattr(event, "agent_id", None)), []
        if isinstance(event, calls.Call):
            done = self._close_latest()
            if isinstance(event, calls.ToolCall):
                self._latest = record.index, self._tool_span(record, event, span)
            else:
                self._latest = record.index, span
        elif isinstance(event, decisions.Decision | CommandExited) and (use := self._uses.get(event.call)):
            span = use.span
            use.consequences.append(event)
        elif isinstance(event, decisions.Decision) and self._latest and self._latest[0] == event.call:
            span = self._latest[1]
        if isinstance(event, (decisions.Decision, *_MOMENTS)):
            span.events.append((event.type, record.time, _event_attributes(record, self._content)))
        return done

    def remaining_spans(self) -> list[TraceSpan]:
        """Returns the spans that `add` has not returned, for when the session's events have run out."""
        counts = defaultdict(list)
        for counted in self._usage.values():
            counts[counted.agent_id].append(counted)
        for agent_id, span in self.agents.items():
            span.attributes |= _usage_attributes(counts[agent_id])
        return [*(use.closed() for use in self._uses.values()), *self.agents.values()]


def spans_of(store: Store, stream: Stream, *, content: bool) -> Iterator[TraceSpan]:
    """Yields a session's spans. With `content`, they carry commands and paths."""
    trace = _TraceBuilder(store, stream, content)
    for record in records(store, stream):
        yield from trace.add(record)
    yield from trace.remaining_spans()
