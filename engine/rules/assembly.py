"""From the rules of several files and folders to one rule set."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import Struct, structs

from hookledger.engine.globs import has_classes
from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.events.rules import Chain, Problem, Retrieval, Rule, RuleSet, Signals

S = TypeVar("S", bound=Struct)

_BLANK = Rule("")
_PLACEHOLDER = re.compile(r"(?i)install from registry")
_STUB = 100  # Characters. The plugin calls a longer body real.
_NAMED_GUARDS = 10


def _with_upgrades(rule: Rule) -> Rule:
    """A serious check that names a better rule also brings that rule in."""
    chains = {chain.target: None for chain in rule.chains}
    added = []
    for check in rule.checks:
        if check.upgrade_to and check.severity != "warn" and check.upgrade_to not in chains:
            chains[check.upgrade_to] = None
            added.append(Chain(check.pattern, check.upgrade_to, check.upgrade_why or check.message, check.skip_if))
    return structs.replace(rule, chains=(*rule.chains, *added)) if added else rule


def _joined(first: S, second: S, blank: S) -> S:
    """What the first says stands, the second supplies the rest, and lists add up."""
    changes = {}
    for name in first.__struct_fields__:
        mine, theirs = getattr(first, name), getattr(second, name)
        if mine == getattr(blank, name):
            changes[name] = theirs
        elif isinstance(mine, tuple) and theirs:
            changes[name] = tuple(dict.fromkeys(mine + theirs))
        elif isinstance(mine, Signals | Retrieval) and theirs:
            changes[name] = _joined(mine, theirs, type(mine)())
    return structs.replace(first, **changes)


def _is_skill(rule: Rule) -> bool:
    return rule.format == "skill" or (rule.format == "claude" and rule.source.lower().endswith("/skill.md"))


def _fills(skill: Rule, rule: Rule) -> bool:
    """Whether a skill is the text of a rule. Another tool's skill may only share its name, so it needs a stub."""
    if not _is_skill(skill) or rule.format not in ("markdown", "manifest") or skill.scope != rule.scope:
        return False
    if skill.action != "inform" or (rule.action != "inform" and rule.owner != skill.owner):
        return False
    return skill.format == "skill" or len(rule.text) <= _STUB or bool(_PLACEHOLDER.search(rule.text))


def _filled(rule: Rule, skill: Rule) -> Rule:
    said = {text for check in rule.checks for text in (check.pattern, check.message) if text}
    chained = {(chain.pattern, chain.target) for chain in rule.chains}
    news = structs.replace(
        skill,
        checks=tuple(check for check in skill.checks if said.isdisjoint((check.pattern, check.message))),
        chains=tuple(chain for chain in skill.chains if (chain.pattern, chain.target) not in chained),
    )
    # A guard stops no more calls for having a text.
    joined = _joined(rule, news, _BLANK) if rule.action == "inform" else rule
    own_words = "" if _PLACEHOLDER.search(rule.text) or rule.text == skill.text else rule.text
    return structs.replace(
        joined,
        text=skill.text or rule.text,
        summary=joined.summary or own_words,
        source=skill.source if skill.text else rule.source,
        format=rule.format,
        # A project's patterns must not use up the time of the user's guards.
        owner="project" if skill.owner == "project" else rule.owner,
        priority=rule.priority,
        loaded_by=(),  # No host knows the rule's triggers and checks.
    )


def _free_name(rule: Rule, taken: dict[str, Rule]) -> str:
    """For another tool's file, which replaces nothing: its name or else, before that, where it is from."""
    folder = posixpath.basename(posixpath.dirname(rule.source))
    place = rule.format if folder in ("rules", "instructions", rule.name) else folder
    names = (rule.name, f"{rule.scope or place}:{rule.name}", f"{place}:{rule.name}")
    return next((name for name in names if name not in taken), rule.source)


def _replace(rules: dict[str, Rule], rule: Rule, problems: list[Problem]) -> None:
    if earlier := rules.get(rule.name):
        if earlier.scope != rule.scope or (earlier.owner != rule.owner and earlier.action != "inform"):
            rule = structs.replace(rule, name=f"{rule.scope or rule.owner}:{rule.name}")
            if rules.get(rule.name, rule).owner != rule.owner:
                return
        elif earlier.owner == rule.owner and structs.replace(earlier, source=rule.source) != rule:
            if earlier.action in ("deny", "ask") and rule.action != earlier.action:
                rule = structs.replace(rule, name=rule.source if rule.format != "catalog" else f"catalog:{rule.name}")
                message = f"it has the same name as the guard in {earlier.source}, so it is called {rule.name}"
            else:
                message = f"it has the same name as {earlier.source}, which it replaces"
            problems.append(Problem(rule.source, 1, message, rule.name))
    rules[rule.name] = rule


def _notice(files: Sequence[Parsed]) -> list[Rule]:
    """Nobody runs `rules check` while all seems well, so each session is told of a guard that may have lapsed."""
    spoilt = [f"{parsed.problems[0].source}:{parsed.problems[0].line}" for parsed in files if parsed.unguarded]
    text = (
        "These rule files have a fault, so a guard in them may not stop what it should: "
        f"{', '.join(spoilt[:_NAMED_GUARDS])}. The user can see the cause with `hookledger rules check`."
    )
    notice = Rule("hookledger:broken-guards", "hookledger", format="preset", text=text, priority=100)
    return [structs.replace(notice, moments=("session-start",))] if spoilt else []


def assemble(files: Iterable[Parsed]) -> RuleSet:
    """`files` come from the most general place to the most particular, and a later rule replaces one of its name.

    A project cannot replace the user's guards, and a nested folder replaces nothing outside itself. In those cases
    both rules stay, and the later one's name says where it is from. In any order, a manifest's entry yields to the
    file that it was built from, and a skill fills in the rule of its name.
    """
    files = list(files)
    found = list(dict.fromkeys(rule for parsed in files for rule in parsed.rules))
    written = {(rule.name, rule.owner, rule.scope) for rule in found if rule.format == "markdown"}
    built = {(r.source, r.name) for r in found if r.format == "manifest" and (r.name, r.owner, r.scope) in written}
    found = [rule for rule in found if (rule.source, rule.name) not in built]
    problems = list(dict.fromkeys(p for parsed in files for p in parsed.problems if (p.source, p.rule) not in built))
    rules: dict[str, Rule] = {}
    skills: dict[tuple[str, str], list[Rule]] = {}
    for rule in found:
        if _is_skill(rule) and rule.action == "inform":
            skills.setdefault((rule.name, rule.scope), []).append(rule)
        elif not has_classes(rule):
            _replace(rules, rule, problems)
    foreign = [rule for rule in found if has_classes(rule) and not _is_skill(rule)]
    for (name, scope), namesakes in skills.items():
        key = f"{scope}:{name}" if f"{scope}:{name}" in rules else name
        if key in rules and _fills(namesakes[-1], rules[key]):
            rules[key] = _filled(rules[key], namesakes[-1])
            continue
        for skill in namesakes:
            foreign.append(skill) if has_classes(skill) else _replace(rules, skill, problems)
    copies: dict[tuple[str, str, str], str] = {}  # Teams keep one text in several tools' folders.
    for rule in foreign:
        name = copies.setdefault((rule.name, rule.scope, rule.text), _free_name(rule, rules))
        rules[name] = _joined(rules[name], rule, _BLANK) if name in rules else structs.replace(rule, name=name)
    rules = {rule.name: rule for rule in _notice(files)} | rules
    return RuleSet(tuple(_with_upgrades(rules[name]) for name in sorted(rules)), tuple(problems))
