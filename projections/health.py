"""Rule health: how often each rule matched, was delivered, withheld and kept, and its cost, as a fold over calls."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from hookledger.events.base import Event
from hookledger.events.calls import Call, PromptSubmitted, ToolRequested
from hookledger.events.decisions import (
    CommandLabelled,
    FindingsReported,
    ObligationChanged,
    SkillClaimed,
    SkillWithheld,
    StopHeld,
    ToolGuarded,
    ViolationFound,
)
from hookledger.events.rules import Rule
from hookledger.projections.describe import describe_call
from hookledger.projections.report_conduct import Conduct

SAMPLES = 3
EVERYWHERE = 0.3  # The share of prompts and tool calls from which a rule is not about anything in particular.
_ENOUGH = 5  # Fewer matches say nothing about a share.
_ROUTINE = ("already_claimed", "counting", "for_subagent")  # These withhold nothing that the context lacks.
_MATCHES = (SkillClaimed, SkillWithheld, ToolGuarded, ViolationFound, CommandLabelled, StopHeld)


class RuleHealth(Struct):
    """What came of one rule.

    `occasions` are the prompts and tool calls while it was loaded, and `matched` the calls that brought it up.
    """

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
    held: int = 0  # Stops from which it sent the agent back.
    objected: int = 0  # Stops at which it only told the user.
    opened: int = 0  # Times that its obligation opened.
    refusal_bytes: int = 0  # What the agent read of its held stops and denials. `bytes` includes them.
    followed: int | None = None  # None if the ledger cannot tell, as for advice.
    broken: int | None = None

    @property
    def fired(self) -> int:
        return self.delivered + self.guarded + self.findings + self.lost + self.held + self.objected + self.opened

    @property
    def share(self) -> float:
        return min(1, self.matched / self.occasions) if self.occasions else 0


class Health(Struct):
    """What came of each rule over some calls."""

    calls: int = 0
    rules: dict[str, RuleHealth] = {}

    def rule(self, name: str) -> RuleHealth:
        return self.rules.get(name) or self.rules.setdefault(name, RuleHealth(name))


def is_occasion(call: Call) -> bool:
    return isinstance(call, PromptSubmitted | ToolRequested)


def loaded(health: Health, rules: Iterable[Rule], occasions: int) -> None:
    """These rules were in force for so many prompts and tool calls. Those that can be seen to be kept start at 0."""
    for rule in rules:
        health.rule(rule.name).occasions += occasions
        if rule.is_guard or rule.need is not None or rule.checks:
            _add_kept(health.rule(rule.name), 0, 0)


def _add_kept(rule: RuleHealth, followed: int, broken: int) -> None:
    rule.followed, rule.broken = (rule.followed or 0) + followed, (rule.broken or 0) + broken


def session_ended(health: Health, conduct: Conduct) -> None:
    """Adds how often one session followed and broke each rule."""
    followed, broken = conduct.kept()
    for name in followed | broken:
        _add_kept(health.rule(name), followed[name], broken[name])


def refused(health: Health, sizes: Mapping[str, int], sign: int = 1) -> None:
    """Adds the bytes of a reply's refusals, by rule, or with a `sign` of -1 takes them off again."""
    for name, size in sizes.items():
        health.rule(name).bytes += sign * size
        health.rule(name).refusal_bytes += sign * size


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
            case StopHeld(sent_back=True):
                health.rule(decision.skill).held += sign
                refused(health, {decision.skill: decision.size}, sign)
            case StopHeld():
                health.rule(decision.skill).objected += sign


def reply_lost(health: Health, decisions: Sequence[Event]) -> None:
    """Counts as lost what the reply to a call carried. `evolve` has taken these decisions before."""
    _count_sent(health, decisions, -1)
    for decision in decisions:
        if isinstance(decision, SkillClaimed | ToolGuarded | ViolationFound | StopHeld):
            health.rule(decision.skill).lost += 1
        elif isinstance(decision, FindingsReported):
            health.rule(decision.skill).lost += decision.unlisted


def evolve(health: Health, call: Call, decisions: Sequence[Event], project: str = "") -> None:
    """Takes one call and its decisions."""
    health.calls += 1
    matched = set()
    _count_sent(health, decisions, 1)
    for decision in decisions:
        if isinstance(decision, ObligationChanged) and decision.step in ("start", "open", "renew"):
            health.rule(decision.skill).opened += 1
        if isinstance(decision, SkillWithheld) and decision.reason == "nothing_recalled":
            continue  # Such a rule looks at every prompt, and is meant to be silent at most.
        if not isinstance(decision, _MATCHES):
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
    """Lists the rules that match a large share of the prompts and tool calls, the largest first."""
    found = (r for r in health.rules.values() if r.fired and r.matched >= _ENOUGH and r.share >= EVERYWHERE)
    return sorted(found, key=lambda rule: (-rule.share, rule.name))


def costs_most(health: Health) -> list[RuleHealth]:
    """Lists the rules that have used context, the most bytes first."""
    return sorted((rule for rule in health.rules.values() if rule.bytes), key=lambda rule: (-rule.bytes, rule.name))


def most_withheld(health: Health) -> list[RuleHealth]:
    """Lists the rules that matched and were withheld, the most often first."""
    found = (rule for rule in health.rules.values() if rule.withheld)
    return sorted(found, key=lambda rule: (-sum(rule.withheld.values()), rule.name))
