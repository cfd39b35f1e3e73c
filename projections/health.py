"""Rule health: how often each rule matched, was delivered and was withheld, as a fold over calls."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from hookledger.events.base import Event
from hookledger.events.calls import Call, PromptSubmitted, ToolRequested
from hookledger.events.decisions import (
    CommandLabelled,
    FindingsReported,
    SkillClaimed,
    SkillWithheld,
    ToolGuarded,
    ViolationFound,
)
from hookledger.projections.describe import describe_call

SAMPLES = 3
EVERYWHERE = 0.3  # The share of prompts and tool calls from which a rule is not about anything in particular.
_ENOUGH = 5  # Fewer matches say nothing about a share.
_ROUTINE = ("already_claimed", "counting", "for_subagent")  # These withhold nothing that the context lacks.


class RuleHealth(Struct):
    """`occasions` are the prompts and tool calls while it was loaded, and `matched` the calls that brought it up."""

    name: str
    occasions: int = 0
    matched: int = 0
    delivered: int = 0
    bytes: int = 0
    guarded: int = 0
    findings: int = 0
    lost: int = 0  # Claims, verdicts and findings whose reply did not reach the host. They count nowhere above.
    withheld: dict[str, int] = {}  # By reason.
    lost_to: dict[str, int] = {}
    samples: list[str] = []  # Targets on which it matched.
    withheld_samples: list[str] = []

    @property
    def fired(self) -> int:
        return self.delivered + self.guarded + self.findings + self.lost

    @property
    def share(self) -> float:
        return min(1, self.matched / self.occasions) if self.occasions else 0


class Health(Struct):
    calls: int = 0
    rules: dict[str, RuleHealth] = {}

    def rule(self, name: str) -> RuleHealth:
        return self.rules.get(name) or self.rules.setdefault(name, RuleHealth(name))


def is_occasion(call: Call) -> bool:
    return isinstance(call, PromptSubmitted | ToolRequested)


def loaded(health: Health, names: Iterable[str], occasions: int) -> None:
    """These rules were in force for so many prompts and tool calls."""
    for name in names:
        health.rule(name).occasions += occasions


def _sample(samples: list[str], decision: Event, call: Call, project: str) -> None:
    if len(samples) < SAMPLES:
        target = decision.path if isinstance(decision, ViolationFound) else ""
        target = target or getattr(getattr(decision, "trigger", None), "target", "") or describe_call(call, project)
        samples += [] if target in samples else [target]


def _count_sent(health: Health, decisions: Sequence[Event], sign: int) -> None:
    """Adds what a reply carried to its rules' totals or, with a `sign` of -1, takes it off again."""
    for decision in decisions:
        match decision:
            case SkillClaimed():
                health.rule(decision.skill).delivered += sign
                health.rule(decision.skill).bytes += sign * decision.size
            case FindingsReported():
                health.rule(decision.skill).findings += sign * decision.unlisted
                health.rule(decision.skill).bytes += sign * decision.size
            case ViolationFound():
                health.rule(decision.skill).findings += sign
            case ToolGuarded():
                health.rule(decision.skill).guarded += sign


def reply_lost(health: Health, decisions: Sequence[Event]) -> None:
    """Counts as lost what the reply to a call carried. `evolve` has taken these decisions before."""
    _count_sent(health, decisions, -1)
    for decision in decisions:
        if isinstance(decision, SkillClaimed | ToolGuarded | ViolationFound):
            health.rule(decision.skill).lost += 1
        elif isinstance(decision, FindingsReported):
            health.rule(decision.skill).lost += decision.unlisted


def evolve(health: Health, call: Call, decisions: Sequence[Event], project: str = "") -> None:
    """Takes one call and its decisions."""
    health.calls += 1
    matched = set()
    _count_sent(health, decisions, 1)
    for decision in decisions:
        if not isinstance(decision, SkillClaimed | SkillWithheld | ToolGuarded | ViolationFound | CommandLabelled):
            continue
        rule = health.rule(decision.skill)
        _sample(rule.samples, decision, call, project)
        if not isinstance(decision, ViolationFound):
            rule.matched += rule.name not in matched
            matched.add(rule.name)
        if isinstance(decision, CommandLabelled):
            rule.findings += 1
        elif isinstance(decision, SkillWithheld) and decision.reason not in _ROUTINE:
            rule.withheld[decision.reason] = rule.withheld.get(decision.reason, 0) + 1
            rule.lost_to |= {rival: rule.lost_to.get(rival, 0) + 1 for rival in decision.lost_to}
            _sample(rule.withheld_samples, decision, call, project)


def fires_everywhere(health: Health) -> list[RuleHealth]:
    found = (r for r in health.rules.values() if r.fired and r.matched >= _ENOUGH and r.share >= EVERYWHERE)
    return sorted(found, key=lambda rule: (-rule.share, rule.name))


def costs_most(health: Health) -> list[RuleHealth]:
    return sorted((rule for rule in health.rules.values() if rule.bytes), key=lambda rule: (-rule.bytes, rule.name))


def most_withheld(health: Health) -> list[RuleHealth]:
    found = (rule for rule in health.rules.values() if rule.withheld)
    return sorted(found, key=lambda rule: (-sum(rule.withheld.values()), rule.name))
