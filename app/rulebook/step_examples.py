"""Runs an example that is a short session, in a scratch project where only its rule is in force."""

import json
import tempfile
import uuid
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec import structs

from hookledger.engine.facts import Facts
from hookledger.engine.index import RuleIndex
from hookledger.events.decisions import (
    CommandLabelled,
    ObligationChanged,
    SkillClaimed,
    SkillWithheld,
    StopHeld,
    ToolGuarded,
    ViolationFound,
)
from hookledger.events.errors import BadInput
from hookledger.events.rules import Rule, RuleSet
from hookledger.projections.describe import describe
from hookledger.rulebook.steps import StepPlayer, read_step
from hookledger.service.pipeline import Answer, Pipeline, Request
from hookledger.sources.home import Home
from hookledger.sources.observer import Observer

_ACTS = (SkillClaimed, ToolGuarded, StopHeld, ViolationFound, CommandLabelled)


class _WithRules(Observer):
    """An observer that puts given rules in force, in place of those in the project's files."""

    def __init__(self, home: Home, rules: RuleSet) -> None:
        super().__init__(home)
        self._index = RuleIndex(rules)

    def facts(self, *args: Any, **kwargs: Any) -> Facts:
        found = super().facts(*args, **kwargs)
        return Facts(structs.replace(found.loaded, rules=self._index.rule_set), self._index, found.profiles)


def _unconditional(rule: Rule) -> Rule:
    """Returns a rule as its examples try it: without its evidence, and at the root of their project."""
    text = rule.text or rule.name  # Examples try the triggers, also of a rule whose text is yet to be written.
    return structs.replace(rule, text=text, requires=None, paths_require=None, unless=None, loaded_by=(), scope="")


def _play(rules: RuleSet, example: Mapping[str, Any], folder: Path) -> list[Answer]:
    """Plays a session under some rules, and returns the answers to its last step."""
    project, home = folder / "project", Home(folder / ".hookledger")
    env = {"HOME": str(folder), "CLAUDE_PROJECT_DIR": str(project), "TMPDIR": str(folder / "tmp")}
    text = json.dumps(example).replace("{project}", str(project)).replace("{home}", str(folder))
    placed = json.loads(text)
    steps, start = [read_step(step) for step in placed["steps"]], read_step({**placed["start"], "prompt": ""})
    with closing(Pipeline(home)) as pipeline:
        pipeline.observer = _WithRules(home, rules)

        def send(event: str, fields: Mapping[str, Any]) -> Answer:
            payload = json.dumps({"session_id": "example", "hook_event_name": event, **fields}).encode()
            return pipeline.handle(Request("claude", uuid.uuid4().hex[:16], payload, env))

        player = StepPlayer(send, project, folder)
        player.leave(start.files, start.branch or "main")
        send("SessionStart", {"cwd": str(project)})
        return [player.play(step) for step in steps][-1]


def acts_on_last_step(rule: Rule, others: RuleSet, example: str) -> tuple[bool, str]:
    """Tells whether a rule acts on the last step of an example, and says what it did. Raises BadInput.

    An `allow` rule acts by exempting one of the `others`, so those are in force with it.
    """
    in_force = others.rules if rule.action == "allow" else (rule,)
    rules = structs.replace(others, rules=tuple(map(_unconditional, in_force)), problems=())
    try:
        with tempfile.TemporaryDirectory() as folder:
            answers = _play(rules, json.loads(example), Path(folder).resolve())
    except (OSError, ValueError) as error:
        raise BadInput(f"its files cannot be written: {getattr(error, 'strerror', error)}") from None
    decisions = [decision for answer in answers for decision in answer.decisions]
    if rule.action == "allow":
        acts = [one for one in decisions if isinstance(one, SkillWithheld) and one.reason == "exempted"]
        return bool(acts), describe(acts[0]) if acts else "it exempts no rule"
    kinds = (*_ACTS, ObligationChanged) if rule.action == "record" else _ACTS
    own = [decision for decision in decisions if getattr(decision, "skill", None) == rule.name]
    acted = [decision for decision in own if isinstance(decision, kinds)]
    return bool(acted), describe((acted or own)[0]) if own else "it does nothing on the last step"
