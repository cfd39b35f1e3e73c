"""A session's state: all that a decider may know of the past, as a fold over its stream."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct, field

from hookledger.events import calls, decisions, facts, limits
from hookledger.events.base import Record
from hookledger.projections import contexts
from hookledger.projections.contexts import Context
from hookledger.projections.lifecycle import SESSION, SUBAGENT, Status, Step, Table
from hookledger.projections.obligations import Obligation, Turn, forget_reads, take_step


class Launch(Struct):
    """A request for a subagent that has not started yet, and the rules that its prompt matched."""

    tool_use_id: str
    agent_type: str
    call: int
    skills: list[str] = []


class Session(Struct):
    """The state of one session, with a context for the main agent (None) and for each subagent."""

    length: int = 0
    calls: int = 0
    tsx_edits: int = 0
    out_of_order: int = 0
    project: str = ""
    contexts: dict[str | None, Context] = field(default_factory=lambda: {None: Context()})
    rules_digest: str = ""
    profile_digests: dict[str, str] = {}
    branch: facts.BranchObserved | None = None  # As it was observed, without its call.
    incidents: dict[tuple[str, str], facts.DeviceObserved] = {}
    recalled: dict[str, facts.TextRecalled] = {}  # The latest of each kind that found something.
    launches: deque[Launch] = field(default_factory=lambda: deque(maxlen=limits.RECENT_CALLS))
    launched: list[str] = []  # The rules for the subagent that started last.
    call_ids: dict[str, int] = {}  # The index of each recent call.
    # The latest calls' indexes, times, fingerprints and registrations.
    recent: deque[tuple[int, int, str, str]] = field(default_factory=lambda: deque(maxlen=limits.TWIN_CALLS))
    last_reset: int = 0
    turn: Turn = field(default_factory=Turn)
    obligations: dict[str, Obligation] = {}  # By rule. One that is not here is idle.
    scopes: frozenset[str] = frozenset()  # The nested rule folders that have an obligation in this session.
    requested: str = ""  # The `use_id` of the latest tool request.

    @property
    def status(self) -> Status:
        """Where the main agent is in its life."""
        return self.contexts[None].status

    def context(self, agent_id: str | None) -> Context:
        """Returns an agent's context, and starts one if the agent is new."""
        return self.contexts.get(agent_id) or self.contexts.setdefault(agent_id, Context(since=self.length - 1))


_STEPS: dict[type, Step] = {
    calls.SessionStarted: "start",
    calls.SubagentStarted: "start",
    calls.PromptSubmitted: "prompt",
    calls.ToolRequested: "work",
    calls.ToolCompleted: "work",
    calls.ToolFailed: "work",
    calls.TurnStopped: "stop",
    calls.SubagentStopped: "stop",
    calls.CompactionStarted: "compact",
    calls.SessionEnded: "end",
}


def _take_step(session: Session, context: Context, table: Table, step: Step) -> None:
    """Moves an agent along its lifecycle table."""
    if transition := table.get((context.status, step)):
        context.status, in_order = transition
        session.out_of_order += not in_order


def _called(session: Session, call: calls.Call, record: Record) -> None:
    """Does what every call does: counts it, remembers it for retries and twins, and moves its agent along."""
    session.calls += 1
    session.recent.append((record.index, record.time, call.fingerprint, call.via))
    session.call_ids[call.call_id] = record.index
    if not session.calls % limits.RECENT_CALLS:
        session.call_ids = dict(list(session.call_ids.items())[-limits.RECENT_CALLS :])
    if step := _STEPS.get(type(call)):
        context = session.contexts.get(call.agent_id) or session.context(call.agent_id)
        _take_step(session, context, SUBAGENT if call.agent_id else SESSION, step)
        if call.agent_type:
            context.agent_type = call.agent_type


def _requested(session: Session, call: calls.ToolRequested, record: Record) -> None:
    _called(session, call, record)
    session.requested = call.use_id
    if call.kind == "agent":
        session.launches.append(Launch(call.tool_use_id, call.subagent_type, record.index))


def _finished(session: Session, call: calls.ToolCall, record: Record) -> None:
    _called(session, call, record)
    if (context := session.contexts[call.agent_id]).asking:
        contexts.tool_ran(context, call)


def _completed(session: Session, call: calls.ToolCompleted, record: Record) -> None:
    _finished(session, call, record)
    for touch in call.files:
        if touch.access == "write" and touch.path[-4:].lower() == ".tsx":
            session.tsx_edits += 1


def _failed(session: Session, call: calls.ToolFailed, record: Record) -> None:
    _finished(session, call, record)
    _drop_launch(session, lambda launch: call.kind == "agent" and launch.tool_use_id == call.tool_use_id)


def _task_of(call: calls.Call) -> str:
    return str(call.extra.get("task") or "")[: limits.PATH]


def stopping_agent(session: Session, stop: calls.SubagentStopped) -> str | None:
    """Finds the subagent that a stop without an id belongs to, as Cursor sends it.

    That is the running one of its type or, of several, the oldest with its task. None if the stop does not tell.
    """
    running = {
        agent_id: context
        for agent_id, context in session.contexts.items()
        if context.status == "running" and context.agent_type == stop.agent_type
    }
    if len(running) == 1:
        return next(iter(running))
    task = _task_of(stop)
    return next((agent_id for agent_id, context in running.items() if task and context.task == task), None)


def _subagent_started(session: Session, call: calls.SubagentStarted, record: Record) -> None:
    _called(session, call, record)
    session.context(call.agent_id).task = _task_of(call)
    # Hosts give no link to the request, so it is the oldest one for that type.
    launch = _drop_launch(session, lambda launch: launch.agent_type in (call.agent_type, ""))
    session.launched = launch.skills if launch else []


