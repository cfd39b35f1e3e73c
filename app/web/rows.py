"""A stream as the rows of the page's timeline, a page at a time."""

import threading
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from hookledger.events import calls, decisions, devices, limits
from hookledger.events.base import Record
from hookledger.events.display import cut
from hookledger.history.origins import Origins
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.projections.describe import DESCRIBED_FIELDS
from hookledger.projections.entries import timeline
from hookledger.projections.readings import Range, value_ranges
from hookledger.projections.report_calls import has_run
from hookledger.projections.session import Session, fold
from hookledger.web.listing import ListedSession, listed_session
from hookledger.web.marks import Mark, mark_of
from hookledger.web.titles import Titles

_SHOWN_FIELDS = DESCRIBED_FIELDS | {"rows"}


class TimelineRow(Struct, omit_defaults=True):
    """A call with what came of it, or any other event. `time` is in Unix milliseconds."""

    index: int
    position: int
    time: int
    type: str
    summary: str
    agent: str | None = None
    agent_type: str = ""
    tool: str = ""
    use: str = ""  # Joins a tool's request to its result.
    lost_call: int | None = None  # For a lost reply, the index of the call whose marks it takes back.
    marks: list[Mark] = []
    flags: list[str] = []
    readings: dict[str, float] = {}
    values: dict[str, float] = {}
    ranges: dict[str, Range] = {}  # The least and greatest sample behind each of `values`.
    said: str = ""  # At a stop: the start of the agent's last message, unless that is long enough to be a blob.
    is_path: bool = False  # The summary ends in a file's name.
    ran: bool = False  # On a tool's result: the tool did run.
    failed: bool = False  # On a tool's result: the host reported an error, or a status other than 0.
    task: str = ""  # What a subagent is to do: on the request for it or, if the host repeats it there, on its start.
    launch: int | None = None  # On a subagent's start: the index of that request.
    internal: bool = False  # The stop of an agent that the host ran for itself, such as to write a summary.


class TimelinePage(Struct, frozen=True):
    """The rows from index `start` up to `next`, where the following page begins."""

    session: ListedSession
    start: int
    next: int
    rows: list[TimelineRow]


def _readings(read: devices.DeviceRead) -> dict[str, float]:
    """Returns the figures of a read that the page plots."""
    found = {"frames": read.frames, "rssi": read.rssi, "score": read.score, "rejected": read.rejected}
    return {name: value for name, value in found.items() if value is not None}


def _task_words(task: object) -> str:
    return cut(" ".join(str(task).split()), limits.WEB_TITLE)


def _describe_tool(row: TimelineRow, call: calls.ToolCall) -> None:
    row.tool, row.use, row.summary = call.tool, call.use_id, row.summary.removeprefix(call.tool).strip()
    row.is_path = bool(call.files) and not call.command
    if not isinstance(call, calls.ToolRequested):
        row.ran = has_run(call)
    elif call.kind == "agent":
        row.task = _task_words(call.input.get("description") or call.prompt)


def _row(group: list[Record], stream: Stream, session: Session) -> TimelineRow:
    """Makes the row for one call with its facts and decisions. It also advances `session` past them."""
    first, launches = group[0], list(session.launches)
    marks = [mark for record in group if (mark := mark_of(record.event, stream, session))]
    (entry,) = timeline(group, session)
    row = TimelineRow(first.index, first.position, first.time // 1000, entry.type, entry.summary, entry.agent_id)
    row.agent_type, row.marks, row.failed = entry.agent_type, marks, entry.result == "failed"
    if entry.out_of_order:
        row.flags.append("out of order")
    if entry.spooled:
        row.flags.append("spooled")
    match event := first.event:
        case calls.ToolCall():
            _describe_tool(row, event)
        case calls.TurnStopped():
            row.said = entry.detail
        case calls.SubagentStarted():
            row.task = _task_words(session.context(event.agent_id).task)
            row.launch = next((launch.call for launch in launches if launch not in session.launches), None)
        case calls.SubagentStopped() if not event.agent_type and session.context(event.agent_id).status == "orphaned":
            row.agent, row.internal = None, True
            row.summary = "wrote the compaction's summary" if session.status == "compacting" else "ran its own agent"
        case decisions.ReplyLost():
            row.lost_call = event.call
        case devices.DeviceRead():
            row.readings, row.values, row.ranges = _readings(event), event.values, value_ranges(event)
        case devices.DeviceCalibrated():
            row.readings = {"threshold": event.threshold}
    return row


def page_of_calls(store: Store, stream: Stream, start: int, restore: frozenset[str]) -> Iterator[list[Record]]:
    """Yields one page of events from index `start` on, grouped by call. It never ends inside a group."""
    groups = by_call(records(store, stream, start, restore=restore))
    return takewhile(lambda group: group[0].index < start + limits.WEB_PAGE_EVENTS, groups)


class Pager:
    """Makes pages of timelines.

    It keeps the folded session where each of the last few readers stopped, so that their next page costs no fold from
    the start.
    """

    def __init__(self) -> None:
        self._folds: dict[tuple[str, int, int], Session] = {}
        self._lock = threading.Lock()
        self.titles = Titles()

    def page(self, store: Store, stream: Stream, start: int) -> TimelinePage:
        """Returns the page that begins at index `start`. For 0, a very long stream begins with its latest events."""
        start = start or max(0, stream.length - limits.WEB_EVENTS)
        listed = listed_session(store, stream, self.titles, Origins(store))
        if start >= stream.length:
            return TimelinePage(listed, start, start, [])
        with self._lock:
            session = self._folds.pop((stream.ledger_id, stream.number, start), None)
        session = session or fold(takewhile(lambda record: record.index < start, records(store, stream)))
        session.project = stream.project
        rows = [_row(group, stream, session) for group in page_of_calls(store, stream, start, _SHOWN_FIELDS)]
        with self._lock:
            self._folds[stream.ledger_id, stream.number, session.length] = session
            if len(self._folds) > limits.WEB_FOLDS:
                del self._folds[next(iter(self._folds))]
        return TimelinePage(listed, start, max(start, session.length), rows)
