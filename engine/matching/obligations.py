"""Matches a call against obligations: what it does towards them, and where it must answer for them.

Like all matching, this knows nothing of the session. `handlers/obligations.py` sets it against their states.
"""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, structs

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import Hit
from hookledger.engine.conditions.when import Written
from hookledger.engine.context import MatchContext
from hookledger.engine.index import Found
from hookledger.engine.matching.candidates import Candidate, closed_gate
from hookledger.engine.matching.tools import candidates_from
from hookledger.engine.outcomes.results import has_run, passes_with_its_task, result_of
from hookledger.engine.rules.lowering import Clause
from hookledger.engine.shell.flow import runs_after
from hookledger.events import calls, limits
from hookledger.events.decisions import Trigger
from hookledger.events.display import cut
from hookledger.events.rules import Rule

_PROJECT_GATES = ("no_evidence", "suppressed")
_PAST_TENSE = {"read": "read", "write": "written", "delete": "deleted"}


class Deed(Struct, frozen=True):
    """Something that an action does to one rule's obligation."""

    rule: Rule
    effect: Literal["opens", "meets", "fails", "unknown"]  # The last is a needed run whose outcome cannot be told.
    action: Action
    words: str
    item: int = 0  # Which item of `need` it is about.
    is_read: bool = False
    advice: str = ""  # For an unknown outcome: how to run the command so that it counts.
    task: str = ""  # For an unknown outcome: the background command whose success will meet the item.


class Checkpoint(Struct, frozen=True):
    """An action for which a rule's `before` holds. `earlier` is what its own line will surely have done by then."""

    candidate: Candidate
    earlier: list[Deed] = []


class ObligationMatches(Struct):
    """What one call means for obligations."""

    deeds: list[Deed] = []  # In the order in which they happened.
    checkpoints: list[Checkpoint] = []
    unconditional: list[Rule] = []  # The rules that have no `after`, and apply here.


def _order(action: Action) -> int:
    return action.command.number if action.command else 0


def _in_order(deeds: list[Deed]) -> list[Deed]:
    """Sorts deeds by their commands. What one command opens, it can also meet."""
    return sorted(deeds, key=lambda deed: (_order(deed.action), deed.effect != "opens"))


def _words(action: Action, context: MatchContext) -> str:
    """Says in a few words what an action did."""
    if action.moments or not (action.file or action.command):
        said = " ".join(context.typed[: limits.NAME].split())
        return cut(f'the prompt "{said}"' if said else action.shown(context.call), limits.CAUSE)
    command = f"`{cut(action.shown(context.call), limits.CAUSE)}`" if action.command else ""
    if not action.file or (command and action.file.access == "read"):
        return command
    return f"{cut(action.file.shown, limits.CAUSE)} was {_PAST_TENSE[action.file.access]}{command and ' by ' + command}"


def _applies(rule: Rule, context: MatchContext) -> bool:
    """Tells whether a rule's gates let its obligation open. Any agent can open it, whichever it then holds."""
    return closed_gate(rule, Trigger("launch"), context) is None


def _holds(clause: Clause, action: Action, context: MatchContext, assumed: str) -> bool:
    """Tests a clause as if the action's outcome were `assumed`."""
    return isinstance(clause.condition.test(structs.replace(action, assumed=assumed), context), Hit)


def _keys(clause: Clause) -> frozenset[str]:
    return clause.trigger.keys if isinstance(clause.trigger, Written) else frozenset()


def _is_read(clause: Clause, action: Action) -> bool:
    return "read" in _keys(clause) and action.file is not None and action.file.access == "read"


def _happened(action: Action, context: MatchContext) -> bool:
    """Tells whether an action took place. A file tool that failed did nothing, but a command that failed did run."""
    return not (isinstance(context.call, calls.ToolFailed) and action.file and not action.command)


def _towards_need(clause: Clause, action: Action, context: MatchContext) -> Deed | None:
    """Finds what a finished action does to one item of `need`, if anything."""
    outcome = clause.condition.test(action, context)
    context.missing.update((clause.rule.name, fact) for fact in getattr(outcome, "facts", ()))
    is_hit = isinstance(outcome, Hit)
    if not (is_hit or ("outcome" in _keys(clause) and not action.moments)):
        return None
    deed = Deed(clause.rule, "meets", action, "", clause.item, _is_read(clause, action))
    if is_hit:
        has_happened = not action.command or has_run(action, context)
        return structs.replace(deed, words=_words(action, context)) if has_happened else None
    asks_for_pass = _holds(clause, action, context, "passed")
    if not (asks_for_pass or _holds(clause, action, context, "failed")):
        return None
    result, words = result_of(action, context), _words(action, context)
    if asks_for_pass and passes_with_its_task(action, context):
        return structs.replace(deed, effect="unknown", words=words, task=getattr(context.call, "task", ""))
    if result.outcome == "unknown":
        return structs.replace(deed, effect="unknown", words=f"{words} has no known outcome", advice=result.advice)
    return structs.replace(deed, effect="fails", words=f"{words} failed") if asks_for_pass else None