def _turn_stopped(session: Session, call: calls.TurnStopped, record: Record) -> None:
    _called(session, call, record)
    if call.agent_id is None:
        session.launches.clear()  # The user refused them, and no hook says so.


def _session_ended(session: Session, call: calls.SessionEnded, record: Record) -> None:
    _called(session, call, record)
    for agent_id, context in session.contexts.items():
        if agent_id and call.agent_id is None:
            _take_step(session, context, SUBAGENT, "end")


def _drop_launch(session: Session, chosen: Callable[[Launch], bool]) -> Launch | None:
    """Removes and returns the oldest pending launch that is `chosen`."""
    if launch := next(filter(chosen, session.launches), None):
        session.launches.remove(launch)
    return launch


def _rules_loaded(session: Session, fact: facts.RulesLoaded, record: Record) -> None:
    if not session.rules_digest:
        session.tsx_edits += fact.settings.tsx_edit_count
        session.contexts[None].claims |= {skill: [] for skill in fact.settings.seen_skills}
    session.rules_digest, session.project = fact.digest, session.project or fact.project


def _profiled(session: Session, fact: facts.ProjectProfiled, record: Record) -> None:
    session.profile_digests[fact.package] = fact.digest


def _branch_observed(session: Session, fact: facts.BranchObserved, record: Record) -> None:
    session.branch = facts.BranchObserved(branch=fact.branch, trees=fact.trees, files=fact.files)


def _device_observed(session: Session, fact: facts.DeviceObserved, record: Record) -> None:
    session.incidents[fact.device, fact.topic] = fact


def _recalled(session: Session, fact: facts.TextRecalled, record: Record) -> None:
    if fact.sizes:
        session.recalled[fact.kind] = fact


def _claimed(session: Session, claim: decisions.SkillClaimed, record: Record) -> None:
    contexts.claimed(session.context(claim.agent_id), claim)


def _withheld(session: Session, decision: decisions.SkillWithheld, record: Record) -> None:
    if decision.count or decision.waits:
        contexts.withheld(session.context(decision.agent_id), decision)
    elif decision.reason == "for_subagent" and session.launches:
        session.launches[-1].skills.append(decision.skill)


def _reset(session: Session, reset: decisions.ContextReset, record: Record) -> None:
    session.contexts[reset.agent_id] = session.context(reset.agent_id).after_reset()
    session.last_reset = reset.call
    session.obligations = {name: forget_reads(one, reset.agent_id) for name, one in session.obligations.items()}


def _guarded(session: Session, guard: decisions.ToolGuarded, record: Record) -> None:
    contexts.guarded(session.context(guard.agent_id), guard, session.requested)
    if guard.missing:
        session.turn.refusals[guard.agent_id, guard.skill, "tool"] += 1
    _drop_launch(session, lambda launch: guard.verdict == "deny" and launch.call == guard.call)


def _turn_started(session: Session, started: decisions.TurnStarted, record: Record) -> None:
    session.turn = session.turn.next(started)


def _obligation_changed(session: Session, change: decisions.ObligationChanged, record: Record) -> None:
    old = session.obligations.get(change.skill, Obligation())
    session.obligations[change.skill] = take_step(old, change, session.turn.number)
    if change.scope:
        session.scopes |= {change.scope}


def _stop_held(session: Session, held: decisions.StopHeld, record: Record) -> None:
    if not held.sent_back:
        session.turn.told_user.add((held.agent_id, held.skill))
        return
    context = session.context(held.agent_id)
    context.sent_back.setdefault(held.skill, held.call)
    session.turn.refusals[held.agent_id, held.skill, "stop"] += 1  # A lost reply counts too, so the count only rises.
    _take_step(session, context, SUBAGENT if held.agent_id else SESSION, "send_back")


def _reported(session: Session, report: decisions.FindingsReported, record: Record) -> None:
    contexts.reported(session.context(report.agent_id), report)


def _reply_lost(session: Session, lost: decisions.ReplyLost, record: Record) -> None:
    contexts.reply_lost(session.context(lost.agent_id), lost.call)


# A table, not a match statement: it is consulted once for each event of a session that is folded from the start.
_EVOLVE: dict[type, Callable[[Session, Any, Record], None]] = {
    **dict.fromkeys([*_STEPS, calls.HookReceived, calls.HookRejected], _called),
    calls.ToolRequested: _requested,
    calls.ToolCompleted: _completed,
    calls.ToolFailed: _failed,
    calls.SubagentStarted: _subagent_started,
    calls.TurnStopped: _turn_stopped,
    calls.SessionEnded: _session_ended,
    facts.RulesLoaded: _rules_loaded,
    facts.ProjectProfiled: _profiled,
    facts.BranchObserved: _branch_observed,
    facts.DeviceObserved: _device_observed,
    facts.TextRecalled: _recalled,
    decisions.SkillClaimed: _claimed,
    decisions.SkillWithheld: _withheld,
    decisions.ContextReset: _reset,
    decisions.ToolGuarded: _guarded,
    decisions.FindingsReported: _reported,
    decisions.TurnStarted: _turn_started,
    decisions.ObligationChanged: _obligation_changed,
    decisions.StopHeld: _stop_held,
    decisions.ReplyLost: _reply_lost,
}


def evolve(session: Session, record: Record) -> None:
    """Takes the next event of the session's stream into its state."""
    session.length = record.index + 1
    if apply := _EVOLVE.get(type(record.event)):
        apply(session, record.event, record)


def fold(records: Iterable[Record]) -> Session:
    """Returns a session's state after these events."""
    session = Session()
    for record in records:
        evolve(session, record)
    return session
