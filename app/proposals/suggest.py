"""Picks the rules that are worth having in a project, and tries each on its history."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct, structs

from hookledger.engine.evidence import ProjectEvidence, questions
from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.events.display import count
from hookledger.events.rules import Rule, RuleSet
from hookledger.history.replay.evidence import RuleEvidence, recent_sessions, try_on_history
from hookledger.history.replay.trial import current_rules
from hookledger.history.stores import open_local
from hookledger.ledger.store import Store, Stream
from hookledger.proposals.drafts import Draft, fault_in
from hookledger.proposals.project_rules import BRANCH_STARTER, TESTS_STARTER, Proposal, project_rules
from hookledger.proposals.project_traits import ProjectTraits
from hookledger.rulebook.inventory import Inventory, take_inventory
from hookledger.sources.bundled import BUNDLED
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.home import Home
from hookledger.sources.profile import read_profile

# Starters that suit any project with what they require. The others are suggested only if they would have acted.
_FOR_ANY_PROJECT = (TESTS_STARTER, "destructive-commands", "secret-files", "no-new-secrets")
_HABIT_SESSIONS, _HABIT_SHARE = 3, 0.25  # What happens in so many sessions, and such a share of all, is routine.
_FINDINGS = {
    TESTS_STARTER: "ended a turn with edits that no passing test run followed",
    "lint-before-commit": "committed code without a passing lint run",
    BRANCH_STARTER: "committed on the default branch",
}


class Suggestion(Struct, frozen=True):
    """A rule with its file's `text`, and what it would have done in the sessions that it was `tried` on."""

    rule: str
    summary: str
    reason: str
    evidence: str
    caution: str
    text: str
    is_starter: bool
    tried: int
    sessions: int
    calls: int
    undecided: int
    positions: list[int]
    samples: list[str]


def _parsed(proposal: Proposal | Draft) -> Rule:
    return parse_markdown(proposal.text, Rule(proposal.name, f".hookledger/rules/{proposal.name}.md")).rules[0]


def _starters() -> Iterator[Proposal]:
    """Yields the starters that guard. The one for the branch is left to `project_rules`, which knows the branch."""
    for file in sorted(BUNDLED.glob("starters/*.md")):
        proposal = Proposal(file.stem, file.read_text("utf-8"), is_starter=True)
        if _parsed(proposal).is_guard and file.stem != BRANCH_STARTER:
            yield proposal


def _triggers(rule: Rule) -> tuple[object, ...]:
    return rule.when, rule.after, rule.need, rule.before, rule.paths, rule.commands, rule.scope


def _is_settled(rule: Rule, inventory: Inventory) -> bool:
    """Whether the user has this rule already, under any name, or has muted it or a file of its name."""
    has_file = os.path.lexists(os.path.join(inventory.project.root, rule.source))
    is_known = any(one.name == rule.name or _triggers(one) == _triggers(rule) for one in inventory.rules.rules)
    return has_file or is_known or rule.name in inventory.settings.mute


def _candidates(inventory: Inventory, env: Mapping[str, str]) -> list[tuple[Proposal, Rule]]:
    """Lists the rules that could apply here and are not in force."""
    project, proposals = inventory.project, dict[str, Proposal]()
    for proposal in (*project_rules(ProjectTraits(project.root)), *_starters()):
        if not fault_in(proposal.text):  # An odd name in the project may not fit a glob.
            proposals.setdefault(proposal.name, proposal)
    parsed = [(proposal, _parsed(proposal)) for proposal in proposals.values()]
    rules = RuleSet(tuple(rule for _, rule in parsed))
    reads, search_path = Reads(SourceCache()), env.get("PATH", "")
    profile = read_profile(reads, project.root, "", questions(rules), search_path, project.redactor)
    shown = ProjectEvidence(rules, inventory.settings, [profile])
    return [
        (proposal, rule)
        for proposal, rule in parsed
        if (rule.requires is None or shown.judge(rule.requires).holds) and not _is_settled(rule, inventory)
    ]


def evidence_in_words(name: str, found: RuleEvidence, tried: int) -> str:
    """Words the evidence for a rule as a sentence."""
    if not tried:
        return "There is no session to try it on."
    last = f"your last {tried:,} sessions" if tried > 1 else "your last session"
    some = f"{found.sessions:,} of {last}" if tried > 1 else last
    if not found.calls:
        words = f"it would not have acted in {last}."
    elif name in _FINDINGS:
        words = f"{some} {_FINDINGS[name]} ({count(found.calls, 'time')})."
    else:
        words = f"it would have acted on {count(found.calls, 'call')}, in {some}."
    if found.undecided:
        words += f" Too little is recorded to judge {count(found.undecided, 'call')}."
    return words[0].upper() + words[1:]


def _caution(rule: Rule, found: RuleEvidence, tried: int) -> str:
    """Warns of a rule that forbids outright what the sessions did routinely. An obligation only asks for more work."""
    if rule.action == "deny" and rule.need is None and found.sessions >= max(_HABIT_SESSIONS, tried * _HABIT_SHARE):
        return "That is often. If it is how you want to work, do without this rule."
    return ""


def suggest(
    home: Home,
    root: str,
    env: Mapping[str, str],
    store: Store,
    streams: Sequence[Stream],
    progress: Callable[[int], None],
    since: int = 0,
) -> list[Suggestion]:
    """Returns the rules worth having, those that would have acted in the most sessions first. It writes nothing."""
    candidates = _candidates(take_inventory(home, root, env), env)
    # What they require holds today, and past sessions did not record it.
    rules = RuleSet(tuple(structs.replace(rule, requires=None) for _, rule in candidates))
    evidence = try_on_history(store, streams, rules, current_rules(home, root, env), progress, since)
    suggestions = [
        Suggestion(
            rule=rule.name,
            summary=rule.summary,
            reason=proposal.reason,
            evidence=evidence_in_words(rule.name, evidence[rule.name], len(streams)),
            caution=_caution(rule, evidence[rule.name], len(streams)),
            text=proposal.text,
            is_starter=proposal.is_starter,
            tried=len(streams),
            **structs.asdict(evidence[rule.name]),
        )
        for proposal, rule in candidates
        if proposal.reason or rule.name in _FOR_ANY_PROJECT or evidence[rule.name].calls
    ]
    return sorted(suggestions, key=lambda suggestion: -suggestion.sessions)


def try_drafts(home: Home, root: str, env: Mapping[str, str], drafts: Sequence[Draft]) -> dict[str, str]:
    """Says, by name, what each draft would have done in the project's last sessions. Empty if there are none."""
    with open_local(home) as ledger:
        if not (drafts and (streams := recent_sessions(ledger, root))):
            return {}
        found = try_on_history(ledger, streams, RuleSet(tuple(map(_parsed, drafts))), current_rules(home, root, env))
    return {name: evidence_in_words(name, evidence, len(streams)) for name, evidence in found.items()}
