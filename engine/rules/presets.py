"""Presets: behaviour for somebody else's rules, given as data, so that their files can stay as they are."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import get_args

from msgspec import Struct, structs

from hookledger.engine.rules.formats.fields import Keys
from hookledger.engine.rules.formats.frontmatter import Node, read_document
from hookledger.engine.rules.formats.rule_keys import read_evidence, read_rule
from hookledger.events.facts import Briefing
from hookledger.events.rules import Delivery, Evidence, FileKind, Problem, Rule, RuleSet

_BLANK = Rule("")
_PLUGIN_FORMATS = ("markdown", "skill", "manifest")


class Preset(Struct, frozen=True):
    """Extra keys for a known set of rules, with the rules and facts that go with them.

    It applies by itself when at least `quorum` of the rules that it knows are loaded, or one of its `signs`.
    """

    name: str
    quorum: int
    signs: tuple[str, ...]
    overlays: dict[str, Rule]  # By the name of the rule that gets these keys.
    own: tuple[Rule, ...]
    facts: dict[str, Evidence]
    runtime_facts: dict[str, FileKind]
    briefings: dict[str, Briefing]


def _overlay(rule: Rule, keys: Rule) -> Rule:
    """Adds a preset's keys to a rule. What the rule says itself stands, and lists add up."""
    changes = {}
    for name in Rule.__struct_fields__:
        mine, theirs, default = getattr(rule, name), getattr(keys, name), getattr(_BLANK, name)
        if theirs != default and (mine == default or isinstance(mine, tuple)):
            changes[name] = theirs if mine == default else mine + theirs
    return structs.replace(rule, **changes)


def read_preset(name: str, text: str) -> Preset:
    """Parses a preset's file. A preset is part of the program, so anything wrong with it is raised."""

    def complain(line: int, message: str) -> None:
        raise ValueError(f"preset {name}, line {line}: {message}")

    def read(keys: Keys, base: Rule) -> Rule:
        rule = read_rule(keys, structs.replace(base, text=keys.text("text")))
        keys.finish()
        return rule

    def section(key: str) -> list[tuple[str, Keys]]:
        return list(mapping.each()) if (mapping := top.mapping(key)) else []

    document = read_document(text)
    for line, message in document.damage + document.repairs:
        complain(line, message)
    top = Keys(Node(document.fields), complain)
    common = read(top.mapping("common") or Keys(Node({}), complain), _BLANK)
    preset = Preset(
        name=name,
        quorum=top.count("quorum", 3),
        signs=top.words("signs"),
        overlays={key: _overlay(read(keys, _BLANK), common) for key, keys in section("rules")},
        own=tuple(read(keys, Rule(key, f"preset {name}", format="preset")) for key, keys in section("own")),
        facts={key: read_evidence(keys) or Evidence() for key, keys in section("facts")},
        runtime_facts={
            k: FileKind(v.globs("pathPatterns"), v.globs("exceptPaths")) for k, v in section("runtimeFacts")
        },
        briefings={
            key: Briefing(keys.choice("delivery", get_args(Delivery)) or "full", keys.count("budget", 8_000))
            for key, keys in section("briefings")
        },
    )
    top.finish()
    return preset


def _with_settings(rule: Rule, review_threshold: int, dev_command: str) -> Rule:
    """Applies the two settings that change rules: each counter's period, and a command for each repeating cue."""
    if review_threshold and rule.counter:
        rule = structs.replace(rule, counter=structs.replace(rule.counter, every=review_threshold))
    if dev_command and rule.cues and rule.action == "inform":
        extra = re.escape(dev_command)
        cues = (structs.replace(cue, commands=(*cue.commands, extra)) if cue.repeat > 1 else cue for cue in rule.cues)
        rule = structs.replace(rule, cues=tuple(cues))
    return rule


def _rules_known_to(preset: Preset, rules: Iterable[Rule]) -> list[Rule]:
    """The rules for which a preset has keys. Guards and other tools' rules are never among them."""
    return [r for r in rules if r.name in preset.overlays and r.format in _PLUGIN_FORMATS and r.action == "inform"]


def _recognises(preset: Preset, targets: list[Rule]) -> bool:
    """Whether enough of a preset's rules are loaded for it to apply without being named."""
    # A user's own rule may share a name with one of them, but hardly links to documentation too.
    linked = [rule.name for rule in targets if rule.docs]
    return len(linked) >= preset.quorum or any(name in preset.signs for name in linked)


def apply_presets(
    rule_set: RuleSet,
    known: Callable[[], Sequence[Preset]],
    named: Sequence[str] | None,
    review_threshold: int = 0,
    dev_command: str = "",
) -> tuple[RuleSet, dict[str, Briefing]]:
    """Applies the named presets or, if `named` is None, those that recognise the rules.

    Returns the new rule set and the presets' briefings for subagents.
    """
    rules = {rule.name: rule for rule in rule_set.rules}
    facts, runtime_facts = dict(rule_set.facts), dict(rule_set.runtime_facts)
    briefings: dict[str, Briefing] = {}
    presets = known() if rules or named else ()
    for preset in presets:
        targets = _rules_known_to(preset, rules.values())
        applies = _recognises(preset, targets) if named is None else preset.name in named
        if applies:
            rules |= {rule.name: _overlay(rule, preset.overlays[rule.name]) for rule in targets}
            rules = {rule.name: rule for rule in preset.own} | rules
            facts |= preset.facts
            runtime_facts |= preset.runtime_facts
            briefings |= preset.briefings
    names = [preset.name for preset in presets]
    unknown = [f"there is no preset {name}; there is {', '.join(names)}" for name in named or () if name not in names]
    problems = (*rule_set.problems, *(Problem("presets", 1, message) for message in unknown))
    tuned = tuple(_with_settings(rules[name], review_threshold, dev_command) for name in sorted(rules))
    return RuleSet(tuned, problems, facts, runtime_facts), briefings
