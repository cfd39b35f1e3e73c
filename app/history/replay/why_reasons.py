"""The reasons that `why` gives: a recorded decision, or a rule's absence, in words that name the cause."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import PurePosixPath

from hookledger.engine.inquiry import Inquiry
from hookledger.engine.nearest import evidence_words
from hookledger.events import limits
from hookledger.events.base import Event
from hookledger.events.decisions import (
    CommandLabelled,
    SkillClaimed,
    SkillWithheld,
    ToolGuarded,
    Trigger,
    ViolationFound,
)
from hookledger.events.rules import Rule, RuleSet
from hookledger.handlers.decide import allowance_for
from hookledger.handlers.hosts.host import Host, utf8_bytes
from hookledger.handlers.reply import frame
from hookledger.projections.describe import describe_reason

Claims = Mapping[tuple[int, str], tuple[int, int]]  # By call index and rule: the positions of the call and the claim.

_BECAUSE = {
    "path": "{target} matches {pattern}",
    "command": "`{target}` matches {pattern}",
    "cue": "`{target}` matches {pattern}",
    "import": "{target} imports {pattern}",
    "prompt": "the prompt says {pattern}",
    "retrieval": "the prompt is like its description ({pattern})",
    "route": "the prompt matches the route {pattern}",
    "moment": "it is for the moment {pattern}",
    "counter": "its counter counts edits to {pattern}",
    "chain": "{target} contains {pattern}",
    "companion": "it goes with {pattern}",
    "likely": "it is likely for this project",
    "launch": "it matches what the subagent was asked",
    "note": "the note answers the prompt",
    "device": "there was a {pattern}",
    "outside": "{target} is outside the allowed folders",
    "unchecked": "{target}",
}


def because(trigger: Trigger) -> str:
    return _BECAUSE.get(trigger.kind, trigger.kind).format(pattern=trigger.pattern, target=trigger.target)


def _crowded_out(withheld: SkillWithheld, rule: Rule, inquiry: Inquiry, host: Host) -> str:
    allowance = allowance_for(inquiry.call, inquiry.settings)
    rivals = f"; it lost to {', '.join(withheld.lost_to)}" if withheld.lost_to else ""
    if withheld.reason == "over_cap":
        cap = inquiry.settings.chain_cap if withheld.trigger.kind == "chain" else allowance.cap
        return f"over the cap of {cap} for one reply{rivals}"
    room = (
        f"{allowance.budget:,} bytes" if allowance.budget <= host.limit else f"{host.limit:,} that {host.title} shows"
    )
    return f"its {utf8_bytes(frame(rule, 'full')):,} bytes were over the budget of {room}{rivals}"


def _withheld(withheld: SkillWithheld, inquiry: Inquiry, host: Host | None, claims: Claims) -> str:
    rules, rule = inquiry.index.rule_set, inquiry.index.rules.get(withheld.skill) or Rule(withheld.skill)
    match withheld.reason:
        case "already_claimed" if withheld.claimed_by is None:
            return "already claimed: seen_skills counts it as seen from the start"
        case "already_claimed" if where := claims.get((withheld.claimed_by or 0, rule.name)):
            event = f" (event {where[1]})" * (where[1] != where[0])  # A transcript has no such event.
            return f"already claimed in this context by the call at {where[0]}{event}"
        case "over_cap" | "over_budget" if host:
            return _crowded_out(withheld, rule, inquiry, host)
        case "no_evidence" if lacking := (rule.paths_require if inquiry.holds(rule.requires) else rule.requires):
            return f"missing project evidence: it requires {evidence_words(lacking, rules)}"
        case "suppressed" if rule.unless:
            return f"suppressed: the project shows {evidence_words(rule.unless, rules)}"
        case "other_agent":
            mine = inquiry.call.agent_type if inquiry.call.agent_id else "main"
            return f"it is only for the agents {', '.join(rule.agents)}, and this was {mine}"
        case "counting" if rule.counter:
            return f"its counter stands at {withheld.count} of {rule.counter.every} edits"
        case "vetoed" if rule.signals and withheld.trigger.pattern in rule.signals.none_of:
            return f'vetoed: its noneOf has "{withheld.trigger.pattern}", which the prompt says'
        case "muted":
            return "muted by the setting `mute`"
    return describe_reason(withheld)


def decided(decision: Event, inquiry: Inquiry, host: Host | None, claims: Claims) -> tuple[str, str] | None:
    """The outcome and the reason."""
    match decision:
        case SkillClaimed():
            form = "" if decision.delivery == "full" else f" as a {decision.delivery} only"
            return "delivered", f"{because(decision.trigger)}; {decision.size:,} bytes{form}"
        case ToolGuarded():
            verb = "denied the call" if decision.verdict == "deny" else "asked the user"
            return (
                "guarded",
                f"{verb}{', since this host cannot ask' * decision.cannot_ask}: {because(decision.trigger)}",
            )
        case SkillWithheld():
            return decision.reason, _withheld(decision, inquiry, host, claims)
        case ViolationFound():
            return "violation", f"{decision.path}:{decision.line}: {decision.severity}: {decision.message}"
        case CommandLabelled():
            return "labelled", f"recorded as {decision.label}: {because(decision.trigger)}"
    return None


def _spellings(source: str) -> set[str]:
    """What a user may call the rule in a file: its path, its name or, for NAME/SKILL.md, its folder."""
    path = PurePosixPath(source.lower())
    return {str(path), path.name, path.name.partition(".")[0], path.parent.name if path.stem == "skill" else path.stem}


def absence(name: str, rules: RuleSet) -> tuple[str, str]:
    """The outcome and the reason, for a name that no rule of the set has."""
    fatal = [problem for problem in rules.problems if problem.fatal]
    for problem in fatal:
        if name.lower() in {problem.rule.lower(), *_spellings(problem.source)}:
            return "failed_to_load", f"its file failed to load: {problem}"
    failed = f" Failed to load: {'; '.join(map(str, fatal[:3]))}" if fatal else ""
    if not rules.rules:
        return "no_rules", "no rules were found at all. They go in .hookledger/rules/ of the project." + failed
    names = {rule.name.lower(): rule.name for rule in rules.rules}
    close = [rule.name for rule in rules.rules if name.lower() in _spellings(rule.source)]
    close = close or [names[near] for near in get_close_matches(name.lower()[: limits.NAME], names, 2, 0.7)]
    close = close or [names[longer] for longer in names if name.lower() in longer][:2]
    listed = ", ".join(list(names.values())[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
    advice = f"Did you mean {' or '.join(close)}?" if close else f"It had {listed}."
    return "not_loaded", f"{name} was not in the rule set then. {advice}{failed}"
