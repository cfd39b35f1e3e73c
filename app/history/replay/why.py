"""Why a rule was or was not delivered, from a session's stream alone.

What was decided is read from the ledger. The matcher runs again only to say why nothing was. A transcript has
no decisions, so there the current rules say what they would have done.
"""

from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct, structs

from hookledger.engine.index import is_guard
from hookledger.engine.inquiry import Inquiry
from hookledger.engine.match import match
from hookledger.engine.nearest import NEAR, ONE_EDIT, nearest, trigger_words
from hookledger.engine.scene import Candidate, Matches
from hookledger.engine.tool_triggers import tool_candidates
from hookledger.engine.write_triggers import CLAIM_CHECK
from hookledger.events import codec, limits
from hookledger.events.base import Consequence, Record
from hookledger.events.calls import Call, HookRejected, ToolCall, ToolRequested
from hookledger.events.decisions import ReplyLost, SkillClaimed, ToolGuarded
from hookledger.events.errors import BadInput
from hookledger.events.facts import RulesLoaded
from hookledger.events.rules import Rule
from hookledger.history.replay.rerun import Rerun, Step, by_call
from hookledger.history.replay.why_reasons import absence, because, decided
from hookledger.ledger.store import TRANSCRIPT, Store, Stream, records, row_at
from hookledger.projections.audit import rfc3339
from hookledger.projections.describe import describe_call

_MISSES_SHOWN = 3
_OTHER_SIDE = ONE_EDIT - 0.05  # It matched, but the other call around the tool has the answer, if that was recorded.
_IMPORTED = "this session is from a transcript, so no hook ran. The `why` command tries the current rules on it."
_NO_PROFILE = " (a transcript does not show the project, which may have had it)"
Current = Callable[[], RulesLoaded] | None  # Gives the rules that are tried on a transcript.
_SPOOLED = "the ledger could not be reached, so the call was spooled and only guards ran"


class Answer(Struct, frozen=True):
    """What became of one rule at one call. `position` is the call's. docs/debugging.md lists the outcomes."""

    position: int
    outcome: str
    reason: str
    rule: str = ""
    call: str = ""  # The call, in a line.
    time: str = ""
    agent_id: str | None = None
    pattern: str = ""  # The one that matched, or the nearest.
    hint: str = ""  # A pattern that would have matched.
    would: str = ""  # With the outcome `imported`: the one that the current rules give.


class _Verdict(Struct, frozen=True):
    """An answer for a rule about which nothing was recorded. Of a session's, the closest are shown."""

    closeness: float
    outcome: str
    reason: str
    pattern: str = ""
    hint: str = ""


def stream_at(store: Store, position: int, ledger_id: str | None = None) -> Stream:
    """The session that an event belongs to."""
    ledgers = [ledger_id] if ledger_id else store.ledger_ids()
    found = [(one, row) for one in ledgers if (row := row_at(store, one, position))]
    if len(found) > 1:
        raise BadInput(f"{len(found)} ledgers have a position {position}. Write it as LEDGER:{position}.")
    if not found:
        raise BadInput(f"There is no event at position {position}. `hookledger timeline` shows positions.")
    if not (stream := store.stream(found[0][0], found[0][1].stream)):
        raise BadInput(f"The event at position {position} was forgotten.")
    return stream


def _candidates(matches: Matches) -> list[Candidate]:
    return [*matches.guards, *matches.advice, *matches.chained, *matches.launch]


