"""A stream as the rows of the page's timeline, a page at a time."""

import threading
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from hookledger.events import calls, decisions, devices, limits
from hookledger.events.base import Event, Record
from hookledger.ledger.store import TRANSCRIPT, Store, Stream, records
from hookledger.projections.call_groups import by_call
from hookledger.projections.describe import DESCRIBED_FIELDS
from hookledger.projections.entries import timeline
from hookledger.projections.session import Session, fold
from hookledger.web.listing import ListedSession, listed_session


class Mark(Struct, frozen=True, omit_defaults=True):
    """A badge on a row of the timeline, for a decision, a compaction or a device's trouble."""

    kind: str
    label: str  # The rule, where there is one.
    size: int = 0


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


class TimelinePage(Struct, frozen=True):
    """The rows from index `start` up to `next`, where the following page begins."""

    session: ListedSession
    start: int
    next: int
    rows: list[TimelineRow]


def _mark(event: Event, stream: Stream) -> Mark | None:
    """Returns the badge that an event puts on its row, if it has one."""
    match event:
        case decisions.SkillClaimed():
            return Mark("claim", event.skill, event.size)
        case decisions.SkillWithheld():
            return Mark("withheld", event.skill)
        case decisions.ToolGuarded():
            return Mark("guard", event.skill)
        case decisions.ViolationFound():
            return Mark("violation", event.skill)
        case decisions.FindingsReported() if event.size:
            return Mark("violation", event.skill, event.size)
        case decisions.ContextReset():
            return Mark("compaction", "new context")
        case calls.CompactionStarted() if stream.origin == TRANSCRIPT:  # No hook ran, so no reset was recorded.
            return Mark("compaction", "new context")
        case devices.DeviceReset():
            return Mark("reset", "reset")
        case devices.DevicePanicked():
            return Mark("panic", "panic")
    return None


def _readings(read: devices.DeviceRead) -> dict[str, float]:
    """Returns the figures of a read that the page plots."""
    found = {"frames": read.frames, "rssi": read.rssi, "score": read.score, "rejected": read.rejected}
    return {name: value for name, value in found.items() if value is not None}


def _row(group: list[Record], stream: Stream, session: Session) -> TimelineRow:
    """Makes the row for one call with its facts and decisions. It also advances `session` past them."""
    (entry,) = timeline(group, session)
    first = group[0]
    row = TimelineRow(first.index, first.position, first.time // 1000, entry.type, entry.summary, entry.agent_id)
    row.agent_type = entry.agent_type
    row.marks = [mark for record in group if (mark := _mark(record.event, stream))]
    if entry.out_of_order:
        row.flags.append("out of order")
    if entry.spooled:
        row.flags.append("spooled")
    match event := first.event:
        case calls.ToolCall():
            row.tool, row.use, row.summary = event.tool, event.tool_use_id, row.summary.removeprefix(event.tool).strip()
        case decisions.ReplyLost():
            row.lost_call = event.call
        case devices.DeviceRead():
            row.readings, row.values = _readings(event), event.values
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

    def page(self, store: Store, stream: Stream, start: int) -> TimelinePage:
        """Returns the page that begins at index `start`. For 0, a very long stream begins with its latest events."""
        start = start or max(0, stream.length - limits.WEB_EVENTS)
        if start >= stream.length:
            return TimelinePage(listed_session(stream), start, start, [])
        with self._lock:
            session = self._folds.pop((stream.ledger_id, stream.number, start), None)
        session = session or fold(takewhile(lambda record: record.index < start, records(store, stream)))
        session.project = stream.project
        rows = [_row(group, stream, session) for group in page_of_calls(store, stream, start, DESCRIBED_FIELDS)]
        with self._lock:
            self._folds[stream.ledger_id, stream.number, session.length] = session
            if len(self._folds) > limits.WEB_FOLDS:
                del self._folds[next(iter(self._folds))]
        return TimelinePage(listed_session(stream), start, max(start, session.length), rows)
