"""A catalog entry's `match`, where it is a regular expression for a path."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Hit, Miss, Needle, Outcome, Phrase, out_of_time
from hookledger.engine.conditions.near_misses import likeness
from hookledger.engine.conditions.path_patterns import verb_for, without_file
from hookledger.engine.context import MatchContext
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Rule


def _paths(action: Action, context: MatchContext) -> tuple[str, ...]:
    return (action.file.path, action.file.shown) if action.file else ()


class PathRegex(Condition):
    """Holds for a file in whose path, absolute or from the root, the pattern occurs."""

    def __init__(self, pattern: str, rule: Rule) -> None:
        self._pattern, self._rule = pattern, rule

    def test(self, action: Action, context: MatchContext) -> Outcome:
        pattern, owner = self._pattern, self._rule.owner
        if not (file := action.file):
            return without_file(action, context)
        if context.search(_paths, owner, action).of(pattern):
            return Hit(Trigger("path", pattern, file.shown), (file.path,))
        if context.time_budget.gave_up(owner, pattern):
            return out_of_time(pattern)
        if not context.explains:
            return MISS
        return Miss(f"{file.shown} does not match {pattern}", likeness(pattern, file.shown, regex=True), pattern)

    def needles(self) -> list[Needle]:
        return [Needle(_paths, self._pattern)]

    def describe(self) -> Phrase:
        return Phrase(f"{verb_for(self._rule)} paths that match", (self._pattern,), "paths")