class _Inquest:
    """Reads one stream, and remembers what later answers refer to."""

    def __init__(self, store: Store, stream: Stream, current: Current) -> None:
        self.supposing = stream.origin == TRANSCRIPT and current is not None
        self.store, self.stream, self.run = store, stream, Rerun(stream, store.blob, own_past=self.supposing)
        if self.supposing and current:
            self.run.assume(current())
        self.groups = by_call(records(store, stream))
        self._claims: dict[tuple[int, str], tuple[int, int]] = {}
        self._requests: dict[str, int] = {}  # The positions of recent tool requests, by their id.

    def note(self, group: list[Record]) -> None:
        first = group[0]
        if isinstance(first.event, ToolRequested):
            self._requests[first.event.tool_use_id] = first.position
            if len(self._requests) > limits.RECENT_CALLS:
                del self._requests[next(iter(self._requests))]
        for record in group:
            if isinstance(record.event, SkillClaimed | ToolGuarded):
                self._claims[first.index, record.event.skill] = first.position, record.position

    def step(self, group: list[Record]) -> Step | None:
        """In a transcript, what is decided now stands in for what was never recorded."""
        step = self.run.step(group)
        if not (step and self.supposing):
            return step
        supposed = [structs.replace(step.record, event=decision) for decision in step.replayed]
        self.note([step.record, *supposed])
        return structs.replace(step, recorded=supposed)

    def seek(self, position: int) -> tuple[Record, Step | None, bool]:
        """The call that the event at a position is or follows from, decided again, and whether its reply was lost."""
        row = row_at(self.store, self.stream.ledger_id, position)
        if not (row and row.body and row.stream == self.stream.number):
            other = stream_at(self.store, position, self.stream.ledger_id)
            raise BadInput(f"Position {position} is in session {other.session_id}, not in {self.stream.session_id}.")
        index = event.call if isinstance(event := codec.decode(row.body), Consequence) else row.index
        for group in self.groups:
            self.note(group)
            if group[0].index >= index:
                later = (other[0].event for other in islice(self.groups, limits.RECENT_CALLS))
                lost = any(isinstance(event, ReplyLost) and event.call == index for event in later)
                return group[0], self.step(group), lost
            (self.step if self.supposing else self.run.skip)(group)
        raise BadInput(f"Session {self.stream.session_id} has no call at position {position}.")

    def answer(self, record: Record, rule: str, verdict: _Verdict) -> Answer:
        call = describe_call(record.event, self.run.session.project or self.stream.project)
        about = call, rfc3339(record.time), getattr(record.event, "agent_id", None)
        answer = Answer(record.position, verdict.outcome, verdict.reason, rule, *about, verdict.pattern, verdict.hint)
        if not self.supposing:
            return answer
        reason = verdict.reason + _NO_PROFILE * (verdict.outcome == "no_evidence")
        return structs.replace(answer, outcome="imported", would=verdict.outcome, reason=reason)

    def _inquiry(self, step: Step) -> Inquiry:
        assert isinstance(step.record.event, Call)
        return step.inquiry or self.run.inquire(step.record.event)

    def recorded(self, step: Step, rule: str | None = None) -> Iterator[Answer]:
        for record in step.recorded:
            name = getattr(record.event, "skill", None)
            if name and rule in (None, name):
                pattern = trigger.pattern if (trigger := getattr(record.event, "trigger", None)) else ""
                if words := decided(record.event, self._inquiry(step), self.run.host, self._claims):
                    yield self.answer(step.record, name, _Verdict(1, *words, pattern))

    def obstacle(self, step: Step) -> _Verdict | None:
        """What kept every rule from a call."""
        call = step.record.event
        assert isinstance(call, Call)
        if call.spooled:
            return _Verdict(0, "spooled", _SPOOLED)
        if call.fault:
            return _Verdict(0, "fault", f"matching failed with {call.fault}; the service's log has the details")
        if isinstance(call, HookRejected):
            return _Verdict(0, "rejected", f"the hook's input was {call.reason}, so it could not be matched")
        if self.run.host is None:
            return _Verdict(0, "unknown_host", f"this release does not know the host {self.stream.host}")
        return None

    def _matched(self, step: Step, found: Candidate) -> _Verdict:
        """For a rule that matches a call and has no decision there."""
        call, host, why = step.record.event, self.run.host, because(found.trigger)
        assert host
        if found.rule.action in ("allow", "record"):
            return _Verdict(1, "no_text", f"{why}, but a rule with action {found.rule.action} delivers nothing")
        carried = isinstance(call, Call) and type(call) in host.carries and not host.drops(call)
        if isinstance(call, ToolCall) and not isinstance(call, ToolRequested):
            if found not in _candidates(step.matches) and (ToolRequested in host.carries or is_guard(found.rule)):
                where = f", at {at}" if (at := self._requests.get(call.tool_use_id)) else ", where no call was recorded"
                return _Verdict(_OTHER_SIDE, "other_moment", f"{why}, but that is decided before the tool runs{where}")
        elif isinstance(call, ToolRequested) and ToolRequested not in host.carries:
            reason = f"{why}, but {host.title} takes no text before a tool runs, so it waits until the tool is done"
            return _Verdict(_OTHER_SIDE, "not_carried", reason)
        if not carried:
            return _Verdict(1, "not_carried", f"{why}, but {host.title} shows the model no text at this moment")
        if any(getattr(decision, "skill", None) == found.rule.name for decision in step.replayed):
            return _Verdict(1, "engine_changed", f"{why} today, but engine {step.engine} recorded nothing for it")
        return _Verdict(1, "denied", f"{why}, but the call was stopped")

    def matching(self, step: Step) -> dict[str, Candidate]:
        """The rules whose patterns match, whether or not this is the moment for them."""
        inquiry = self._inquiry(step)
        found = _candidates(step.matches if step.inquiry else match(inquiry))
        found += tool_candidates(inquiry, inquiry.call) if isinstance(inquiry.call, ToolCall) else []
        return {candidate.rule.name: candidate for candidate in reversed(found)}

    def undecided(self, step: Step, rule: Rule, matching: dict[str, Candidate]) -> _Verdict:
        found = matching.get(rule.name)
        if obstacle := self.obstacle(step):
            reason = f"{because(found.trigger)}, but {obstacle.reason}" if found else obstacle.reason
            return _Verdict(1 if found else 0.005, obstacle.outcome, reason)
        if found:
            return structs.replace(self._matched(step, found), pattern=found.trigger.pattern)
        if miss := nearest(self._inquiry(step), rule):
            return _Verdict(miss.closeness + 0.001, miss.outcome, miss.words, miss.pattern, miss.hint)
        if waits := trigger_words(rule):
            return _Verdict(0, "no_match", f"nothing here that it could match: it waits for {waits}")
        if problem := self._problem(rule.name):
            return _Verdict(0, "failed_to_load", f"it has no trigger, and part of its file failed to load: {problem}")
        return _Verdict(0, "no_match", "it has no trigger, so only another rule can bring it in")

    def absent(self, step: Step, name: str) -> _Verdict:
        if self.run.loaded is None and (obstacle := self.obstacle(step)):
            return obstacle
        return _Verdict(0, *absence(name, self.run.scene.index.rule_set))

    def _problem(self, name: str) -> str:
        return next((str(one) for one in self.run.scene.index.rule_set.problems if one.rule == name), "")

    def with_warnings(self, answer: Answer) -> Answer:
        """A miss is often caused by a key that was ignored, and would not be the last obstacle if the rule is muted."""
        problem = self._problem(answer.rule)
        notes = [f"its file has a problem, {problem}"] * (problem not in answer.reason)
        notes += ["it was also muted"] * (answer.rule in self.run.scene.settings.mute)
        return structs.replace(answer, reason="".join([answer.reason, *(f" ({note})" for note in notes)]))


