"""From the rules of several files and folders to one rule set."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import Struct, structs

from hookledger.engine.globs import is_foreign
from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Chain, Problem, Retrieval, Rule, RuleSet, Signals

S = TypeVar("S", bound=Struct)

_BLANK = Rule("")
_PLACEHOLDER = lazy_pattern(r"(?i)install from registry")
_STUB_LENGTH = 100  # Characters. The plugin calls a longer body real.
_NAMED_GUARDS = 10


def _with_upgrade_chains(rule: Rule) -> Rule:
    """Adds a chain for each serious check that names a better rule, so that the check also brings that rule in."""
    chains = {chain.target: None for chain in rule.chains}
    added = []
    for check in rule.checks:
        if check.upgrade_to and check.severity != "warn" and check.upgrade_to not in chains:
            chains[check.upgrade_to] = None
            added.append(Chain(check.pattern, check.upgrade_to, check.upgrade_why or check.message, check.skip_if))
    return structs.replace(rule, chains=(*rule.chains, *added)) if added else rule


def _merged(first: S, second: S, blank: S) -> S:
    """Merges two structs: what the first sets stands, the second supplies the rest, and lists add up.

    A field counts as unset if it equals that of `blank`.
    """
    changes = {}
    for name in first.__struct_fields__:
        mine, theirs = getattr(first, name), getattr(second, name)
        if mine == getattr(blank, name):
            changes[name] = theirs
        elif isinstance(mine, tuple) and theirs:
            changes[name] = tuple(dict.fromkeys(mine + theirs))
        elif isinstance(mine, Signals | Retrieval) and theirs:
            changes[name] = _merged(mine, theirs, type(mine)())
    return structs.replace(first, **changes)


def _is_skill(rule: Rule) -> bool:
    """Whether a rule was read from a SKILL.md."""
    return rule.format == "skill" or (rule.format == "claude" and rule.source.lower().endswith("/skill.md"))


def _is_text_of(skill: Rule, rule: Rule) -> bool:
    """Whether a skill is the text of a rule. Another tool's skill may only share its name, so it needs a stub."""
    if not _is_skill(skill) or rule.format not in ("markdown", "manifest") or skill.scope != rule.scope:
        return False
    if skill.action != "inform" or (rule.action != "inform" and rule.owner != skill.owner):
        return False
    return skill.format == "skill" or len(rule.text) <= _STUB_LENGTH or bool(_PLACEHOLDER.search(rule.text))


def _with_skill_text(rule: Rule, skill: Rule) -> Rule:
    """Gives a rule the text of its skill and, unless it is a guard, the skill's triggers and checks too."""
    known = {text for check in rule.checks for text in (check.pattern, check.message) if text}
    chained = {(chain.pattern, chain.target) for chain in rule.chains}
    additions = structs.replace(
        skill,
        checks=tuple(check for check in skill.checks if known.isdisjoint((check.pattern, check.message))),
        chains=tuple(chain for chain in skill.chains if (chain.pattern, chain.target) not in chained),
    )
    # A guard stops no more calls for having a text.
    merged = _merged(rule, additions, _BLANK) if rule.action == "inform" else rule
    own_words = "" if _PLACEHOLDER.search(rule.text) or rule.text == skill.text else rule.text
    return structs.replace(
        merged,
        text=skill.text or rule.text,
        summary=merged.summary or own_words,
        source=skill.source if skill.text else rule.source,
        format=rule.format,
        # A project's patterns must not use up the time of the user's guards.
        owner="project" if skill.owner == "project" else rule.owner,
        priority=rule.priority,
        loaded_by=(),  # No host knows the rule's triggers and checks.
    )


def _free_name(rule: Rule, taken: dict[str, Rule]) -> str:
    """Picks an unused name for another tool's rule, which replaces nothing.

    That is its own name or, if that is taken, the name prefixed with where the rule is from.
    """
    folder = posixpath.basename(posixpath.dirname(rule.source))
    place = rule.format if folder in ("rules", "instructions", rule.name) else folder
    names = (rule.name, f"{rule.scope or place}:{rule.name}", f"{place}:{rule.name}")
    return next((name for name in names if name not in taken), rule.source)


def _add_rule(rules: dict[str, Rule], rule: Rule, problems: list[Problem]) -> None:
    """Adds a rule to `rules`. It replaces an earlier one of its name where it may, and is otherwise renamed."""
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


