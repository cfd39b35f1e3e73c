"""How one session kept the rules, as a fold over its calls. docs/reports.md defines "followed" and "broken"."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from msgspec import Struct

from hookledger.events.base import Event
from hookledger.events.calls import Call, SessionEnded, ToolCall, ToolRequested, TurnStopped
from hookledger.events.decisions import ObligationChanged, SkillWithheld, StopHeld, ToolGuarded, TurnStarted
from hookledger.events.rules import Rule
from hookledger.projections.describe import describe_call
from hookledger.projections.report_calls import has_run, use_key
from hookledger.projections.report_violations import ViolationTally


class GuardedCall(Struct):
    """A guard's verdict on a tool call. `lost` says that the verdict did not reach the host."""

    rule: str
    verdict: str
    ran: bool
    position: int
    call: str
    lost: bool = False


class HeldStops(Struct):
    """How often a rule sent the agent back from a stop, and how often a stop stood against its objection."""

    rule: str
    sent_back: int = 0
    overruled: int = 0
    position: int = 0  # Of the latest.


class Conduct:
    """Takes a session's calls in order. Without `enforced`, the decisions were made afterwards and no host saw them."""

    def __init__(self, project: str, enforced: bool = True) -> None:
        self._project, self._enforced = project, enforced
        self.guards: list[GuardedCall] = []
        self.stops: dict[str, HeldStops] = {}
        self.violations = ViolationTally()
        self.waived: set[str] = set()  # The rules that the user has lifted, and that no later turn has opened again.
        self._waived_now: tuple[str, ...] = ()
        self._followed, self._broken = Counter[str](), Counter[str]()
        self._waiting: dict[Hashable, list[tuple[GuardedCall, bool]]] = {}  # By use: is it for an obligation?
        self._by_index: dict[int, list[GuardedCall]] = {}
        self._held_at: dict[int, list[StopHeld]] = {}  # By the index of a stop: what sent the agent back.
        self._obligations: set[str] = set()
        self._owed: set[str] = set()  # Open obligations that have not been counted as broken since they opened.
        self._sent_back: dict[str | None, set[str]] = {}  # By agent: the rules that held its latest stop.

    def take(
        self, index: int, position: int, call: Call, consequences: Sequence[Event], rules: Mapping[str, Rule] = {}
    ) -> None:
        """Takes a call with its facts and decisions. `rules` tell which silent obligations are due at a stop."""
        if isinstance(call, ToolCall) and self._waiting:
            self._tool_used(call)
        elif isinstance(call, SessionEnded):
            self._turn_ended()
        for event in consequences:
            if isinstance(event, TurnStarted):
                self._turn_ended()
                self._waived_now = event.waived
                self.waived.update(event.waived)
            elif isinstance(event, ObligationChanged):
                self._obligation_changed(event)
            elif isinstance(event, ToolGuarded):
                self._guarded(index, position, call, event)
        if consequences:
            self.violations.take(position, call.agent_id, consequences, self._project)
        if call.type in ("turn.stopped", "subagent.stopped") and not getattr(call, "interrupted", False):
            self._stopped(index, position, call, consequences, rules)

    def reply_lost(self, index: int) -> None:
        """Notes that the reply to the call at `index` did not reach the host."""
        for guard in self._by_index.get(index, ()):
            guard.lost = True
        for held in self._held_at.pop(index, ()):  # The stop stood.
            self.stops[held.skill].sent_back -= 1
            self.stops[held.skill].overruled += 1
            self._sent_back.get(held.agent_id, set()).discard(held.skill)
            self._count_broken(held.skill)

    def kept(self) -> tuple[Counter[str], Counter[str]]:
        """Returns how often each rule was followed, and how often broken, once all calls have been taken."""
        if not self._enforced:
            self._turn_ended()
        followed, broken = self._followed.copy(), self._broken.copy()
        for guard in (guard for guard in self.guards if guard.rule not in self._obligations):
            if guard.ran and (guard.verdict == "deny" or guard.lost):
                broken[guard.rule] += 1
            elif self._enforced:
                followed[guard.rule] += 1
        for found in self.violations.results():
            followed[found.rule] += found.fixed
            broken[found.rule] += found.left
        return followed, broken

    def _count_broken(self, rule: str) -> None:
        """Counts a breach. An obligation counts once for each time that it opened."""
        if rule in self._owed or rule not in self._obligations:
            self._broken[rule] += 1
            self._owed.discard(rule)

    def _obligation_changed(self, change: ObligationChanged) -> None:
        self._obligations.add(change.skill)
        if change.step in ("open", "renew") and change.skill not in self._waived_now:
            self.waived.discard(change.skill)
        if change.step == "meet":
            self._followed[change.skill] += 1
            self._owed.discard(change.skill)
        elif change.step == "give_up":
            self._count_broken(change.skill)
        elif change.state == "open" and change.step not in ("progress", "await"):
            self._owed.add(change.skill)

    def _guarded(self, index: int, position: int, call: Call, decision: ToolGuarded) -> None:
        guard = GuardedCall(decision.skill, decision.verdict, False, position, describe_call(call, self._project))
        self.guards.append(guard)
        self._by_index.setdefault(index, []).append(guard)
        if isinstance(call, ToolCall):
            self._waiting.setdefault(use_key(call), []).append((guard, bool(decision.missing)))

    def _tool_used(self, call: ToolCall) -> None:
        waiting = self._waiting.pop(use_key(call), [])  # Without ids, a repeated request takes the earlier one's place.
        if not isinstance(call, ToolRequested) and has_run(call):
            for guard, is_obligation in waiting:
                guard.ran = True
                if is_obligation:
                    self._broken[guard.rule] += 1
                    self._owed.discard(guard.rule)

    def _turn_ended(self) -> None:
        """Counts the objections to stops after which the agent never stopped again."""
        for rule in set().union(*self._sent_back.values()):
            self._count_broken(rule)
        self._sent_back.clear()

    def _stopped(
        self, index: int, position: int, call: Call, consequences: Sequence[Event], rules: Mapping[str, Rule]
    ) -> None:
        objections = [event for event in consequences if isinstance(event, StopHeld)]
        for rule in self._sent_back.pop(call.agent_id, set()) - {held.skill for held in objections}:
            # Advice and `once` rules do not object twice, so their silence shows nothing.
            if rule not in self._obligations and rule in rules and rules[rule].is_guard and not rules[rule].once:
                self._followed[rule] += 1
        for held in objections:
            stops = self.stops.setdefault(held.skill, HeldStops(held.skill))
            stops.position = position
            if held.sent_back:
                stops.sent_back += 1
                self._held_at.setdefault(index, []).append(held)
                self._sent_back.setdefault(call.agent_id, set()).add(held.skill)
            else:
                stops.overruled += 1
                self._count_broken(held.skill)
        if isinstance(call, TurnStopped) and call.agent_id is None and not self._sent_back.get(None):
            excused = self.waived | {event.skill for event in consequences if isinstance(event, SkillWithheld)}
            for rule in self._owed - excused:
                if rule in rules and rules[rule].before is None:
                    self._count_broken(rule)
