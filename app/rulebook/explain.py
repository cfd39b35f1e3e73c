"""What a fresh context would get for a call: the pipeline's own steps, with nothing recorded."""

import os
from collections.abc import Iterator, Mapping

from msgspec import Struct, structs

from hookledger.engine.context import MatchContext
from hookledger.engine.match import Matches
from hookledger.engine.matching.candidates import Candidate, candidate_for, offer
from hookledger.engine.matching.obligations import Checkpoint
from hookledger.engine.matching.prompts import prompt_scores
from hookledger.events import calls
from hookledger.events.base import Event, Record
from hookledger.events.decisions import (
    CommandLabelled,
    Decision,
    SkillClaimed,
    SkillWithheld,
    ToolGuarded,
    Trigger,
    ViolationFound,
)
from hookledger.events.facts import FileObserved
from hookledger.events.redaction.calls import redact_call
from hookledger.events.rules import Problem
from hookledger.handlers.decide import decide, match_for
from hookledger.handlers.hosts.fields import absolute
from hookledger.handlers.hosts.host import Host
from hookledger.projections.describe import describe_reason
from hookledger.projections.session import Session, evolve
from hookledger.sources.home import Home
from hookledger.sources.observer import Observer

_OWN_TRIGGERS = ("path", "command", "import", "prompt", "retrieval", "outside", "moment")


class Question(Struct, frozen=True):
    """A file, a command or a prompt to try the rules on. With `content` the file is written, and without it read."""

    file_path: str | None = None
    content: str | None = None
    command: str | None = None
    prompt: str | None = None


class RuleMatch(Struct, frozen=True):
    """A rule that matched, and what came of it."""

    rule: str
    source: str
    trigger: Trigger
    priority: float
    effective_priority: float
    boosts: list[tuple[str, float]]
    outcome: str  # full, summary, name, deny, ask or recorded, or else the reason for which it was withheld.
    reason: str
    size: int


class Violation(Struct, frozen=True, order=True):
    """A line of the written file that fails a check."""

    rule: str
    line: int
    severity: str
    message: str


class ObligationRole(Struct, frozen=True):
    """What a call is to an obligation: it `opens` it, `meets` an item of it, or is `held` while it is open."""

    rule: str
    role: str


class Explanation(Struct, frozen=True):
    """The result of `explain`."""

    rules: int
    matched: list[str]
    ranked: list[str]
    selected: list[str]
    scores: dict[str, float]
    violations: list[Violation]
    guard: str | None
    matches: list[RuleMatch]
    chained: list[str]  # Delivered after the write.
    collisions: list[list[str]]  # Rules of equal priority, which only their names put in order.
    bytes: int
    budget: int
    obligations: list[ObligationRole] = []
    limit: str = ""  # In words, the smaller of the budget and the host's own limit.


def _calls(question: Question, root: str) -> list[calls.Call]:
    """Makes up the calls that a host would send for a question."""
    if question.prompt is not None:
        return [calls.PromptSubmitted(cwd=root, prompt=question.prompt)]
    sides = (calls.ToolRequested, calls.ToolCompleted)
    if question.command is not None:
        request = calls.ToolRequested(cwd=root, tool="Bash", kind="shell", command=question.command)
        return [request, structs.replace(calls.ToolCompleted(**structs.asdict(request)), exit_code=0)]
    path = absolute(question.file_path or "", root)
    if question.content is None:
        return [side(cwd=root, tool="Read", kind="read", files=(calls.Touch(path),)) for side in sides]
    files, written = (calls.Touch(path, "write"),), {path: question.content}
    return [side(cwd=root, tool="Write", kind="write", files=files, written=written) for side in sides]


def _match(candidate: Candidate, decisions: list[Decision], limit: str) -> RuleMatch:
    """Finds what was decided about a candidate. `limit` names what bounds the size of the reply."""
    rule, outcome, reason, size = candidate.rule, "", "", 0
    for decision in reversed(decisions):
        if isinstance(decision, SkillClaimed) and decision.skill == rule.name:
            outcome, reason, size = decision.delivery, "", decision.size
        elif isinstance(decision, ToolGuarded) and decision.skill == rule.name:
            outcome, reason = decision.verdict, ""
        elif isinstance(decision, CommandLabelled) and decision.skill == rule.name:
            outcome, reason = "recorded", ""
        elif isinstance(decision, SkillWithheld) and decision.skill == rule.name:
            outcome, reason = decision.reason, describe_reason(decision)
            if outcome == "over_budget":
                reason = reason.replace("the budget", limit)
    priorities = rule.priority, candidate.priority
    return RuleMatch(rule.name, rule.source, candidate.trigger, *priorities, candidate.boosts, outcome, reason, size)


class _Decided(Struct, frozen=True):
    """One made-up call, matched and decided."""

    context: MatchContext
    matches: Matches
    decisions: list[Decision]


def _raised(call: _Decided) -> list[Checkpoint]:
    """Returns the checkpoints at which an obligation acted, as one without `after` does even in a fresh session."""
    acted = {one.skill for one in call.decisions if isinstance(one, ToolGuarded | SkillClaimed)}
    checkpoints = call.matches.obligations.checkpoints if call.matches.obligations else []
    return [checkpoint for checkpoint in checkpoints if checkpoint.candidate.rule.name in acted]


