"""Running the examples in rules' own frontmatter through the real matcher."""

import json
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct, structs

from hookledger.events.display import cut
from hookledger.events.errors import BadInput
from hookledger.events.rules import Example, Rule, RuleSet
from hookledger.rulebook.explain import Explainer, Question
from hookledger.rulebook.step_examples import acts_on_last_step

_BY_ANOTHER_RULE = ("companion", "chain", "route")


class Attempt(Struct, frozen=True):
    """The result of one example."""

    rule: str
    source: str
    should_match: bool
    kind: str
    example: str
    outcome: Literal["passed", "failed"]
    reason: str = ""


def _question(rule: Rule, example: Example) -> Question:
    """Turns an example into a question for `explain`. A path is written if only a write can match the rule."""
    if not example.path:
        return Question(command=example.command or None, prompt=example.prompt or None)
    writes = example.content or rule.tools == ("write",) or rule.counter or rule.outside is not None
    return Question(example.path, example.content if writes else None)


def _judge(explainer: Explainer, rule: Rule, example: Example) -> tuple[Literal["passed", "failed"], str]:
    """Runs one example, and says why if it fails."""
    matches = explainer.explain(_question(rule, example), rule.scope).matches
    if rule.action == "allow":
        hits, miss = [match for match in matches if match.outcome == "exempted"], "it exempts no rule"
    else:
        own = [match for match in matches if match.rule == rule.name and match.trigger.kind not in _BY_ANOTHER_RULE]
        hits = [match for match in own if match.outcome not in ("vetoed", "exempted")]
        miss = own[0].reason if own else "no trigger matches"
    if bool(hits) == example.matches:
        return "passed", ""
    return "failed", f"it matches {hits[0].trigger.pattern or hits[0].trigger.kind}" if hits else miss


def _judge_session(rule: Rule, example: Example, rule_set: RuleSet) -> tuple[Literal["passed", "failed"], str]:
    """Runs an example that is a short session, and says why if it fails."""
    try:
        acts, words = acts_on_last_step(rule, rule_set, example.session)
    except BadInput as error:
        return "failed", str(error)
    return ("passed", "") if acts == example.matches else ("failed", words)


def _steps_in_words(session: str) -> str:
    """Names each step of a session by its first key, such as "run pytest; stop Done"."""
    firsts = (next(iter(step.items()), ("", "")) for step in json.loads(session)["steps"])
    return "; ".join(f"{key} {cut(str(value), 40)}" for key, value in firsts)


def _as_session(rule: Rule, example: Example) -> Example:
    """Makes a path that a `when` asks about a step that writes it, since only a session knows a file's past."""
    if not example.path or (rule.when is None and rule.need is None):
        return example
    reads = not example.content and '"read"' in json.dumps([rule.when, rule.before]).lower()
    step = {"read": example.path} if reads else {"write": example.path, "content": example.content}
    return structs.replace(example, session=json.dumps({"start": {}, "steps": [step]}))


def run_examples(explainer: Explainer, rules: Iterable[Rule], rule_set: RuleSet) -> Iterator[Attempt]:
    """Tries each rule's examples. A rule matches even if it is muted, or this project lacks its evidence."""
    for rule in rules:
        for example in rule.examples:
            kind = next((kind for kind in ("path", "command", "prompt") if getattr(example, kind)), "steps")
            shown = _steps_in_words(example.session) if example.session else getattr(example, kind)
            if (example := _as_session(rule, example)).session:
                outcome = _judge_session(rule, example, rule_set)
            else:
                outcome = _judge(explainer, rule, example)
            yield Attempt(rule.name, rule.source, example.matches, kind, shown, *outcome)