def _broken_guards_notice(files: Sequence[Parsed]) -> list[Rule]:
    """A rule that tells each session which guard files have a fault, or nothing if none has.

    Nobody runs `rules check` while all seems well, so each session is told of a guard that may have lapsed.
    """
    broken = [f"{parsed.problems[0].source}:{parsed.problems[0].line}" for parsed in files if parsed.unguarded]
    text = (
        "These rule files have a fault, so a guard in them may not stop what it should: "
        f"{', '.join(broken[:_NAMED_GUARDS])}. The user can see the cause with `hookledger rules check`."
    )
    notice = Rule("hookledger:broken-guards", "hookledger", format="preset", text=text, priority=100)
    return [structs.replace(notice, moments=("session-start",))] if broken else []


def _without_built_copies(files: Sequence[Parsed]) -> tuple[list[Rule], list[Problem]]:
    """The distinct rules and problems of the files, less those of manifest entries whose own rule file is here too."""
    found = list(dict.fromkeys(rule for parsed in files for rule in parsed.rules))
    written = {(rule.name, rule.owner, rule.scope) for rule in found if rule.format == "markdown"}
    built = {(r.source, r.name) for r in found if r.format == "manifest" and (r.name, r.owner, r.scope) in written}
    problems = list(dict.fromkeys(p for parsed in files for p in parsed.problems if (p.source, p.rule) not in built))
    return [rule for rule in found if (rule.source, rule.name) not in built], problems


def _add_skills(rules: dict[str, Rule], skills: list[Rule], problems: list[Problem]) -> list[Rule]:
    """Makes each skill the text of the rule of its name, or else a rule itself. Returns other tools' that are left."""
    by_name: dict[tuple[str, str], list[Rule]] = {}
    for skill in skills:
        by_name.setdefault((skill.name, skill.scope), []).append(skill)
    foreign = []
    for (name, scope), namesakes in by_name.items():
        key = f"{scope}:{name}" if f"{scope}:{name}" in rules else name
        if key in rules and _is_text_of(namesakes[-1], rules[key]):
            rules[key] = _with_skill_text(rules[key], namesakes[-1])
            continue
        for skill in namesakes:
            if is_foreign(skill):
                foreign.append(skill)
            else:
                _add_rule(rules, skill, problems)
    return foreign


def _add_foreign(rules: dict[str, Rule], foreign: list[Rule]) -> None:
    """Adds other tools' rules under free names. Teams keep one text in several tools' folders: those become one."""
    names: dict[tuple[str, str, str], str] = {}
    for rule in foreign:
        name = names.setdefault((rule.name, rule.scope, rule.text), _free_name(rule, rules))
        rules[name] = _merged(rules[name], rule, _BLANK) if name in rules else structs.replace(rule, name=name)


def under_system(rules: RuleSet, system: RuleSet) -> RuleSet:
    """Adds the system's rules to the others. One of those that has a system rule's name says whose it is instead."""
    joined = {rule.name: structs.replace(rule, system=rule.format != "preset") for rule in system.rules}
    taken = {rule.name for rule in (*rules.rules, *system.rules)}
    for rule in rules.rules:
        name = rule.name
        while name in joined or (name != rule.name and name in taken):
            name = f"{rule.owner}:{name}"
        joined[name] = structs.replace(rule, name=name, system=False)
    problems = (*system.problems, *rules.problems)
    return structs.replace(rules, rules=tuple(joined[name] for name in sorted(joined)), problems=problems)


def assemble(files: Iterable[Parsed]) -> RuleSet:
    """Combines parsed files into one rule set, settling what happens to rules that share a name.

    `files` come from the most general place to the most particular, and a later rule replaces one of its name.
    A project cannot replace the user's guards, and a nested folder replaces nothing outside itself. In those cases
    both rules stay, and the later one's name says where it is from. In any order, a manifest's entry yields to the
    file that it was built from, and a skill fills in the rule of its name.
    """
    files = list(files)
    found, problems = _without_built_copies(files)
    rules: dict[str, Rule] = {}
    skills: list[Rule] = []
    for rule in found:
        if _is_skill(rule) and rule.action == "inform":
            skills.append(rule)
        elif not is_foreign(rule):
            _add_rule(rules, rule, problems)
    foreign_skills = _add_skills(rules, skills, problems)
    foreign_rules = [rule for rule in found if is_foreign(rule) and not _is_skill(rule)]
    _add_foreign(rules, foreign_rules + foreign_skills)
    rules = {rule.name: rule for rule in _broken_guards_notice(files)} | rules
    return RuleSet(tuple(_with_upgrade_chains(rules[name]) for name in sorted(rules)), tuple(problems))