def _candidates(decided: list[_Decided], claims: list[SkillClaimed]) -> tuple[list[Candidate], list[Candidate]]:
    """Returns the rules that could be delivered or could guard, companions too, and then those that only label."""
    found = [one for call in decided for one in (*call.matches.guards, *call.matches.advice, *call.matches.chained)]
    found += [one.candidate for call in decided for one in _raised(call)]
    known, context = {candidate.rule.name for candidate in found}, decided[-1].context
    found += [one for claim in claims if claim.skill not in known for one in offer(claim.skill, claim.trigger, context)]
    labelling = ((context.index.rules[label.skill], label.trigger) for label in decided[-1].matches.labels)
    return found, [candidate_for(rule, trigger, context) for rule, trigger in labelling if rule.format != "preset"]


def _collisions(candidates: Mapping[str, Candidate]) -> list[list[str]]:
    """Groups the rules of equal priority, highest first."""
    tiers: dict[float, list[str]] = {}
    for name in sorted(candidates):
        tiers.setdefault(candidates[name].priority, []).append(name)
    return [names for _, names in sorted(tiers.items(), reverse=True) if len(names) > 1]


def _obligation_roles(decided: list[_Decided]) -> list[ObligationRole]:
    """Lists what the calls are to each obligation, whatever its state."""
    roles = []
    for found in (call.matches.obligations for call in decided if call.matches.obligations):
        roles += [(one.candidate.rule.name, "held") for one in found.checkpoints if not one.candidate.barred]
        roles += [(deed.rule.name, deed.effect) for deed in found.deeds if deed.effect in ("opens", "meets", "unknown")]
    return [ObligationRole(*role) for role in dict.fromkeys(roles)]


def _explanation(decided: list[_Decided], host: Host, is_prompt: bool) -> Explanation:
    """Sums up what came of a question's calls."""
    context, decisions = decided[-1].context, [decision for call in decided for decision in call.decisions]
    claims = [decision for decision in decisions if isinstance(decision, SkillClaimed)]
    selected = [claim for claim in claims if claim.trigger.kind not in ("chain", "counter")]
    candidates, labelling = _candidates(decided, claims)
    own = {c.rule.name: c for c in candidates if c.trigger.kind in _OWN_TRIGGERS and c.barred != "vetoed"}
    first: dict[str, Candidate] = {}
    for candidate in candidates + labelling:
        first.setdefault(candidate.rule.name, candidate)
    violations = (decision for decision in decisions if isinstance(decision, ViolationFound))
    budget = context.settings.prompt_injection_budget if is_prompt else context.settings.injection_budget
    limit = f"{host.title}'s limit of {host.limit:,}" if host.limit < budget else f"the budget of {budget:,} bytes"
    return Explanation(
        rules=context.facts.loaded.count,
        matched=sorted(own),
        ranked=sorted(own, key=lambda name: (-own[name].rule.priority, name)),
        selected=[claim.skill for claim in selected],
        scores=prompt_scores(context),
        violations=sorted(Violation(one.skill, one.line, one.severity, one.message) for one in violations),
        guard=next((decision.verdict for decision in decisions if isinstance(decision, ToolGuarded)), None),
        matches=[_match(candidate, decisions, limit) for candidate in first.values()],
        chained=[claim.skill for claim in claims if claim not in selected],
        collisions=[] if is_prompt else _collisions(own),
        bytes=sum(claim.size for claim in selected),
        budget=budget,
        limit=limit,
        obligations=_obligation_roles(decided),
    )


class Explainer:
    """Reads the project and its rules once, for any number of questions."""

    def __init__(self, home: Home, root: str, env: Mapping[str, str], host: Host) -> None:
        self._observer, self._host = Observer(home, watching=True), host
        self._root, self._env = os.path.abspath(root), env

    def close(self) -> None:
        self._observer.cache.close()

    @property
    def problems(self) -> tuple[Problem, ...]:
        """What was wrong with the config and with the rules at the project's root."""
        return self._observer.facts(self._observer.project(self._root, self._env)).index.rule_set.problems

    def explain(self, question: Question, folder: str = "") -> Explanation:
        """Says what a fresh context would get. `folder` is where the agent works, from the root."""
        decided = list(self._decide(_calls(question, absolute(folder or ".", self._root))))
        return _explanation(decided, self._host, is_prompt=question.prompt is not None)

    def _decide(self, made_up: list[calls.Call]) -> Iterator[_Decided]:
        """Takes calls through the hook's own steps, in a session that is kept nowhere. A deny ends them."""
        project, session = self._observer.project(self._root, self._env), Session()

        def fold(*events: Event) -> None:
            for event in events:
                evolve(session, Record(0, session.length, 0, event))

        for call in made_up:
            context = self._observer.observe(redact_call(call, project.redactor), self._host, project, raw=call)
            if isinstance(context.call, calls.ToolCall):  # Nothing was written, so the disk is not asked.
                read_back = [FileObserved(path=p, content=text) for p, text in context.call.written.items()]
                context.observed = [*context.changes.values(), *read_back]
            index, matches = session.length, match_for(self._host, context)
            fold(context.call, context.facts.loaded)
            decisions = decide(session, index, context, matches, self._host)
            fold(*decisions)
            yield _Decided(context, matches, decisions)
            if any(isinstance(decision, ToolGuarded) and decision.verdict == "deny" for decision in decisions):
                return
