"""Says why a rule was or was not delivered, from a session's stream alone.

What was decided is read from the ledger. The matcher runs again only to say why nothing was. A transcript has
no decisions, so there the current rules say what they would have done.
"""

from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct, structs

from hookledger.engine.conditions.near_misses import NEAR, ONE_EDIT
from hookledger.engine.context import MatchContext
from hookledger.engine.matching.checks import CLAIM_CHECK
from hookledger.events import codec, limits
from hookledger.events.base import Consequence, Record
from hookledger.events.calls import Call, ToolRequested
from hookledger.events.decisions import ObligationChanged, ReplyLost, SkillClaimed, ToolGuarded
from hookledger.events.errors import BadInput
from hookledger.events.facts import RulesLoaded
from hookledger.history.replay.rerun import Rerun, RerunCall
from hookledger.history.replay.why_not import Cause, SilentRules, absence, load_problem
from hookledger.history.replay.why_reasons import decided
from hookledger.ledger.store import TRANSCRIPT, Store, Stream, records, row_at
from hookledger.projections.audit import rfc3339
from hookledger.projections.call_groups import by_call
from hookledger.projections.describe import describe_call
from hookledger.projections.obligations import Obligation

_MISSES_SHOWN = 3
_IMPORTED = "this session is from a transcript, so no hook ran. The `why` command tries the current rules on it."
_NO_PROFILE = " (a transcript does not show the project, which may have had it)"
Current = Callable[[], RulesLoaded] | None  # Gives the rules that are tried on a transcript.


class WhyAnswer(Struct, frozen=True):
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


def stream_at(store: Store, position: int, ledger_id: str | None = None) -> Stream:
    """Finds the session that an event belongs to."""
    ledgers = [ledger_id] if ledger_id else store.ledger_ids()
    found = [(one, row) for one in ledgers if (row := row_at(store, one, position))]
    if len(found) > 1:
        raise BadInput(f"{len(found)} ledgers have a position {position}. Write it as LEDGER:{position}.")
    if not found:
        raise BadInput(f"There is no event at position {position}. `hookledger timeline` shows positions.")
    if not (stream := store.stream(found[0][0], found[0][1].stream)):
        raise BadInput(f"The event at position {position} was forgotten.")
    return stream


