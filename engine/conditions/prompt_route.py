"""A route's `pattern`: wording in a prompt that adds or removes other rules."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Needle, Outcome, Phrase
from hookledger.engine.context import MatchContext
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Rule


def _prompt(action: Action, context: MatchContext) -> tuple[str, ...]:
    return (context.prompt,) if context.prompt else ()


class PromptRoute(Condition):
    """Holds for a prompt in whose lower-cased text the pattern occurs."""

    def __init__(self, pattern: str, rule: Rule) -> None:
        self._pattern, self._owner = pattern, rule.owner

    def test(self, action: Action, context: MatchContext) -> Outcome:
        found = context.search(_prompt, self._owner, action).of(self._pattern)
        return Hit(Trigger("route", self._pattern)) if found else MISS

    def needles(self) -> list[Needle]:
        return [Needle(_prompt, self._pattern)]

    def describe(self) -> Phrase:
        return Phrase("a prompt matches", (self._pattern,), "prompts")
