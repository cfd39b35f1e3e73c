"""The words of a reply, from the decisions that were recorded. Budgets are measured on these same words."""

from collections.abc import Iterator, Mapping, Sequence

from hookledger.engine.retrieval.prompt_text import STOP_REFUSAL
from hookledger.events import limits
from hookledger.events.base import Event
from hookledger.events.decisions import (
    FindingsReported,
    SkillClaimed,
    StopHeld,
    ToolGuarded,
    UserNotified,
    ViolationFound,
)
from hookledger.events.display import count, cut, safe
from hookledger.events.facts import RecalledText
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Delivery, Rule
from hookledger.handlers.hosts.host import Host, Reply
from hookledger.handlers.recalling import record_block

SEPARATOR = "\n\n"
_INSTEAD = "Do what is needed or, if you cannot, explain to the user why not."
STOP_OPENING = f"{STOP_REFUSAL}. {_INSTEAD}"
_FRAME_LINE = lazy_pattern(r"\n(?=[ \t]*\[(?:end of rule |(?:checks of )?rule \S+ from ))")


def has_words(rule: Rule) -> bool:
    """Tells whether a rule has anything to say to the model."""
    return bool(rule.text or rule.summary or rule.description or rule.docs or rule.passages or rule.recall)


def frame(rule: Rule, delivery: Delivery, lead: str = "") -> str:
    """Writes a rule as the model reads it, between lines that say where it is from."""
    short = rule.summary or rule.description
    docs = "Docs: " + " ".join(rule.docs) if rule.docs else ""
    parts = [lead]
    if delivery == "full":
        passages = [f"From {p.source}{p.heading and ', ' + p.heading}:\n{p.text}" for p in rule.passages]
        parts += [rule.text or short, *passages, docs]
    elif delivery == "summary":
        parts += [short, f"The whole rule is in {rule.source}", docs]
    # A repository's text must not pass for a rule from somewhere else.
    body = _FRAME_LINE.sub("\n> ", "".join(f"\n{part}" for part in parts if part))
    return f"[rule {rule.name} from {rule.source}]{body}\n[end of rule {rule.name}]"


def _finding_text(found: ViolationFound | FindingsReported, pointed: set[str]) -> str:
    """Words one finding, or a count of them. A rule that explains the cure is pointed at only once."""
    if isinstance(found, FindingsReported):
        return f"{found.path}: {count(found.unlisted, 'other finding')} in this file, not listed"
    text = f"{found.path}:{found.line}: {found.severity}: {found.message}"
    if (pointer := found.upgrade.partition(" in ")[0]) and pointer not in pointed:
        pointed.add(pointer)
        return f"{text}\n  {found.upgrade}"
    return text


def finding_lines(decisions: Sequence[Event], rules: Mapping[str, Rule], host: Host) -> Iterator[tuple[str, str, str]]:
    """Yields the rule, the path and the text of each reported finding.

    They take at most half of what the host shows, so that the rules with the cure still fit.
    """
    findings = [
        d for d in decisions if isinstance(d, ViolationFound) or (isinstance(d, FindingsReported) and d.unlisted)
    ]
    room, heading = host.limit // 2, ""
    pointed: set[str] = set()
    for number, found in enumerate(findings):
        text, name = _finding_text(found, pointed), found.skill
        if name != heading:
            text = (
                f"[checks of rule {name} from {rules[name].source}]\n{text}" if name in rules else f"[{name}]\n{text}"
            )
            heading = name
        if (room := room - host.measure(text) - 1) < 0:
            rest = sum(one.unlisted if isinstance(one, FindingsReported) else 1 for one in findings[number:])
            yield name, found.path, f"[and {rest} more]"
            return
        yield name, found.path, text


def guard_words(guard: ToolGuarded, rule: Rule) -> str:
    """Writes a guard's reason: what it did, and then the rule."""
    if guard.trigger.kind == "unchecked":
        opening = f"hookledger could not check this call against rule {rule.name}: {guard.trigger.target}."
    elif rule.once and rule.action == "deny":
        opening = f"hookledger stopped this call once, so that rule {rule.name} is read first. It can be made again."
    elif rule.action == "ask" or guard.verdict == "ask" or guard.cannot_ask:
        opening = f"hookledger rule {rule.name} needs the user's approval for this call."
    elif guard.missing:
        opening = f"hookledger rule {rule.name} denies this call for now. {_INSTEAD}"
    else:
        opening = f"hookledger rule {rule.name} denies this call."
    if guard.cannot_ask:
        opening += " This host cannot ask the user, so the call is denied."
    if guard.trigger.detail:
        opening += f"\nMatched: {guard.trigger.detail}"
    return f"{opening}\n{frame(rule, guard.delivery, guard.missing)}"


def _notice(held: StopHeld, rule: Rule) -> str:
    """Tells the user of a rule that objects to a stop and does not, or no longer, hold it."""
    about = held.missing or cut(" ".join((rule.summary or rule.text or rule.description).split()), limits.NAME)
    return safe(f"hookledger: the agent stopped without keeping rule {rule.name} ({rule.source}).\n{about}".strip())


def _stop_reply(stops: Sequence[StopHeld], rules: Mapping[str, Rule], news: str) -> Reply:
    """Writes one refusal for all the rules that send the agent back, and a notice for the others."""
    paired = [(held, rules.get(held.skill) or Rule(held.skill, held.source)) for held in stops]
    refusals = [frame(rule, held.delivery, held.missing) for held, rule in paired if held.sent_back]
    notices = [news, *(_notice(held, rule) for held, rule in paired if not held.sent_back)]
    notice = SEPARATOR.join(filter(None, notices))
    if not refusals:
        return Reply(notice=notice)
    return Reply(verdict="deny", reason=SEPARATOR.join([STOP_OPENING, *refusals]), notice=notice)


def compose(
    decisions: Sequence[Event], rules: Mapping[str, Rule], host: Host, recalled: Mapping[str, RecalledText] = {}
) -> Reply:
    """Writes the reply that a call's decisions make, in terms that are the same for every host.

    `recalled` has the texts that claims name, by key. A claim whose text has been forgotten since is left out.
    """

    def rule_of(decision: SkillClaimed | ToolGuarded) -> Rule:
        return rules.get(decision.skill) or Rule(decision.skill, decision.source)

    news = safe(SEPARATOR.join(decision.text for decision in decisions if isinstance(decision, UserNotified)))
    if stops := [decision for decision in decisions if isinstance(decision, StopHeld)]:
        return _stop_reply(stops, rules, news)
    guards = [decision for decision in decisions if isinstance(decision, ToolGuarded)]
    in_reason = {guard.skill for guard in guards}
    claims = [d for d in decisions if isinstance(d, SkillClaimed) and d.skill not in in_reason]
    findings = "\n".join(text for _, _, text in finding_lines(decisions, rules, host))
    blocks = [findings] if findings else []
    for claim in claims:
        if not claim.recalled:
            blocks.append(frame(rule_of(claim), claim.delivery, claim.lead))
        elif text := recalled.get(claim.recalled.key):
            lines = [line for _, line in sorted(text.lines[: claim.recalled.lines])]
            blocks.append(frame(rule_of(claim), claim.delivery, record_block(lines)))
    return Reply(
        context=SEPARATOR.join(blocks),
        verdict=guards[0].verdict if guards else None,
        reason=SEPARATOR.join(guard_words(guard, rule_of(guard)) for guard in guards),
        notice=news,
    )
