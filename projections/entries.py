"""The timeline: each call with what came of it, in order."""

from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from hookledger.events import codec, limits
from hookledger.events.base import Consequence, Event, Record
from hookledger.events.calls import Call, SubagentStopped, ToolCall, ToolFailed, ToolRequested, TurnStopped
from hookledger.events.decisions import ReplyLost, ToolGuarded
from hookledger.events.devices import DeviceEvent
from hookledger.events.facts import CommandExited
from hookledger.projections.audit import rfc3339
from hookledger.projections.describe import describe, describe_answer, describe_failure, is_minor, told_instead
from hookledger.projections.session import Session, evolve

_LOST_SUMMARIES = {  # For each kind of outcome that a reply carries.
    "skill.claimed": "{skill}: its text did not reach the host",
    "tool.guarded": "{skill}: its verdict did not reach the host",
    "stop.held": "{skill}: its objection did not reach the host",
    "violation.found": "did not reach the host: {summary}",
    "findings.reported": "{skill}: its report of findings did not reach the host",
}


class Outcome(Struct, frozen=True):
    """A fact or a decision. `lost` says that the reply which carried it did not reach the host."""

    position: int
    type: str
    summary: str
    skill: str | None = None
    lost: bool = False
    minor: bool = False  # A fact or bookkeeping.


class Entry(Struct):
    """A call, a note or a device's event. `agent_id` says in whose lane it belongs."""

    position: int
    time: str
    type: str
    summary: str
    agent_id: str | None = None
    agent_type: str = ""
    out_of_order: bool = False
    spooled: bool = False
    outcomes: list[Outcome] = []
    result: str = ""  # Of a tool: "ran", "failed" or "background" on its result, and "denied" on its request.
    detail: str = ""  # Why it failed or, at a stop, the start of the agent's last message.
    request: int | None = None  # On a tool's result: the position of its request.


class Timeline:
    """Turns one stream's records into entries, in as many reads as the records take to come.

    A reply can be found lost some calls later. So an entry is held back until many more have followed it, or the read
    ends. If the loss comes in a later read, its own entry says what did not arrive.

    With `read_blob`, it fetches the long outputs that it quotes: those of failures and stops.
    """

    def __init__(self, session: Session, read_blob: codec.BlobReader | None = None) -> None:
        self._session, self._read_blob = session, read_blob
        self._requests: OrderedDict[tuple[str | None, str], int] = OrderedDict()  # Positions, by agent and use.
        self._recent: OrderedDict[int, Entry] = OrderedDict()  # By the index of the call.

    def read(self, records: Iterable[Record]) -> Iterator[Entry]:
        """Yields the entries for the stream's next records, and folds them into the session."""
        held: deque[Entry] = deque()
        index, call = -1, Event()
        for record in records:
            event = record.event
            if isinstance(event, Consequence) and event.call == index and not isinstance(event, ReplyLost):
                evolve(self._session, record)
                summary = describe(event, self._session.project)
                skill = getattr(event, "skill", None)
                held[-1].outcomes.append(Outcome(record.position, event.type, summary, skill, minor=is_minor(event)))
                self._amend_result(held[-1], call, event)
                continue
            index, call = record.index, event
            held.append(self._begin_entry(record))
            self._recent[index] = held[-1]
            if len(self._recent) > limits.LOST_REPLY_CALLS:
                self._recent.popitem(last=False)
            if len(held) > limits.LOST_REPLY_CALLS:
                yield held.popleft()
        yield from held

    def _output(self, call: ToolCall | TurnStopped | SubagentStopped) -> str:
        return codec.unpack(call, self._read_blob, ("output",)).output if self._read_blob else call.output

    def _note_ending(self, entry: Entry, call: Call) -> None:
        """Gives a result its request and its outcome, and a stop the agent's last message."""
        if isinstance(call, TurnStopped | SubagentStopped):
            entry.detail = describe_answer(self._output(call))
        elif isinstance(call, ToolRequested):
            self._requests[call.agent_id, call.use_id] = entry.position
            if len(self._requests) > limits.TIMELINE_OPEN_CALLS:
                self._requests.popitem(last=False)
        elif isinstance(call, ToolCall):
            entry.request = self._requests.pop((call.agent_id, call.use_id), None)
            if isinstance(call, ToolFailed) or call.exit_code:
                entry.result, entry.detail = "failed", describe_failure(self._output(call), call.exit_code)
            else:
                entry.result = "background" if call.background else "ran"

    def _amend_result(self, entry: Entry, call: Event, outcome: Event) -> None:
        """Takes in what a fact or a decision says about how a tool call ended."""
        if isinstance(outcome, ToolGuarded) and outcome.verdict == "deny":
            entry.result = "denied"
        elif isinstance(outcome, CommandExited) and outcome.code and isinstance(call, ToolCall):
            entry.result, entry.detail = "failed", describe_failure(self._output(call), outcome.code)

    def _begin_entry(self, record: Record) -> Entry:
        """Folds a record that is no outcome of the one before, and returns its entry."""
        session, event, disorder = self._session, record.event, self._session.out_of_order
        evolve(session, record)
        entry = Entry(record.position, rfc3339(record.time), event.type, describe(event, session.project))
        entry.agent_id = getattr(event, "agent_id", None)
        entry.out_of_order = session.out_of_order > disorder or (isinstance(event, DeviceEvent) and event.unexpected)
        if isinstance(event, Call):
            entry.agent_type, entry.spooled = event.agent_type, event.spooled
            self._note_ending(entry, event)
        elif isinstance(event, ReplyLost) and (call := self._recent.get(event.call)):
            call.outcomes = [_after_loss(outcome) for outcome in call.outcomes]
            rules = ", ".join(dict.fromkeys(one.skill for one in call.outcomes if one.lost and one.skill))
            entry.summary = f"the reply to position {call.position} did not reach the host: {rules}".removesuffix(": ")
            entry.summary += told_instead(event)
            if event.told == "deny" or call.result == "denied":
                call.result = "denied" if event.told == "deny" else ""
        return entry


def _after_loss(outcome: Outcome) -> Outcome:
    """Returns an outcome as it stands once its call's reply is known to be lost."""
    if words := _LOST_SUMMARIES.get(outcome.type):
        return structs.replace(outcome, summary=words.format(skill=outcome.skill, summary=outcome.summary), lost=True)
    return outcome


def timeline(records: Iterable[Record], session: Session | None = None) -> Iterator[Entry]:
    """To go on from earlier records, pass the same `session` again; it is folded along."""
    return Timeline(session or Session()).read(records)