class _SessionReader:
    """Reads one stream, and remembers the positions that later answers refer to."""

    def __init__(self, store: Store, stream: Stream, current: Current) -> None:
        self.tries_current_rules = stream.origin == TRANSCRIPT and current is not None
        self.store, self.stream = store, stream
        self.rerun = Rerun(stream, store.blob, own_past=self.tries_current_rules)
        if self.tries_current_rules and current:
            self.rerun.assume(current())
        self.groups = by_call(records(store, stream))
        self._claims: dict[tuple[int, str], tuple[int, int]] = {}
        self._requests: dict[str, int] = {}  # The positions of recent tool requests, by their id.
        self._steps: dict[int, int] = {}  # The positions of the calls that moved an obligation, by their index.

    def remember(self, group: list[Record]) -> None:
        """Notes where a call's request and deliveries stand in the ledger."""
        first = group[0]
        if isinstance(first.event, ToolRequested):
            self._requests[first.event.use_id] = first.position
            if len(self._requests) > limits.RECENT_CALLS:
                del self._requests[next(iter(self._requests))]
        for record in group:
            if isinstance(record.event, SkillClaimed | ToolGuarded):
                self._claims[first.index, record.event.skill] = first.position, record.position
            elif isinstance(record.event, ObligationChanged):
                self._steps[first.index] = first.position

    def decide_again(self, group: list[Record]) -> RerunCall | None:
        """Decides a call again. In a transcript, those decisions stand in for the ones that were never recorded."""
        call = self.rerun.decide_again(group)
        if not (call and self.tries_current_rules):
            return call
        supposed = [structs.replace(call.record, event=decision) for decision in call.replayed]
        self.remember([call.record, *supposed])
        return structs.replace(call, recorded=supposed)

    def seek(self, position: int) -> tuple[Record, RerunCall | None, bool]:
        """Reads on to the call that an event is or follows from. Also tells whether that call's reply was lost."""
        row = row_at(self.store, self.stream.ledger_id, position)
        if not (row and row.body and row.stream == self.stream.number):
            other = stream_at(self.store, position, self.stream.ledger_id)
            raise BadInput(f"Position {position} is in session {other.session_id}, not in {self.stream.session_id}.")
        index = event.call if isinstance(event := codec.decode(row.body), Consequence) else row.index
        for group in self.groups:
            self.remember(group)
            if group[0].index >= index:
                later = (other[0].event for other in islice(self.groups, limits.RECENT_CALLS))
                lost = any(isinstance(event, ReplyLost) and event.call == index for event in later)
                return group[0], self.decide_again(group), lost
            if self.tries_current_rules:
                self.decide_again(group)
            else:
                self.rerun.skip(group)
        raise BadInput(f"Session {self.stream.session_id} has no call at position {position}.")

    def answer(self, record: Record, rule: str, cause: Cause) -> WhyAnswer:
        """Makes the answer for a rule at a call."""
        call = describe_call(record.event, self.rerun.session.project or self.stream.project)
        about = call, rfc3339(record.time), getattr(record.event, "agent_id", None)
        answer = WhyAnswer(record.position, cause.outcome, cause.reason, rule, *about, cause.pattern, cause.hint)
        if not self.tries_current_rules:
            return answer
        reason = cause.reason + _NO_PROFILE if cause.outcome == "no_evidence" else cause.reason
        return structs.replace(answer, outcome="imported", would=cause.outcome, reason=reason)

    def _context(self, call: RerunCall) -> MatchContext:
        assert isinstance(call.record.event, Call)
        return call.context or self.rerun.context_for(call.record.event)

    def recorded(self, call: RerunCall, rule: str | None = None) -> Iterator[WhyAnswer]:
        """Yields an answer for each recorded decision at a call, or for each about one rule."""
        for record in call.recorded:
            name = getattr(record.event, "skill", None)
            if name and rule in (None, name):
                pattern = trigger.pattern if (trigger := getattr(record.event, "trigger", None)) else ""
                if words := decided(record.event, self._context(call), self.rerun.host, self._claims):
                    where = self._occasions(name) if getattr(record.event, "missing", "") else ""
                    yield self.answer(call.record, name, Cause(1, words[0], words[1] + where, pattern))

    def _occasions(self, rule: str) -> str:
        """Gives the positions of the calls that opened an obligation and that last failed to meet it."""
        obligation = self.rerun.session.obligations.get(rule, Obligation())
        named = (("opened at", obligation.opened), ("tried at", obligation.missed))
        places = [f"{words} {self._steps[one.call]}" for words, one in named if one and one.call in self._steps]
        return f" ({', '.join(places)})" if places else ""

    def silent(self, call: RerunCall) -> SilentRules:
        """Returns what explains the rules that have no decision at a call."""
        return SilentRules(call, self._context(call), self.rerun, self._requests)

    def absent(self, call: RerunCall, name: str) -> Cause:
        """Explains a name that no rule in force had."""
        if self.rerun.loaded is None and (obstacle := self.silent(call).obstacle):
            return obstacle
        return absence(name, self.rerun.facts.index.rule_set)

    def with_warnings(self, answer: WhyAnswer) -> WhyAnswer:
        """Adds to a miss what else stood in the way: a key that was ignored, or that the rule was muted."""
        facts, reason = self.rerun.facts, answer.reason
        if (problem := load_problem(answer.rule, facts.index.rule_set)) not in reason:
            reason += f" (its file has a problem, {problem})"
        if answer.rule in facts.settings.mute:
            reason += " (it was also muted)"
        return structs.replace(answer, reason=reason)


def _as_lost(answer: WhyAnswer) -> WhyAnswer:
    """Corrects an answer for a call whose reply did not arrive."""
    if answer.outcome not in ("delivered", "violation", "guarded"):
        return answer
    return structs.replace(answer, outcome="reply_lost", reason=f"the reply did not reach the host ({answer.reason})")


def _for_every_rule(reader: _SessionReader, call: RerunCall, recorded: list[WhyAnswer]) -> list[WhyAnswer]:
    """Adds to a call's recorded answers the rules that matched without a decision, and the nearest misses."""
    rules, silent = reader.rerun.facts.index.rules, reader.silent(call)
    known = {answer.rule for answer in recorded}
    causes = [(name, silent.cause(rule)) for name, rule in rules.items() if name not in known]
    causes.sort(key=lambda one: -one[1].closeness)
    matched = [(name, cause) for name, cause in causes if name in silent.matching]
    near = [(name, cause) for name, cause in causes if name not in silent.matching and cause.closeness >= NEAR]
    answers = recorded + [reader.answer(call.record, *one) for one in matched + near[:_MISSES_SHOWN]]
    nothing = Cause(0, "no_match", "no rule matched or came near") if rules else reader.absent(call, "")
    return answers or [reader.answer(call.record, "", silent.obstacle or nothing)]


