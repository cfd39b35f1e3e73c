"""What a fresh context would get for a call: the pipeline's own steps, with nothing recorded."""

import os
import time
from collections.abc import Mapping

from msgspec import Struct

from hookledger.engine.scene import Candidate
from hookledger.engine.time_budget import TimeBudget
from hookledger.events import calls
from hookledger.events.base import Record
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
from hookledger.events.redaction.calls import keep
from hookledger.events.rules import Problem
from hookledger.handlers.decide import decide, match_for
from hookledger.handlers.hosts.fields import absolute
from hookledger.handlers.hosts.host import Host
from hookledger.projections.describe import describe_reason
from hookledger.projections.session import Session, evolve
from hookledger.sources.home import Home
from hookledger.sources.observer import Observer

_OWN_TRIGGERS = ("path", "command", "import", "prompt", "retrieval", "outside")


class Question(Struct, frozen=True):
    """With `content`, the file is written; without, it is read."""

    file_path: str | None = None
    content: str | None = None
    command: str | None = None
    prompt: str | None = None


class Match(Struct, frozen=True):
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
    rule: str
    line: int
    severity: str
    message: str


class Explanation(Struct, frozen=True):
    rules: int
    matched: list[str]
    ranked: list[str]
    selected: list[str]
    scores: dict[str, float]
    violations: list[Violation]
    guard: str | None
    matches: list[Match]
    chained: list[str]  # Delivered after the write.
    collisions: list[list[str]]  # Rules of equal priority, which only their names put in order.
    bytes: int
    budget: int


def _calls(question: Question, root: str) -> list[calls.Call]:
    if question.prompt is not None:
        return [calls.PromptSubmitted(cwd=root, prompt=question.prompt)]
    sides = (calls.ToolRequested, calls.ToolCompleted)
    if question.command is not None:
        return [side(cwd=root, tool="Bash", kind="shell", command=question.command) for side in sides]
    path = absolute(question.file_path or "", root)
    if question.content is None:
        return [side(cwd=root, tool="Read", kind="read", files=(calls.Touch(path),)) for side in sides]
    files, written = (calls.Touch(path, "write"),), {path: question.content}
    return [side(cwd=root, tool="Write", kind="write", files=files, written=written) for side in sides]


def _match(candidate: Candidate, decisions: list[Decision]) -> Match:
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
    priorities = rule.priority, candidate.priority
    return Match(rule.name, rule.source, candidate.trigger, *priorities, candidate.boosts, outcome, reason, size)


class Explainer:
    """Reads the project and its rules once, for any number of questions."""

    def __init__(self, home: Home, root: str, env: Mapping[str, str], host: Host) -> None:
        self._observer, self._host = Observer(home, watching=True), host
        self._variables = self._observer.variables(env)
        self._root = os.path.abspath(root)

    def close(self) -> None:
        self._observer.cache.close()

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._observer.surroundings(self._root, self._variables).setup.index.rule_set.problems

    def explain(self, question: Question, folder: str = "") -> Explanation:
        """`folder` is where the agent works, from the root."""
        project, session = self._observer.project(self._root, self._variables), Session()
        made: list[list[Decision]] = []
        candidates: list[Candidate] = []
        labelled: list[Candidate] = []
        scores: dict[str, float] = {}
        for call in _calls(question, absolute(folder or ".", self._root)):
            seen = self._observer.observe(
                keep(call, project.redactor), self._host, project, self._variables, TimeBudget(time.thread_time)
            )
            inquiry, settings = seen.inquiry, seen.around.loaded.settings
            written = getattr(inquiry.call, "written", {})
            inquiry.observed = [FileObserved(path=path, content=text) for path, text in written.items()] or (
                [] if isinstance(call, calls.ToolCall) else inquiry.observed
            )
            index, matches = session.length, match_for(self._host, inquiry)
            for event in (inquiry.call, seen.around.loaded):
                evolve(session, Record(0, session.length, 0, event))
            made.append(decide(session, index, inquiry, matches, self._host))
            scores |= matches.scores
            candidates += [*matches.guards, *matches.advice, *matches.chained]
            recorders = ((inquiry.index.rules[label.skill], label.trigger) for label in matches.labels)
            labelled += [inquiry.candidate(rule, trigger) for rule, trigger in recorders if rule.format != "preset"]
            if any(isinstance(decision, ToolGuarded) and decision.verdict == "deny" for decision in made[-1]):
                break
        decisions = [decision for group in made for decision in group]
        claims = [decision for decision in decisions if isinstance(decision, SkillClaimed)]
        selected = [claim for claim in claims if claim.trigger.kind not in ("chain", "counter")]
        known = {candidate.rule.name for candidate in candidates}
        for claim in claims:  # Companions.
            candidates += [] if claim.skill in known else inquiry.offer(claim.skill, claim.trigger)
        own = {c.rule.name: c for c in candidates if c.trigger.kind in _OWN_TRIGGERS and c.barred != "vetoed"}
        candidates += labelled
        first = {candidate.rule.name: candidate for candidate in reversed(candidates)}
        tiers: dict[float, list[str]] = {}
        for name in sorted(own) if question.prompt is None else ():
            tiers.setdefault(own[name].priority, []).append(name)
        return Explanation(
            rules=seen.around.loaded.count,
            matched=sorted(own),
            ranked=sorted(own, key=lambda name: (-own[name].rule.priority, name)),
            selected=[claim.skill for claim in selected],
            scores=scores,
            violations=sorted(
                Violation(d.skill, d.line, d.severity, d.message) for d in decisions if isinstance(d, ViolationFound)
            ),
            guard=next((decision.verdict for decision in decisions if isinstance(decision, ToolGuarded)), None),
            matches=[
                _match(candidate, decisions) for candidate in candidates if first[candidate.rule.name] is candidate
            ],
            chained=[claim.skill for claim in claims if claim not in selected],
            collisions=[names for _, names in sorted(tiers.items(), reverse=True) if len(names) > 1],
            bytes=sum(claim.size for claim in selected),
            budget=settings.injection_budget if question.prompt is None else settings.prompt_injection_budget,
        )
