"""Lowers a rule, as files and the ledger have it, to clauses and gates.

A clause is one way in which a rule can apply. A gate can then still bar it, and the ledger records which one did.
Cues, labels, counters and the quirks of each format end here: what comes after knows only conditions.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct, structs

from hookledger.engine.conditions.agent_type import AgentType
from hookledger.engine.conditions.any_tool import AnyTool
from hookledger.engine.conditions.base import AT_MOMENTS, ON_TOOLS, Condition
from hookledger.engine.conditions.bash_pattern import BashPattern
from hookledger.engine.conditions.import_patterns import ImportPatterns
from hookledger.engine.conditions.keys import BadCondition
from hookledger.engine.conditions.logic import All, leaves
from hookledger.engine.conditions.moment import AtMoment
from hookledger.engine.conditions.path_patterns import PathPatterns
from hookledger.engine.conditions.path_regex import PathRegex
from hookledger.engine.conditions.project_shows import LikelyHere, ProjectShows
from hookledger.engine.conditions.prompt_route import PromptRoute
from hookledger.engine.conditions.prompt_topic import PromptTopic
from hookledger.engine.conditions.reading import ReadingCrosses
from hookledger.engine.conditions.restrictions import AccessIs, ExceptPaths, FinishedEdit, InFolder, IsSource
from hookledger.engine.conditions.text_change import OnText, TextCameLate
from hookledger.engine.conditions.when import Written, read_condition
from hookledger.engine.conditions.writes_outside import WritesOutside
from hookledger.events.decisions import Reason
from hookledger.events.rules import Cue, Label, Route, Rule

Purpose = Literal[
    "tool",  # Brings the rule up for a tool call.
    "prompt",  # Brings it up for a prompt, or for the subagent that is given one.
    "moment",  # Brings it up at a start, or by the words of a prompt.
    "device",  # Brings it up for news of a device.
    "likely",  # Offers it to a new subagent.
    "route",  # Changes which rules a prompt gets.
    "count",  # Counts an edit.
    "label",  # Records a finished command.
    "check",  # Selects a written file for the rule's checks and chains.
    "finished",  # Brings it up for a tool call that has run, by its outcome or output.
    "stop",  # Holds a stop.
    "after",  # Opens an obligation,
    "need",  # meets one item of it,
    "before",  # enforces it,
    "waive",  # or lifts it for a turn.
]

_OF_A_FINISHED_CALL = frozenset(["outcome", "output"])


class Clause(Struct, frozen=True, eq=False):
    """One way in which a rule can apply: its `trigger`, narrowed by `restrictions`. `condition` is all of them."""

    rule: Rule
    purpose: Purpose
    condition: Condition
    trigger: Condition
    restrictions: tuple[Condition, ...]
    whole_call: bool = False  # Tested once on the call, and not on each of its actions.
    origin: Cue | Label | Route | None = None  # The part of the rule that it came from, if that has more to say.
    item: int = 0  # Which item of `need` it is.


class Gate(Struct, frozen=True):
    """A condition without which a rule that matched is withheld for `reason`."""

    reason: Reason
    condition: Condition


def _on_files(rule: Rule, purpose: Purpose, trigger: Condition, *restrictions: Condition) -> Clause:
    if rule.except_paths:
        restrictions += (ExceptPaths(rule),)
    return Clause(rule, purpose, All(trigger, *restrictions) if restrictions else trigger, trigger, restrictions)


def _on_call(rule: Rule, purpose: Purpose, trigger: Condition, origin: Cue | Label | Route | None = None) -> Clause:
    restrictions: list[Condition] = []
    if rule.scope and purpose not in ("route", "likely"):
        restrictions.append(InFolder(rule.scope, trigger=trigger if isinstance(trigger, BashPattern) else None))
    if isinstance(origin, Cue) and origin.when:
        restrictions.append(ProjectShows(origin.when))
    condition = All(trigger, *restrictions) if restrictions else trigger
    return Clause(rule, purpose, condition, trigger, tuple(restrictions), whole_call=True, origin=origin)


def _on_moments(rule: Rule, trigger: Condition) -> Clause:
    return structs.replace(_on_call(rule, "moment", trigger), whole_call=False)


def _file_restrictions(rule: Rule) -> Iterator[Condition]:
    if rule.tools:
        yield AccessIs(rule.tools)
    if rule.scope:
        yield InFolder(rule.scope)


def _path_clauses(rule: Rule, purpose: Purpose) -> Iterator[Clause]:
    if rule.paths:
        yield _on_files(rule, purpose, PathPatterns(rule.paths, rule), *_file_restrictions(rule))
    for pattern in rule.path_regexes:
        yield _on_files(rule, purpose, PathRegex(pattern, rule), *_file_restrictions(rule))


def _import_clauses(rule: Rule, purpose: Purpose) -> Iterator[Clause]:
    if rule.imports:
        yield _on_files(rule, purpose, ImportPatterns(rule.imports, rule), IsSource(), *_file_restrictions(rule))


def _tool_clauses(rule: Rule) -> Iterator[Clause]:
    """Lowers the triggers on tool calls. If several match, the ledger names the first in this order."""
    yield from _path_clauses(rule, "tool")
    if rule.outside is not None:
        yield _on_files(rule, "tool", WritesOutside(rule.outside))
    advises = rule.action == "inform"
    for pattern in rule.commands if rule.action != "record" else ():
        yield _on_call(rule, "tool", BashPattern(pattern, rule, skips_names=advises))
    for cue in rule.cues:
        for pattern in cue.commands:
            yield _on_call(rule, "tool", BashPattern(pattern, rule, skips_names=advises), cue)
    yield from _import_clauses(rule, "tool")
    for cue in rule.cues:
        if cue.any_tool:
            yield _on_call(rule, "tool", AnyTool(), cue)


def _advice_clauses(rule: Rule) -> Iterator[Clause]:
    """Lowers the triggers that only advice has, since there is no tool call to stop."""
    if (rule.signals or rule.retrieval or rule.description) and rule.when is None and rule.need is None:
        yield _on_call(rule, "prompt", PromptTopic(rule))
    if rule.likely:
        yield _on_call(rule, "likely", LikelyHere(rule))
    if rule.moments:
        yield _on_moments(rule, AtMoment(rule.moments))


def _on_actions(rule: Rule, purpose: Purpose, written: Written, item: int = 0) -> Clause:
    """Makes a clause of a written condition. In a nested folder, what a rule asks for may still happen anywhere."""
    confined = rule.scope and purpose not in ("need", "before", "waive")
    restrictions = (InFolder(rule.scope, or_run_there=True),) if confined else ()
    label = Label(rule.name) if purpose == "label" else None
    return Clause(rule, purpose, All.of([written, *restrictions]), written, restrictions, origin=label, item=item)


def _when_purposes(rule: Rule, when: Written) -> Iterator[Purpose]:
    """Says at which calls a `when` is tested. Only a rule that names a `moment` holds a stop or guards a prompt."""
    if rule.action == "record":
        yield "label"
        return
    if when.shapes() & ON_TOOLS:
        yield "tool"
        if when.all_keys & _OF_A_FINISHED_CALL and rule.action == "inform":
            yield "finished"
    if when.shapes() & AT_MOMENTS and rule.action != "allow":
        if "moment" in when.keys or rule.action == "inform":
            yield "moment"
        if "moment" in when.keys:
            yield "stop"


def _late_clauses(rule: Rule, when: Written) -> Iterator[Clause]:
    """Tests a `when` again after a write whose text was not known before, such as that of `sed -i`."""
    on_text = any(isinstance(leaf, OnText) and leaf.key.name != "secret" for leaf in leaves(when))
    if on_text and rule.action != "record" and not when.all_keys & _OF_A_FINISHED_CALL:
        clause, late = _on_actions(rule, "finished", when), TextCameLate()
        yield structs.replace(clause, condition=All(late, clause.condition), restrictions=(late, *clause.restrictions))


def written_clauses(rule: Rule) -> Iterator[Clause]:
    """Lowers `when` and the keys of an obligation. Raises BadCondition."""
    if rule.when is not None:
        when = read_condition(rule.when, rule)
        yield from (_on_actions(rule, purpose, when) for purpose in _when_purposes(rule, when))
        yield from _late_clauses(rule, when)
    if rule.waive is not None:
        yield _on_actions(rule, "waive", read_condition(rule.waive, rule, "waive"))
    if rule.need is None:
        return
    if rule.after is not None:
        yield _on_actions(rule, "after", read_condition(rule.after, rule, "after"))
    for number, item in enumerate(rule.need if isinstance(rule.need, list) and rule.need else [rule.need]):
        need = read_condition(item, rule, "need", ("need", number))
        if rule.any_order and "outcome" in need.all_keys:
            raise BadCondition(
                ("need", number), "anyOrder cannot go with outcome: use latestRun if an earlier run should count"
            )
        yield _on_actions(rule, "need", need, number)
    yield _on_actions(rule, "before", read_condition("stop" if rule.before is None else rule.before, rule, "before"))


def _device_clauses(clauses: list[Clause]) -> Iterator[Clause]:
    """Repeats for devices the clauses on moments that speak of one. No folder restricts them."""
    for clause in (one for one in clauses if one.purpose == "moment"):
        parts = leaves(clause.trigger)
        if any(isinstance(one, ReadingCrosses) or (isinstance(one, AtMoment) and one.is_for_devices) for one in parts):
            yield Clause(clause.rule, "device", clause.trigger, clause.trigger, ())


def lower(rule: Rule) -> tuple[Clause, ...]:
    """Returns every way in which a rule can apply."""
    clauses = list(_tool_clauses(rule))
    labels = [*rule.labels, Label(rule.name, rule.commands)] if rule.action == "record" else rule.labels
    for label in labels:
        clauses += [_on_call(rule, "label", BashPattern(pattern, rule), label) for pattern in label.commands]
    if rule.counter and rule.counter.paths:
        scope = [InFolder(rule.scope)] if rule.scope else []
        edits = PathPatterns(rule.counter.paths, rule)
        clauses.append(_on_files(rule, "count", edits, FinishedEdit(), IsSource(), *scope))
    if rule.action == "inform":
        clauses += _advice_clauses(rule)
    clauses += [_on_call(rule, "route", PromptRoute(route.pattern, rule), route) for route in rule.routes]
    if rule.checks or rule.chains:
        clauses += [*_path_clauses(rule, "check"), *_import_clauses(rule, "check")]
    with suppress(BadCondition):  # Loading has voided a faulty rule, so this one was stored by a later release.
        clauses += list(written_clauses(rule))
    return (*clauses, *_device_clauses(clauses))


def gates(rule: Rule, trigger_kind: str) -> Iterator[Gate]:
    """Yields the gates that a rule must pass once a trigger of this kind has matched."""
    if rule.agents and trigger_kind != "launch":  # That rule is for the subagent, and is judged when it starts.
        yield Gate("other_agent", AgentType(rule.agents))
    if rule.requires:
        yield Gate("no_evidence", ProjectShows(rule.requires))
    if rule.paths_require and trigger_kind == "path":
        yield Gate("no_evidence", ProjectShows(rule.paths_require))
    if rule.unless:
        yield Gate("suppressed", ProjectShows(rule.unless, wanted=False))
