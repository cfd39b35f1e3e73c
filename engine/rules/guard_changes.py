"""Compares guards with what they last were: a damaged one goes on in its last form, and any loss is put into words."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, structs

from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.engine.rules.lowering import lower
from hookledger.events.facts import GuardChanged
from hookledger.events.rules import Problem, Rule

_STRENGTH = {"deny": 2, "ask": 1}
_MORE_STOPS_MORE = ("paths", "path_regexes", "commands", "imports", "cues")
_MORE_STOPS_LESS = ("except_paths",)
_NARROWING = ("requires", "paths_require", "unless", "agents", "tools", "once", "waive", "any_order", "latest_run")


class KnownGuard(Struct, frozen=True):
    """A guard or an exemption as it was last in force, with the complaints that its file had then."""

    rule: Rule
    complaints: tuple[str, ...] = ()


class Comparison(Struct):
    """The rule files with damaged guards put back, the guards to remember from now on, and what the user must hear."""

    files: list[Parsed]
    known: list[KnownGuard] = []
    changes: list[GuardChanged] = []


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_as_wide(new: Any, old: Any) -> bool:
    """Tells whether a written condition plainly holds wherever another did: it has only gained values or lost keys."""
    if isinstance(new, list) or isinstance(old, list):
        return all(any(_is_as_wide(one, item) for one in _items(new)) for item in _items(old))
    if not (isinstance(new, dict) and isinstance(old, dict)):
        return bool(new == old)
    exact = {key for key in new if key.lower() in ("not", "all")}  # A further item there narrows it.
    return all(
        key in old and (new[key] == old[key] if key in exact else _is_as_wide(new[key], old[key])) for key in new
    )


def _weakenings(old: Rule, new: Rule) -> Iterator[str]:
    """Yields each way in which a guard may now stop less. Conditions are compared as written, not by their meaning."""
    if _STRENGTH.get(new.action, 0) < _STRENGTH[old.action]:
        yield f"its action is now {new.action}"
    if any(set(getattr(old, name)) - set(getattr(new, name)) for name in _MORE_STOPS_MORE):
        yield "a pattern was changed or taken out"
    if any(set(getattr(new, name)) - set(getattr(old, name)) for name in _MORE_STOPS_LESS):
        yield "it has a new exception"
    if any(getattr(new, name) and getattr(new, name) != getattr(old, name) for name in _NARROWING):
        yield "it has a new restriction"
    if (
        (old.outside is not None and new.outside != old.outside)
        or new.retries < old.retries
        or new.priority < old.priority
    ):
        yield "it allows more"
    for name in ("when", "after", "before"):
        if not _is_as_wide(getattr(new, name), getattr(old, name)):
            yield f"its `{name}` was changed"
    if any(item not in _items(new.need) for item in _items(old.need)):
        yield "its `need` was changed"


def _problems_for(rule: Rule, files: Sequence[Parsed]) -> list[Problem]:
    """Finds the problems of a rule's file, or of a folder around it that could not be read."""
    problems = (problem for parsed in files for problem in parsed.problems)
    return [one for one in problems if one.source == rule.source or rule.source.startswith(f"{one.source}/")]


def _damage(known: KnownGuard, now: Rule | None, files: Sequence[Parsed]) -> str:
    """Says what has newly gone wrong in a guard's file. The answer is empty if nothing has."""
    old = known.rule
    own = (one for one in _problems_for(old, files) if one.fatal or one.rule in ("", old.name) or not now)
    if new := [problem for problem in own if problem.message not in known.complaints]:
        return str(new[0])
    return f"{old.source}:1: it has no trigger any more" if now and not lower(now) else ""


def _successor(old: Rule, rules: Sequence[Rule]) -> Rule | None:
    """Finds what a guard has become: the rule of its name, or an equal one if its file was renamed."""
    place = [rule for rule in rules if rule.scope == old.scope]
    named = (rule for rule in place if rule.name == old.name)
    renamed = (rule for rule in place if structs.replace(rule, name=old.name, source=old.source) == old)
    return min(named, key=lambda rule: rule.source != old.source, default=None) or next(renamed, None)


def _change(rule: Rule, change: str, detail: str) -> GuardChanged:
    return GuardChanged(rule=rule.name, source=rule.source, change=change, detail=detail)


def compare_guards(last: Sequence[KnownGuard] | None, files: Sequence[Parsed]) -> Comparison:
    """Compares one owner's rule files with its guards as they last were. `last` is None if they were never seen."""
    rules = [rule for parsed in files for rule in parsed.rules]
    unchanged = {known.rule for known in last or ()} & set(rules)
    result, kept = Comparison(list(files)), {}
    for known in (known for known in last or () if known.rule.is_guard):
        old = known.rule
        now = old if old in unchanged else _successor(old, rules)
        if now != old and (damage := _damage(known, now, files)):
            kept[old.source, old.name] = known
            result.changes.append(_change(old, "damaged", f"{damage}. It goes on as it last was"))
        elif now is None:
            result.changes.append(_change(old, "removed", "it no longer stops anything"))
        elif now != old and (ways := list(_weakenings(old, now))):
            result.changes.append(_change(old, "weakened", ", and ".join(ways)))
    if kept:
        result.files = [_without(parsed, kept) for parsed in files] + [Parsed(tuple(one.rule for one in kept.values()))]
    result.known = [*kept.values(), *_worth_remembering(result.files[: len(files)])]
    result.changes += _never_sound(files, {source for source, _ in kept})
    exemptions = (rule for rule in rules if rule.action == "allow" and rule not in unchanged and last)
    result.changes += [_change(rule, "exempts", "it is new or changed, and can lift guards") for rule in exemptions]
    return result


def _without(parsed: Parsed, kept: dict[tuple[str, str], KnownGuard]) -> Parsed:
    """Takes out of a file what is left of the guards that go on in their last form."""
    sources = {source for source, _ in kept}
    if sources.isdisjoint(parsed.sources):
        return parsed
    is_own_file = len(parsed.rules) == 1 and parsed.rules[0].format == "markdown"  # The slip may be in its name.
    rules = () if is_own_file else tuple(rule for rule in parsed.rules if (rule.source, rule.name) not in kept)
    return structs.replace(parsed, rules=rules, unguarded=False)


def _worth_remembering(files: Sequence[Parsed]) -> Iterator[KnownGuard]:
    for parsed in files:
        for rule in parsed.rules:
            if rule.is_guard or rule.action == "allow":
                yield KnownGuard(rule, tuple(problem.message for problem in parsed.problems))


def _never_sound(files: Sequence[Parsed], kept_sources: set[str]) -> Iterator[GuardChanged]:
    """Reports the faulty guards and voided rules that have no earlier form to go on in."""
    for parsed in files:
        if (parsed.unguarded or parsed.voided) and (first := parsed.problems[0]).source not in kept_sources:
            effect = "It may not stop what it should" if parsed.rules else "It does nothing until that is mended"
            yield _change(Rule(first.rule, first.source), "damaged", f"{first}. {effect}")
