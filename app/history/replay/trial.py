"""Rules on trial: read from their folders once, then fitted to each rule set that they stand in for.

Everything but the rule files comes from the ledger: settings, presets, notes, and where the rules were installed.
"""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from msgspec import structs

from hookledger.engine.index import RuleIndex
from hookledger.engine.rules.presets import apply_presets
from hookledger.events import codec, limits
from hookledger.events.facts import Briefing, RulesLoaded, Settings
from hookledger.events.rules import Rule, RuleSet
from hookledger.sources.bundled import bundled_presets
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.home import Home
from hookledger.sources.project_config import current_project
from hookledger.sources.rule_set import index_for, read_rules


def _read(home: Home, root: str, env: Mapping[str, str], **overrides: object) -> RulesLoaded:
    """Reads a project's rules without its notes, and with some settings overridden."""
    project = current_project(home, root, env)
    project = structs.replace(project, config=structs.replace(project.config, notes="", **overrides))
    return read_rules(Reads(SourceCache()), home, project).loaded


def current_rules(home: Home, root: str, env: Mapping[str, str]) -> RulesLoaded:
    """Returns what a session in this project would load now. It stands in where a transcript recorded no rules."""
    return _read(home, root, env)


def _differing_folders(source: str, recorded: str) -> tuple[str, str]:
    """Returns the leading folders in which two paths differ."""
    here, there = source.split("/"), recorded.split("/")
    del here[-1], there[-1]
    while here and there and here[-1] == there[-1]:
        del here[-1], there[-1]
    return "".join(f"{part}/" for part in here), "".join(f"{part}/" for part in there)


def _in_place(rules: RuleSet, recorded: Mapping[str, Rule]) -> RuleSet:
    """Returns the rules as if their files lay where the recorded ones did.

    A skill's framing holds its path, which counts against the budget, and its owner decides what it may exempt. A
    new rule goes where its neighbours went.
    """
    known = ((rule, recorded[rule.name]) for rule in rules.rules if rule.name in recorded)
    moves = Counter(
        (*_differing_folders(rule.source, old.source), old.owner) for rule, old in known if old.format != "preset"
    )

    def placed(rule: Rule) -> Rule:
        if (old := recorded.get(rule.name)) and old.format != "preset":
            passages = old.passages if rule.query == old.query else ()
            return structs.replace(
                rule, source=old.source, owner=old.owner, system=old.system, loaded_by=old.loaded_by, passages=passages
            )
        for (here, there, owner), _ in moves.most_common():
            if rule.source.startswith(here):
                return structs.replace(rule, source=there + rule.source.removeprefix(here), owner=owner)
        return rule

    return structs.replace(rules, rules=tuple(map(placed, rules.rules)))


@lru_cache(maxsize=limits.CACHED_RULE_SETS)
def _fitted(
    trial: "Trial", recorded: RuleIndex, presets: tuple[str, ...] | None, review_threshold: int, dev_command: str
) -> tuple[RuleIndex, dict[str, Briefing]]:
    """Indexes the rules on trial in the recorded rules' places, with the recorded presets."""
    placed = _in_place(trial.rules, recorded.rules)
    rules, briefings = apply_presets(placed, bundled_presets, presets, review_threshold, dev_command)
    return index_for(codec.digest_of(rules), lambda: rules), briefings


class Trial:
    """Rules to try on past sessions. `env` names their folders, and relative paths in it start at `root`."""

    def __init__(self, home: Home, root: str, env: Mapping[str, str]) -> None:
        self.rules = _read(home, root, env, presets=(), review_threshold=0, dev_command="").rules

    def swap(self, recorded: RuleIndex, settings: Settings) -> tuple[RuleIndex, Settings]:
        """Returns the rules and settings that stand in for recorded ones."""
        index, briefings = _fitted(self, recorded, settings.presets, settings.review_threshold, settings.dev_command)
        # Presets give briefings too. Those of the recorded rules go with them, and the user's own stay.
        theirs = _preset_briefings(recorded, settings.presets)
        own = {agent: briefing for agent, briefing in settings.briefings.items() if theirs.get(agent) != briefing}
        return index, structs.replace(settings, briefings=briefings | own)


@lru_cache(maxsize=limits.CACHED_RULE_SETS)
def _preset_briefings(recorded: RuleIndex, presets: tuple[str, ...] | None) -> dict[str, Briefing]:
    """Returns the briefings that presets gave the recorded rules."""
    return apply_presets(recorded.rule_set, bundled_presets, presets)[1]