def _at_call(reader: _SessionReader, position: int, name: str | None) -> list[WhyAnswer]:
    """Answers for one rule, or without a name for all, at one call."""
    record, call, lost = reader.seek(position)
    if call is None:
        return [reader.answer(record, name or "", Cause(0, "no_call", "this event is no call, so no rule ran"))]
    if reader.stream.origin == TRANSCRIPT and not reader.tries_current_rules:
        return [reader.answer(call.record, name or "", Cause(0, "imported", _IMPORTED))]
    answers = [_as_lost(answer) if lost else answer for answer in reader.recorded(call, name)]
    if name is None:
        return _for_every_rule(reader, call, answers)
    if answers:
        return answers
    if rule := reader.rerun.facts.index.rules.get(name):
        return [reader.with_warnings(reader.answer(call.record, name, reader.silent(call).cause(rule)))]
    return [reader.answer(call.record, name, reader.absent(call, name))]


def why_call(store: Store, stream: Stream, position: int, current: Current = None) -> list[WhyAnswer]:
    """Answers for each rule that matched, or nearly matched, one call. If none did, one answer has an empty `rule`."""
    return _at_call(_SessionReader(store, stream, current), position, None)


class _RuleHistory:
    """Collects what became of one rule over a session."""

    def __init__(self, reader: _SessionReader, name: str) -> None:
        self._reader, self._name = reader, name
        self._answers: list[WhyAnswer] = []
        self._positions: dict[int, int] = {}  # Of the calls with a recorded answer, by index.
        self._absences: dict[str, WhyAnswer] = {}
        self._misses: dict[str, tuple[float, WhyAnswer]] = {}  # The nearest of each pattern.
        self._last_index: object = None

    def take(self, group: list[Record]) -> None:
        """Takes in the next call, or the news that an earlier one's reply was lost."""
        reader, name = self._reader, self._name
        reader.remember(group)
        if isinstance(event := group[0].event, ReplyLost) and (position := self._positions.get(event.call)):
            self._answers = [_as_lost(one) if one.position == position else one for one in self._answers]
        if not (call := reader.decide_again(group)):
            return
        index = reader.rerun.facts.index
        if recorded := list(reader.recorded(call, name)):
            self._answers += recorded
            self._positions[call.record.index] = call.record.position
        elif rule := index.rules.get(name):
            cause = reader.silent(call).cause(rule)
            if cause.closeness >= 1:
                self._answers.append(reader.answer(call.record, name, cause))
            elif cause.closeness > self._misses.get(cause.pattern, (-1,))[0]:
                self._misses[cause.pattern] = cause.closeness, reader.answer(call.record, name, cause)
        elif index is not self._last_index:
            cause = reader.absent(call, name)
            self._absences.setdefault(cause.outcome, reader.answer(call.record, name, cause))
        self._last_index = index

    def answers(self) -> list[WhyAnswer]:
        """Returns the decisions, the absences and the nearest misses, in the ledger's order."""
        ranked = sorted(self._misses.values(), key=lambda miss: -miss[0])[:_MISSES_SHOWN]
        near = [answer for closeness, answer in ranked if closeness >= (ONE_EDIT if self._answers else NEAR)]
        if ranked and not self._answers:
            near = [self._reader.with_warnings(ranked[0][1]), *near[1:]]
        needs_no_rule = self._answers and (self._name == CLAIM_CHECK or self._name.startswith("note:"))
        absences = [] if needs_no_rule else self._absences.values()
        return sorted([*self._answers, *absences, *near], key=lambda answer: answer.position)


def why(store: Store, stream: Stream, rule: str, at: int | None = None, current: Current = None) -> list[WhyAnswer]:
    """Says what became of a rule in a session or, with `at`, at the call that has this position. It is never empty."""
    reader = _SessionReader(store, stream, current)
    if at is not None:
        return _at_call(reader, at, rule)
    if stream.origin != TRANSCRIPT or reader.tries_current_rules:
        history = _RuleHistory(reader, rule)
        for group in reader.groups:
            history.take(group)
        if answers := history.answers():
            return answers
    position = next((row.position for row in store.rows(stream)), 0)
    if stream.origin == TRANSCRIPT:
        return [WhyAnswer(position, "imported", _IMPORTED, rule)]
    return [WhyAnswer(position, "no_call", "no agent called the hook in this session, so no rule ran", rule)]