def _lost(answer: Answer) -> Answer:
    if answer.outcome not in ("delivered", "violation"):
        return answer
    return structs.replace(answer, outcome="reply_lost", reason=f"the reply did not reach the host ({answer.reason})")


def _at_call(inquest: _Inquest, position: int, name: str | None) -> list[Answer]:
    record, step, lost = inquest.seek(position)
    if step is None:
        return [inquest.answer(record, name or "", _Verdict(0, "no_call", "this event is no call, so no rule ran"))]
    if inquest.stream.origin == TRANSCRIPT and not inquest.supposing:
        return [inquest.answer(step.record, name or "", _Verdict(0, "imported", _IMPORTED))]
    answers = [_lost(answer) if lost else answer for answer in inquest.recorded(step, name)]
    index, matching = inquest.run.scene.index, inquest.matching(step)
    if name is not None:
        if answers or name not in index.rules:
            return answers or [inquest.answer(step.record, name, inquest.absent(step, name))]
        verdict = inquest.undecided(step, index.rules[name], matching)
        return [inquest.with_warnings(inquest.answer(step.record, name, verdict))]
    known = {answer.rule for answer in answers}
    others = [(inquest.undecided(step, r, matching), r.name) for r in index.rules.values() if r.name not in known]
    others.sort(key=lambda other: -other[0].closeness)
    near = [other for other in others if other[1] not in matching and other[0].closeness >= NEAR]
    shown = [other for other in others if other[1] in matching] + near[:_MISSES_SHOWN]
    answers += [inquest.answer(step.record, rule, verdict) for verdict, rule in shown]
    nothing = _Verdict(0, "no_match", "no rule matched or came near") if index.rules else inquest.absent(step, "")
    return answers or [inquest.answer(step.record, "", inquest.obstacle(step) or nothing)]


