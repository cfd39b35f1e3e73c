"""`env`: a variable that is set on a command, or exported earlier on its line."""

from collections.abc import Sequence

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Miss, Outcome, Phrase, Shape, some
from hookledger.engine.conditions.command_words import ON_COMMANDS, all_of, any_of, pairs, search_words, without_command
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext


class Env(Condition):
    """Holds for a command on which all the variables of one of the alternatives are set to a matching value."""

    def __init__(self, alternatives: Sequence[dict[str, tuple[str, ...]]], owner: str) -> None:
        self._alternatives, self._owner = alternatives, owner

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not action.command:
            return without_command(action, context)
        env = action.command.env
        outcome = any_of(
            all_of(
                search_words(patterns, [env[name]], self._owner, context) if name in env else MISS
                for name, patterns in wanted.items()
            )
            for wanted in self._alternatives
        )
        if outcome is MISS and context.explains:
            return Miss(f"its line does not set {some(pairs(self._alternatives), ' or ')}")
        return outcome

    def shapes(self) -> frozenset[Shape]:
        return ON_COMMANDS

    def describe(self) -> Phrase:
        return Phrase("with the variable", pairs(self._alternatives))


def read_env(key: Key) -> Condition:
    """A variable's name with a regular expression for the value that the command's line gives it."""
    alternatives = list(key.named_patterns())
    if wrong := [name for wanted in alternatives for name in wanted if not name.isidentifier()]:
        key.fail(f"takes the names of variables, such as RAILS_ENV, and not {wrong[0][:80]!r}")
    return Env(alternatives, key.rule.owner)
