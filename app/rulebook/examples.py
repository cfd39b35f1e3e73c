"""Running the examples in rules' own frontmatter through the real matcher."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from hookledger.events.rules import Example, Rule
from hookledger.rulebook.explain import Explainer, Question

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


def run_examples(explainer: Explainer, rules: Iterable[Rule]) -> Iterator[Attempt]:
    """Tries each rule's examples. A rule matches even if it is muted, or this project lacks its evidence."""
    for rule in rules:
        for example in rule.examples:
            kind = "path" if example.path else "command" if example.command else "prompt"
            yield Attempt(
                rule.name, rule.source, example.matches, kind, getattr(example, kind), *_judge(explainer, rule, example)
            )
