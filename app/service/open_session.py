"""A session inside one transaction: what is appended to it, and what it has recorded already."""

from collections.abc import Sequence

from msgspec import structs

from hookledger.events import codec, limits
from hookledger.events.base import Consequence, Event, Record
from hookledger.events.calls import Call, ToolCall
from hookledger.events.decisions import Decision, ReplyLost, ToolGuarded
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import Stream, records
from hookledger.projections.session import Session, evolve


def _earlier(session: Session, call: Call, at: int) -> tuple[int, bool] | None:
    """Finds the index at which a call is recorded already, and whether that was by the same run of the hook."""
    if (index := session.call_ids.get(call.call_id)) is not None:
        return index, True
    certain = isinstance(call, ToolCall) and call.tool_use_id
    shared, _, particular = call.fingerprint.partition(".")
    for index, then, fingerprint, via in reversed(session.recent):
        if index < session.last_reset or at - then > limits.TWIN_MICROSECONDS:
            break
        if fingerprint.startswith(shared) and shared and then - at < limits.TWIN_MICROSECONDS:
            doubled = certain or via != call.via or (particular and fingerprint == call.fingerprint)
            if doubled:
                return index, False
    return None


class OpenSession:
    """A session inside a transaction. What is appended is folded into `state` at once, and stored at the end."""

    def __init__(self, ledger: Ledger, stream: Stream, state: Session, at: int) -> None:
        self.ledger, self.stream, self.state, self.time = ledger, stream, state, at
        self.index = state.length  # The index that the next call gets.
        self.appended: list[Event] = []

    def append(self, *events: Event) -> None:
        """Adds a call, or its facts and decisions, which are made to cite it."""
        for event in events:
            if isinstance(event, Consequence) and event.call != self.index:
                event = structs.replace(event, call=self.index)
            evolve(self.state, Record(0, self.state.length, self.time, event))
            self.appended.append(event)

    def append_lost_reply(self, call: Call, lost: ReplyLost) -> None:
        """Adds the news that the reply to a recent call was lost. A twin, which is not recorded, has none to lose."""
        if (index := self.state.call_ids.get(call.call_id)) is not None:
            evolve(self.state, Record(0, self.state.length, self.time, lost := structs.replace(lost, call=index)))
            self.appended.append(lost)

    def append_spooled(self, call: Call, events: Sequence[Event]) -> None:
        """Adds what one file of the spool holds: a call with its decisions, or the news that its reply was lost."""
        if events and isinstance(lost := events[0], ReplyLost):
            self.append_lost_reply(call, lost)
        elif not self.earlier_answer(call):
            self.append(call, *(event for event in events if isinstance(event, Decision)))

    def earlier_answer(self, call: Call) -> tuple[int | None, list[Decision]] | None:
        """Returns the index and the decisions of a call that is recorded already, or None for a new call.

        A retry gets all that was decided. A twin, which came through a second registration, gets only the verdict
        and no index, since the text has been sent.
        """
        if not (earlier := _earlier(self.state, call, self.time)):
            return None
        index, is_retry = earlier
        events = (record.event for record in records(self.ledger, self.stream, index))
        made = [
            codec.unpack(one, self.ledger.blob) for one in events if isinstance(one, Decision) and one.call == index
        ]
        if is_retry and not any(isinstance(decision, ReplyLost) for decision in made):
            return index, made
        return None, [decision for decision in made if isinstance(decision, ToolGuarded)]