def _finished_deeds(context: MatchContext, unconditional: list[Rule]) -> Iterator[Deed]:
    """Yields what a prompt, a moment or a finished tool call has done."""
    for clause, action, outcome in context.index.clauses_for("after").test(context):
        if isinstance(outcome, Hit) and _happened(action, context) and _applies(clause.rule, context):
            yield Deed(clause.rule, "opens", action, _words(action, context))
    if (
        unconditional
        and (write := next(filter(_changes_the_project, context.actions), None))
        and _happened(write, context)
    ):
        yield from (Deed(rule, "opens", write, _words(write, context)) for rule in unconditional)
    for clause, actions in context.index.clauses_for("need").select(context):
        for action in actions:
            if not action.unread and _happened(action, context) and (deed := _towards_need(clause, action, context)):
                yield deed


def _changes_the_project(action: Action) -> bool:
    file = action.file
    return bool(file and file.access != "read" and file.relative and not action.generated_folder)


def _earlier_on_the_line(rule: Rule, action: Action, context: MatchContext) -> list[Deed]:
    """Lists what the commands before an action may open, and what they will surely have met if it runs."""
    if not (later := action.command):
        return []
    deeds = []
    for clause in context.index.clauses[rule.name]:
        for other in context.actions if clause.purpose in ("after", "need") else ():
            if (
                not other.command
                or other.command.number >= later.number
                or not _holds(clause, other, context, "passed")
            ):
                continue
            if clause.purpose == "after":
                deeds.append(Deed(rule, "opens", other, _words(other, context)))
            elif not _is_read(clause, other):  # The agent has not seen what it reads until the line is done.
                needs_pass = not _holds(clause, other, context, "unknown")
                if runs_after(context.script, other.command, later, passed=needs_pass):
                    deeds.append(Deed(rule, "meets", other, _words(other, context), clause.item))
    return _in_order(deeds)


def _exemptions(context: MatchContext) -> list[Found]:
    """Finds the hits of `allow` rules on a tool request."""
    if context.call.fault or not isinstance(context.call, calls.ToolRequested):
        return []
    return [found for found in context.index.clauses_for("tool").test(context) if found[0].rule.action == "allow"]


def _checkpoints(context: MatchContext) -> Iterator[Checkpoint]:
    """Yields the actions of a tool request or a stop at which an obligation is enforced."""
    counts: dict[str, int] = {}
    holding = list(context.index.clauses_for("before").test(context))
    exemptions = _exemptions(context) if holding else []
    for found in holding:
        rule, action = found[0].rule, found[1]
        if action.moments and "moment" not in _keys(found[0]):
            continue
        needs = (clause for clause in context.index.clauses[rule.name] if clause.purpose == "need")
        if not (action.moments or action.unread) and any(_holds(clause, action, context, "any") for clause in needs):
            continue  # It is the very thing that is needed.
        counts[rule.name] = counts.get(rule.name, 0) + 1
        for candidate in candidates_from([found, *exemptions], context):
            if candidate.rule is rule:
                if rule.after is not None and candidate.barred in _PROJECT_GATES:
                    candidate.barred = None  # That was judged where it opened, perhaps in a package of its own.
                is_followed = counts[rule.name] <= limits.LINE_CHECKPOINTS
                yield Checkpoint(candidate, _earlier_on_the_line(rule, action, context) if is_followed else [])


def match_obligations(context: MatchContext) -> ObligationMatches:
    """Finds what a call means for the obligations in force."""
    call, index = context.call, context.index
    unconditional = [rule for rule in index.obligations if rule.after is None and _applies(rule, context)]
    matches = ObligationMatches(unconditional=unconditional)
    is_request = isinstance(call, calls.ToolRequested | calls.HookRejected)
    if is_request or isinstance(call, calls.TurnStopped | calls.SubagentStopped):
        matches.checkpoints = list(_checkpoints(context))
    if not (is_request or call.fault):
        matches.deeds = _in_order(list(_finished_deeds(context, unconditional)))
    return matches


def waived_rules(context: MatchContext) -> list[str]:
    """Names the rules whose `waive` holds for a user's prompt."""
    found = context.index.clauses_for("waive").test(context)
    return [clause.rule.name for clause, _, outcome in found if isinstance(outcome, Hit)]
