"""What differs between two sets of decisions about one call."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Literal

from msgspec import Struct, structs

from hookledger.events.base import Event
from hookledger.events.decisions import CommandLabelled, SkillClaimed, SkillWithheld, ToolGuarded, ViolationFound
from hookledger.events.rules import Rule
from hookledger.handlers.reply import frame
from hookledger.projections.describe import describe, describe_reason

Kind = Literal["gained", "lost", "reworded", "stopped", "unstopped", "found", "unfound", "other"]


class Change(Struct, frozen=True):
    """`bytes` is what the context gets more, or less."""

    rule: str
    kind: Kind
    detail: str
    bytes: int = 0


class Side(Struct, frozen=True):
    decisions: Sequence[Event]
    rules: Mapping[str, Rule] = {}


def acting(decisions: Iterable[Event]) -> list[str]:
    """The rules that were delivered or that guarded."""
    return list(dict.fromkeys(d.skill for d in decisions if isinstance(d, SkillClaimed | ToolGuarded)))


def _words(decision: SkillClaimed | ToolGuarded, side: Side) -> str:
    rule = side.rules.get(decision.skill) or Rule(decision.skill)
    return frame(rule, decision.delivery, getattr(decision, "lead", ""))


def _excuse(name: str, side: Side) -> str:
    withheld = (d for d in side.decisions if isinstance(d, SkillWithheld) and d.skill == name)
    return next(map(describe_reason, withheld), "no match" if name in side.rules else "no such rule")


def _deliveries(old: Side, new: Side) -> Iterable[Change]:
    before, after = ({d.skill: d for d in side.decisions if isinstance(d, SkillClaimed)} for side in (old, new))
    for name in before | after:
        if name not in before:
            yield Change(name, "gained", f"now delivered (was: {_excuse(name, old)})", after[name].size)
        elif name not in after:
            yield Change(name, "lost", f"no longer delivered ({_excuse(name, new)})", -before[name].size)
        elif _words(was := before[name], old) != _words(now := after[name], new):
            forms = f"as {now.delivery}, not {was.delivery}" if was.delivery != now.delivery else "with other text"
            yield Change(name, "reworded", f"delivered {forms}", now.size - was.size)
    if before.keys() == after.keys() and list(before) != list(after):
        yield Change(next(iter(after)), "other", f"now first: {', '.join(after)}")


def _guards(old: Side, new: Side) -> Iterable[Change]:
    before, after = ({d.skill: d for d in side.decisions if isinstance(d, ToolGuarded)} for side in (old, new))
    verbs = {"deny": "denies", "ask": "asks about"}
    for name in before | after:
        if name not in after:
            yield Change(name, "unstopped", f"no longer {verbs[before[name].verdict]} it")
        elif name not in before or before[name].verdict != after[name].verdict:
            yield Change(name, "stopped", f"now {verbs[after[name].verdict]} it")
        elif _words(before[name], old) != _words(after[name], new):
            yield Change(name, "reworded", f"{verbs[after[name].verdict]} it with other text")


def _findings(old: Side, new: Side) -> Iterable[Change]:
    def findings(side: Side) -> dict[tuple[str, str], None]:
        found = (d for d in side.decisions if isinstance(d, ViolationFound | CommandLabelled))
        return {(d.skill, describe(d).removeprefix(d.skill).strip()): None for d in found}

    before, after = findings(old), findings(new)
    yield from (Change(name, "found", f"now: {what}") for name, what in after if (name, what) not in before)
    yield from (Change(name, "unfound", f"no longer: {what}") for name, what in before if (name, what) not in after)


def felt_changes(old: Side, new: Side) -> list[Change]:
    """What the model or the user would notice. Which pattern matched, or why a rule was left out, is not among it."""
    if not (old.decisions or new.decisions):
        return []
    return [*_guards(old, new), *_deliveries(old, new), *_findings(old, new)]


def exact_changes(recorded: Sequence[Event], replayed: Sequence[Event]) -> list[Change]:
    """Every decision that is not what it was, field by field."""
    changes = []
    before, after = ({(d.type, getattr(d, "skill", "")): d for d in ds if d not in others} for ds, others in (
        (recorded, replayed), (replayed, recorded)
    ))  # fmt: skip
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
