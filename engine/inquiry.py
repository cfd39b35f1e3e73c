"""One call set against a scene: where its files lie, and whether a rule that matched may be used."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from hookledger.engine.globs import glob_matches
from hookledger.engine.scene import Candidate, Scene, within
from hookledger.engine.shell.script import Script, parse_shell
from hookledger.engine.time_budget import SHELL_PARSE, TimeBudget
from hookledger.events import limits
from hookledger.events.calls import Access, Call, ToolCall, Touch
from hookledger.events.decisions import Reason, Trigger
from hookledger.events.facts import Fact
from hookledger.events.rules import Companion, Cue, Evidence, Rule

LIKELY_BOOST = 5
_NO_SCRIPT = Script()
_parsed: dict[tuple[str, str, str], Script] = {}  # Each command comes twice: before and after it runs.


class Place(Struct, frozen=True):
    """A touched file. `relative` is from the project root, and None outside it."""

    path: str
    access: Access
    relative: str | None
    package: str = ""

    @property
    def shown(self) -> str:
        return self.relative or self.path

    @property
    def local(self) -> str:
        """The path from its package's folder."""
        return within(self.shown, self.package) or self.shown


def read_command(call: Call, user_home: str, time_budget: TimeBudget) -> Script:
    """What a call's command would run. If that takes too long, the script is empty and not sound."""
    if not isinstance(call, ToolCall) or not call.command:
        return _NO_SCRIPT
    if SHELL_PARSE not in time_budget.abandoned:
        key = call.command, call.cwd, user_home
        if script := _parsed.get(key) or parse_shell(*key, time_budget.timer()):
            if len(_parsed) > limits.RECENT_CALLS:
                _parsed.clear()
            if len(call.command) <= limits.OUTPUT:
                _parsed[key] = script
            return script
        time_budget.abandoned.add(SHELL_PARSE)
    return Script(sound=False)


def touches_of(call: Call, script: Script) -> tuple[Touch, ...]:
    return call.files + script.touches if isinstance(call, ToolCall) else ()


class Inquiry:
    """`observed` are the facts of this call alone. `unknown` collects what rules asked for and no fact answers."""

    def __init__(
        self, call: Call, host: str, scene: Scene, script: Script, observed: Sequence[Fact], time_budget: TimeBudget
    ) -> None:
        self.call, self.host, self.scene, self.script = call, host, scene, script
        self.observed, self.time_budget = observed, time_budget
        self.index, self.settings = scene.index, scene.settings
        self.unknown: set[str] = set()
        self._witness = scene.witness(call.packages)

    def place(self, path: str, access: Access) -> Place:
        relative = within(path, self.scene.project)
        packages = (package for package in self.call.packages if relative and within(relative, package))
        return Place(path, access, relative, max(packages, key=len, default=""))

    @cached_property
    def places(self) -> list[Place]:
        """The call's files, each under its own name and under the one that a link leads to."""
        touches = touches_of(self.call, self.script)[: limits.TOUCHES]
        paths = [(path, t.access) for t in touches for path in (t.path, self.call.links.get(t.path)) if path]
        return [self.place(*touch) for touch in dict.fromkeys(paths)]

    def in_scope(self, rule: Rule) -> bool:
        """Whether the call works in a nested rule's folder."""
        if not rule.scope:
            return True
        spots = [within(self.call.cwd, self.scene.project), *(place.relative for place in self.places)]
        return any(spot is not None and within(spot, rule.scope) is not None for spot in spots)

    def holds(self, evidence: Evidence | None) -> bool:
        return evidence is None or self._witness.holds(evidence, self.unknown)

    def is_likely(self, rule: Rule) -> bool:
        return rule.name in self.settings.likely_skills or (rule.likely is not None and self.holds(rule.likely))

    def wants(self, companion: Companion) -> bool:
        kinds = self.index.rule_set.runtime_facts
        written = [place.local for place in self.places if place.access == "write"]
        return all(self._witness.holds(name, self.unknown) for name in companion.project_facts) and all(
            name in kinds
            and any(
                glob_matches(kinds[name].paths, p) and not glob_matches(kinds[name].except_paths, p) for p in written
            )
            for name in companion.runtime_facts
        )

    def _bar(self, rule: Rule, trigger: Trigger) -> Reason | None:
        agent = (self.call.agent_type if self.call.agent_id else "main").lower()
        if rule.name in self.settings.mute:
            return "muted"
        if self.host in rule.loaded_by:
            return "loaded_by_host"
        if rule.agents and trigger.kind != "launch" and agent not in map(str.lower, rule.agents):
            return "other_agent"
        if not self.holds(rule.requires) or (trigger.kind == "path" and not self.holds(rule.paths_require)):
            return "no_evidence"
        return "suppressed" if rule.unless and self.holds(rule.unless) else None

    def candidate(self, rule: Rule, trigger: Trigger, cue: Cue | None = None) -> Candidate:
        """A rule that a trigger brought up, with its boosts."""
        if len(trigger.target) > limits.NAME:
            trigger = Trigger(trigger.kind, trigger.pattern, trigger.target[: limits.NAME] + "…")
        boosts = [("likely for this project", float(LIKELY_BOOST))] if self.is_likely(rule) else []
        for boost in rule.boosts:
            touched = not boost.paths or any(glob_matches(boost.paths, place.local) for place in self.places)
            if touched and self.holds(boost.when):
                boosts.append((", ".join(boost.paths) or "project evidence", boost.by))
        base = rule.priority if cue is None or cue.priority is None else cue.priority
        return Candidate(rule, trigger, base + sum(by for _, by in boosts), boosts, self._bar(rule, trigger), cue)

    def offer(self, name: str, trigger: Trigger) -> list[Candidate]:
        """The rule that another rule names, if there is one to deliver."""
        rule = self.index.rules.get(name)
        return [self.candidate(rule, trigger)] if rule and rule.action == "inform" else []


def ranked(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (-candidate.priority, candidate.rule.name))
