"""What differs between two sets of decisions about one call."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Literal

from msgspec import Struct, structs

from hookledger.events.base import Event
from hookledger.events.decisions import (
    CommandLabelled,
    SkillClaimed,
    SkillWithheld,
    StopHeld,
    ToolGuarded,
    ViolationFound,
)
from hookledger.events.rules import Rule
from hookledger.handlers.reply import frame
from hookledger.projections.describe import describe, describe_reason

Kind = Literal["gained", "lost", "reworded", "stopped", "unstopped", "found", "unfound", "other"]


class Change(Struct, frozen=True):
    """One way in which a rule acts differently at a call. `bytes` is what the context gets more, or less."""

    rule: str
    kind: Kind
    detail: str
    bytes: int = 0


class Side(Struct, frozen=True):
    """The decisions about a call, with the rules that made them."""

    decisions: Sequence[Event]
    rules: Mapping[str, Rule] = {}


def acting(decisions: Iterable[Event]) -> list[str]:
    """Names the rules that were delivered or that guarded."""
    return list(dict.fromkeys(d.skill for d in decisions if isinstance(d, SkillClaimed | ToolGuarded | StopHeld)))


def _words(decision: SkillClaimed | ToolGuarded, side: Side) -> str:
    """Returns the text that the model reads for a decision."""
    rule = side.rules.get(decision.skill) or Rule(decision.skill)
    return frame(rule, decision.delivery, getattr(decision, "lead", ""))


def _why_not(name: str, side: Side) -> str:
    """Says why a rule was not delivered on one side."""
    withheld = (d for d in side.decisions if isinstance(d, SkillWithheld) and d.skill == name)
    return next(map(describe_reason, withheld), "no match" if name in side.rules else "no such rule")


def _deliveries(old: Side, new: Side) -> Iterable[Change]:
    """Compares the rules that were delivered."""
    before, after = ({d.skill: d for d in side.decisions if isinstance(d, SkillClaimed)} for side in (old, new))
    for name in before | after:
        if name not in before:
            yield Change(name, "gained", f"now delivered (was: {_why_not(name, old)})", after[name].size)
        elif name not in after:
            yield Change(name, "lost", f"no longer delivered ({_why_not(name, new)})", -before[name].size)
        elif _words(was := before[name], old) != _words(now := after[name], new):
            forms = f"as {now.delivery}, not {was.delivery}" if was.delivery != now.delivery else "with other text"
            yield Change(name, "reworded", f"delivered {forms}", now.size - was.size)
    if before.keys() == after.keys() and list(before) != list(after):
        yield Change(next(iter(after)), "other", f"now first: {', '.join(after)}")


def _guards(old: Side, new: Side) -> Iterable[Change]:
    """Compares the guards' verdicts."""
    before, after = ({d.skill: d for d in side.decisions if isinstance(d, ToolGuarded)} for side in (old, new))
    verbs = {"deny": "denies", "ask": "asks about"}
    for name in before | after:
        if name not in after:
            yield Change(name, "unstopped", f"no longer {verbs[before[name].verdict]} it")
        elif name not in before or before[name].verdict != after[name].verdict:
            yield Change(name, "stopped", f"now {verbs[after[name].verdict]} it")
        elif _words(before[name], old) != _words(after[name], new):
            yield Change(name, "reworded", f"{verbs[after[name].verdict]} it with other text")


def _stops(old: Side, new: Side) -> Iterable[Change]:
    """Compares the stops that were held."""
    before, after = ({d.skill: d.sent_back for d in side.decisions if isinstance(d, StopHeld)} for side in (old, new))
    verbs = {True: "sends the agent back", False: "tells the user"}
    for name in before | after:
        if name not in after:
            yield Change(name, "unstopped", f"no longer {verbs[before[name]]}")
        elif before.get(name) != after[name]:
            yield Change(name, "stopped", f"now {verbs[after[name]]}")


def _findings(old: Side, new: Side) -> Iterable[Change]:
    """Compares violations and labels."""

    def findings(side: Side) -> dict[tuple[str, str], None]:
        found = (d for d in side.decisions if isinstance(d, ViolationFound | CommandLabelled))
        return {(d.skill, describe(d).removeprefix(d.skill).strip()): None for d in found}

    before, after = findings(old), findings(new)
    yield from (Change(name, "found", f"now: {what}") for name, what in after if (name, what) not in before)
    yield from (Change(name, "unfound", f"no longer: {what}") for name, what in before if (name, what) not in after)


def noticeable_changes(old: Side, new: Side) -> list[Change]:
    """Lists what the model or the user would notice. Which pattern matched, or why a rule was left out, is not."""
    if not (old.decisions or new.decisions):
        return []
    return [*_guards(old, new), *_stops(old, new), *_deliveries(old, new), *_findings(old, new)]


def _only_in(decisions: Sequence[Event], others: Sequence[Event]) -> dict[tuple[str, str], Event]:
    """Returns the decisions that `others` lacks, by their type and rule."""
    return {(one.type, getattr(one, "skill", "")): one for one in decisions if one not in others}


def exact_changes(recorded: Sequence[Event], replayed: Sequence[Event]) -> list[Change]:
    """Lists every decision that is not what it was, field by field."""
    changes = []
    before, after = _only_in(recorded, replayed), _only_in(replayed, recorded)
    for key in before | after:
        was, now = before.get(key), after.get(key)
        if was and now:
            fields = zip_longest(was.__struct_fields__, structs.astuple(was), structs.astuple(now))
            detail = f"{key[0]}: " + "; ".join(f"{name} was {a}, is now {b}" for name, a, b in fields if a != b)
        else:
            one = now or before[key]
            detail = f"{'now' if now else 'no longer'}: {describe(one).removeprefix(key[1]).strip()}"
        changes.append(Change(key[1], "other", detail, getattr(now, "size", 0) - getattr(was, "size", 0)))
    return changes or [Change("", "other", "the same decisions in another order")]
