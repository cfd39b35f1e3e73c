"""Sessions as read commands report them."""

from collections import Counter
from itertools import takewhile

from msgspec import Struct

from hookledger.events.decisions import ReplyLost
from hookledger.events.devices import DEVICE_HOST
from hookledger.events.errors import BadInput
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections.audit import rfc3339
from hookledger.projections.session import Session, evolve


class Summary(Struct, frozen=True):
    """One session or device, as a listing shows it. Times are in RFC 3339."""

    session_id: str
    host: str
    project: str
    status: str
    calls: int
    events: int
    started: str
    updated: str
    ledger_id: str
    imported: bool


class ContextState(Struct, frozen=True):
    """The state of the main agent, whose `agent_id` is None, or of one subagent."""

    agent_id: str | None
    agent_type: str
    status: str
    seen_skills: list[str]
    resets: int
    lost_replies: int = 0  # What they carried is not among `seen_skills`.


class ObligationState(Struct, frozen=True):
    """An obligation that is open, met or unmet, with what last opened it and what last failed to meet it."""

    rule: str
    state: str
    opened_by: str = ""
    last_try: str = ""


class SessionState(Struct, frozen=True):
    """A session's state at one point in the ledger."""

    session_id: str
    host: str
    project: str
    status: str
    calls: int
    tsx_edits: int
    out_of_order: int
    contexts: list[ContextState]
    obligations: list[ObligationState] = []


def summarise(stream: Stream) -> Summary:
    """Describes a stream for a listing, without reading its events."""
    return Summary(
        session_id=stream.session_id,
        host=stream.host,
        project=stream.project,
        status=stream.status or "new",
        calls=stream.calls,
        events=stream.length,
        started=rfc3339(stream.started),
        updated=rfc3339(stream.updated),
        ledger_id=stream.ledger_id,
        imported=bool(stream.origin),
    )


def obligations_of(session: Session) -> list[ObligationState]:
    """Lists a session's obligations that are not idle, by name."""
    return [
        ObligationState(name, one.state, one.opened.words if one.opened else "", one.missed.words if one.missed else "")
        for name, one in sorted(session.obligations.items())
        if one.state != "idle"
    ]


def state_of(store: Store, stream: Stream, at: int | None = None) -> SessionState:
    """Folds a stream, and returns its state after the event at position `at`, or after the last."""
    session, lost = Session(), Counter[str | None]()
    for record in takewhile(lambda record: at is None or record.position <= at, records(store, stream)):
        evolve(session, record)
        if isinstance(record.event, ReplyLost):
            lost[record.event.agent_id] += 1
    if not session.length:
        raise BadInput(f"Session {stream.session_id} had not begun at position {at}.")
    contexts = [
        ContextState(agent_id, context.agent_type, context.status, context.seen_skills, context.resets, lost[agent_id])
        for agent_id, context in session.contexts.items()
    ]
    status = stream.status if stream.host == DEVICE_HOST else session.status
    counts = session.calls, session.tsx_edits, session.out_of_order
    return SessionState(
        stream.session_id, stream.host, stream.project, status, *counts, contexts, obligations_of(session)
    )
