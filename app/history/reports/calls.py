"""One call in full: both sides of a tool's use, with its output and its decisions."""

from collections.abc import Hashable
from typing import Any

from msgspec import Struct

from hookledger.events import codec
from hookledger.events.base import Record
from hookledger.events.calls import ToolCall, ToolRequested
from hookledger.events.decisions import Decision, ReplyLost
from hookledger.events.errors import BadInput
from hookledger.events.facts import CommandExited
from hookledger.history.lost_replies import losses_of
from hookledger.history.replay.why import stream_at
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections.audit import rfc3339
from hookledger.projections.call_groups import by_call
from hookledger.projections.describe import describe, told_instead
from hookledger.projections.report_calls import CallResult, call_result, use_key


class ShownDecision(Struct, frozen=True):
    """One decision about a call, in words."""

    position: int
    type: str
    rule: str | None
    summary: str


class ShownCall(Struct, omit_defaults=True):
    """A call, or another event. For a tool, `position` is that of its request, and `result` says how it ended."""

    position: int
    session_id: str
    host: str
    project: str
    time: str
    type: str
    summary: str
    result: CallResult | None
    output: str
    decisions: list[ShownDecision]
    agent_id: str | None = None
    cwd: str = ""
    tool: str = ""
    command: str = ""
    prompt: str = ""
    files: list[str] = []
    input: dict[str, Any] = {}
    replaced: str = ""
    written: dict[str, str] = {}
    exit_code: int | None = None
    cut: tuple[str, ...] = ()  # The fields that were shortened or left out when the call was stored.


def _sides(store: Store, stream: Stream, position: int) -> list[list[Record]]:
    """Returns the group of `by_call` that holds a position and, for a tool, that of its other side, in order."""
    requests: dict[Hashable, list[Record]] = {}
    wanted: Hashable = None
    for group in by_call(records(store, stream)):
        call, holds = group[0].event, any(record.position == position for record in group)
        if not isinstance(call, ToolCall):
            if holds:
                return [group]
        elif isinstance(call, ToolRequested):
            if use_key(call) == wanted:
                break
            requests[use_key(call)] = group
            wanted = use_key(call) if holds else wanted
        else:
            request = requests.pop(use_key(call), None)
            if holds or use_key(call) == wanted:
                return [request, group] if request else [group]
    if wanted is None:
        raise BadInput(f"The event at position {position} was forgotten.")
    return [requests[wanted]]


def _add_tool(shown: ShownCall, calls: list[ToolCall], consequences: list[Record]) -> None:
    """Fills in what a tool was given, and how it ended."""
    first, events = calls[0], [record.event for record in consequences]
    finished = None if isinstance(calls[-1], ToolRequested) else calls[-1]
    shown.result = call_result(finished, events)
    shown.exit_code = next((one.code for one in events if isinstance(one, CommandExited)), calls[-1].exit_code)
    shown.tool, shown.command, shown.input = first.tool, first.command, first.input
    shown.files, shown.replaced, shown.written = [touch.path for touch in first.files], first.replaced, first.written
    shown.cut = tuple(dict.fromkeys(field for call in calls for field in call.cut))


def show_call(store: Store, position: int, ledger_id: str | None = None) -> ShownCall:
    """Returns the call that the event at a position belongs to. Raises BadInput if there is none."""
    stream = stream_at(store, position, ledger_id)
    sides = _sides(store, stream, position)
    first, events = sides[0][0], [codec.unpack(side[0].event, store.blob) for side in sides]
    consequences = [record for side in sides for record in side[1:]]
    consequences += [loss for side in sides for loss in losses_of(store, stream, side[0].index)]
    decisions = [
        ShownDecision(one.position, one.event.type, getattr(one.event, "skill", None), _words(one, stream.project))
        for one in consequences
        if isinstance(one.event, Decision)
    ]
    shown = ShownCall(
        position=first.position,
        session_id=stream.session_id,
        host=stream.host,
        project=stream.project,
        time=rfc3339(first.time),
        type=events[0].type,
        summary=describe(events[0], stream.project),
        result=None,
        output=getattr(events[-1], "output", ""),
        decisions=decisions,
        agent_id=getattr(events[0], "agent_id", None),
        cwd=getattr(events[0], "cwd", ""),
        prompt=getattr(events[0], "prompt", ""),
    )
    if calls := [event for event in events if isinstance(event, ToolCall)]:
        _add_tool(shown, calls, consequences)
    return shown


def _words(record: Record, project: str) -> str:
    if isinstance(record.event, ReplyLost):
        return "the reply did not reach the host" + told_instead(record.event)
    return describe(record.event, project)