def why_call(store: Store, stream: Stream, position: int, current: Current = None) -> list[Answer]:
    """An answer for each rule that matched, or nearly matched, one call. If none did, one whose `rule` is empty."""
    return _at_call(_Inquest(store, stream, current), position, None)


def _over_session(inquest: _Inquest, name: str) -> list[Answer]:
    answers: list[Answer] = []
    positions: dict[int, int] = {}  # Of the calls with an answer, by index.
    absences: dict[str, Answer] = {}
    misses: dict[str, tuple[float, Answer]] = {}  # The nearest of each pattern.
    looked_at: object = None
    for group in inquest.groups:
        inquest.note(group)
        if isinstance(event := group[0].event, ReplyLost) and event.call in positions:
            answers = [_lost(answer) if answer.position == positions[event.call] else answer for answer in answers]
        if not (step := inquest.step(group)):
            continue
        index = inquest.run.scene.index
        if found := list(inquest.recorded(step, name)):
            answers += found
            positions[step.record.index] = step.record.position
        elif rule := index.rules.get(name):
            verdict = inquest.undecided(step, rule, inquest.matching(step))
            if verdict.closeness >= 1:
                answers.append(inquest.answer(step.record, name, verdict))
            elif verdict.closeness > misses.get(verdict.pattern, (-1,))[0]:
                misses[verdict.pattern] = verdict.closeness, inquest.answer(step.record, name, verdict)
        elif index is not looked_at:
            verdict = inquest.absent(step, name)
            absences.setdefault(verdict.outcome, inquest.answer(step.record, name, verdict))
        looked_at = index
    ranked = sorted(misses.values(), key=lambda miss: -miss[0])[:_MISSES_SHOWN]
    near = [answer for closeness, answer in ranked if closeness >= (ONE_EDIT if answers else NEAR)]
    if ranked and not answers:
        near = [inquest.with_warnings(ranked[0][1]), *near[1:]]
    if answers and (name == CLAIM_CHECK or name.startswith("note:")):
        absences.clear()  # The claim check and the notes decide without a rule.
    answers += [*absences.values(), *near]
    return sorted(answers, key=lambda answer: answer.position)


def why(store: Store, stream: Stream, rule: str, at: int | None = None, current: Current = None) -> list[Answer]:
    """Never empty. `at` is the position of a call or of one of its consequences.

    Without it: each decision about the rule, where it was missing from the rule set, and its nearest misses.
    """
    inquest = _Inquest(store, stream, current)
    if at is not None:
        return _at_call(inquest, at, rule)
    if (stream.origin != TRANSCRIPT or inquest.supposing) and (answers := _over_session(inquest, rule)):
        return answers
    position = next((row.position for row in store.rows(stream)), 0)
    if stream.origin == TRANSCRIPT:
        return [Answer(position, "imported", _IMPORTED, rule)]
    return [Answer(position, "no_call", "no agent called the hook in this session, so no rule ran", rule)]
