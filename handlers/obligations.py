"""Decides how a call moves each obligation along, and which of them stand in its way."""

from collections.abc import Iterable, Mapping

from msgspec import structs

from hookledger.engine.context import MatchContext
from hookledger.engine.matching.candidates import Candidate
from hookledger.engine.matching.obligations import Checkpoint, Deed, ObligationMatches
from hookledger.engine.rules.describe import role_words
from hookledger.events.decisions import ObligationChanged, Trigger
from hookledger.events.rules import Rule
from hookledger.projections.obligations import TRANSITIONS, Obligation, Step, Turn, take_step
from hookledger.projections.session import Session

UNKNOWN_OUTCOME = Rule("hookledger:unknown-outcome", "hookledger")
_IDLE = Obligation()


def _items(rule: Rule) -> int:
    return len(rule.need) if isinstance(rule.need, list) else 1


def _counts_the_past(rule: Rule) -> bool:
    """Tells whether what was done before a rule's `after` counts for it."""
    return rule.any_order or rule.latest_run


class Obligations:
    """The session's obligations as one call leaves them. The session is not changed: the steps gather in `changes`."""

    def __init__(self, session: Session, turn: Turn, index: int, agent_id: str | None) -> None:
        self._session, self._turn, self._index, self._agent_id = session, turn, index, agent_id
        self._changed: dict[str, Obligation] = {}
        self.changes: list[ObligationChanged] = []

    def __getitem__(self, rule: Rule) -> Obligation:
        return self._changed.get(rule.name) or self._session.obligations.get(rule.name, _IDLE)

    def _missing(self, rule: Rule) -> list[int]:
        return self[rule].missing(_items(rule), self._agent_id)

    def step(
        self, rule: Rule, step: Step, cause: str = "", item: int | None = None, is_read: bool = False, task: str = ""
    ) -> None:
        """Takes a step, if the table allows it."""
        if state := TRANSITIONS.get((self[rule].state, step)):
            change = ObligationChanged(
                call=self._index,
                agent_id=self._agent_id,
                skill=rule.name,
                step=step,
                state=state,
                cause=cause,
                item=item,
                is_read=is_read,
                scope=rule.scope,
                task=task,
            )
            self._changed[rule.name] = take_step(self[rule], change, self._turn.number)
            self.changes.append(change)

    def take(self, deeds: Iterable[Deed], unconditional: Iterable[Rule] = ()) -> None:
        """Starts the obligations that are open from the start, and then takes in what the call did."""
        for rule in unconditional:
            self.step(rule, "start")
        for deed in deeds:
            if deed.effect == "opens":
                self._open(deed)
            elif deed.effect == "meets":
                self._meet(deed.rule, deed.item, deed.words, deed.is_read)
            elif deed.task and self._is_watched(deed.rule):
                self.step(deed.rule, "await", deed.words, deed.item, task=deed.task)
            else:
                self._miss(deed)

    def take_endings(self, ended: Mapping[str, int], rules: Iterable[Rule]) -> None:
        """Takes in the exit statuses of background commands. One that `after` has overtaken is no longer awaited."""
        for rule in rules if ended else ():
            for item, task, words in self[rule].awaited:
                if ended.get(task) == 0:
                    self._meet(rule, item, words)
                elif task in ended:
                    self.step(rule, "miss", f"{words} failed in the background", item)

    def _is_watched(self, rule: Rule) -> bool:
        """Tells whether what the agent does now counts towards a rule's `need`."""
        return self[rule].state != "idle" or _counts_the_past(rule)

    def _miss(self, deed: Deed) -> None:
        undoes = deed.effect == "fails"  # A run with an unknown outcome undoes nothing.
        if self._is_watched(deed.rule) and (undoes or deed.item in self._missing(deed.rule)):
            self.step(deed.rule, "miss", deed.words, deed.item)

    def _open(self, deed: Deed) -> None:
        rule, now = deed.rule, self[deed.rule]
        clears = rule.after is not None and not _counts_the_past(rule)
        is_known = now.turn == self._turn.number and self._agent_id in now.openers
        if is_known and not (clears and (now.state != "open" or now.done or now.read or now.awaited)):
            return  # A further edit changes nothing, and so costs no event.
        self.step(rule, "open" if clears else "renew", deed.words)
        if not self._missing(rule):
            self.step(rule, "meet")

    def _meet(self, rule: Rule, item: int, words: str, is_read: bool = False) -> None:
        state, missing = self[rule].state, self._missing(rule)
        if item in missing and self._is_watched(rule):
            completes = missing == [item] and state in ("open", "unmet")
            self.step(rule, "meet" if completes else "progress", words, item, is_read)

    def blocking(self, checkpoint: Checkpoint) -> Candidate | None:
        """Returns a checkpoint's candidate, with what is missing as its lead, if its obligation stands in the way."""
        candidate, rule = checkpoint.candidate, checkpoint.candidate.rule
        if rule.name in self._turn.waived or rule.action == "record":
            return None
        by_then = Obligations(self._session, self._turn, self._index, self._agent_id)
        by_then._changed = dict(self._changed)
        by_then.take(checkpoint.earlier)
        if by_then[rule].state == "idle" or not (missing := by_then._missing(rule)):
            return None
        if self[rule].state == "met" and not checkpoint.earlier and not candidate.barred:
            self.step(rule, "miss", "it was read in another context")
        return structs.replace(candidate, lead=_what_is_missing(rule, by_then[rule], missing))

    def is_due_at_stop(self, rule: Rule) -> bool:
        """Tells whether this agent's stop must answer for an obligation.

        A subagent answers for what it opened. The main agent answers for what was opened in this turn, once the
        subagents that did so are done.
        """
        obligation, contexts = self[rule], self._session.contexts
        if self._agent_id:
            return self._agent_id in obligation.openers
        at_work = any(agent and contexts[agent].status == "running" for agent in obligation.openers)
        return obligation.turn == self._turn.number and not at_work

    def unknown_outcome_advice(self, matches: ObligationMatches) -> list[Candidate]:
        """Says how to run a command so that it counts, if its unknown outcome has left an obligation open."""
        for deed in matches.deeds:
            rule = deed.rule
            is_heard = rule.action != "record" and rule.name not in self._turn.waived
            is_open = self[rule].state != "idle" and deed.item in self._missing(rule)
            if deed.effect == "unknown" and is_heard and is_open:
                lead = f"{deed.words}, so it does not count for rule {rule.name}. {deed.advice}"
                if deed.task:
                    lead = f"{deed.words} counts for rule {rule.name} once it has passed. Wait until it has ended."
                return [Candidate(UNKNOWN_OUTCOME, Trigger("note", rule.name), rule.priority, lead=lead)]
        return []


def _what_is_missing(rule: Rule, obligation: Obligation, missing: list[int]) -> str:
    """Says what opened an obligation, what it still needs, and how the last try went."""
    needs = role_words(rule, "need")
    lines = [f"Still needed: {needs[item]}" for item in missing]
    if obligation.opened and rule.after is not None:
        lines.insert(0, f"Opened by: {obligation.opened.words}")
    if obligation.missed:
        lines.append(f"Last try: {obligation.missed.words}")
    return "\n".join(lines)


def before_tool(
    obligations: Obligations, checkpoints: list[Checkpoint], turn: Turn, context: MatchContext
) -> list[Candidate]:
    """Returns a candidate for each obligation that stands in a tool call's way. After `retries`, a deny asks."""
    blocking: dict[str, Candidate] = {}
    for checkpoint in checkpoints:
        rule = checkpoint.candidate.rule
        if (rule.name not in blocking or blocking[rule.name].barred) and (
            candidate := obligations.blocking(checkpoint)
        ):
            candidate.asks = turn.refusals[context.call.agent_id, rule.name, "tool"] >= rule.retries
            blocking[rule.name] = candidate
    return list(blocking.values())
