"""`args`: a regular expression found in one word of a command."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import MISS, Condition, Miss, Outcome, Phrase, Shape, some
from hookledger.engine.conditions.command_words import ON_COMMANDS, search_words, without_command
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.run import Run, run_around
from hookledger.engine.context import MatchContext
from hookledger.engine.shell.syntax import UNKNOWN, Word


class Args(Condition):
    """Holds if a pattern occurs in a word after the program, or in the text that the line gives it as input."""

    def __init__(self, patterns: tuple[str, ...], run: Run, owner: str) -> None:
        self._patterns, self._run, self._owner = patterns, run, owner

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not (command := action.command):
            return without_command(action, context)
        invocations = self._run.matching(command, context)
        words = list({id(word): word for invocation in invocations for word in invocation.words}.values())
        if command.stdin:
            words.append(Word(command.stdin.removesuffix("\n"), "its input", exact=command.stdin != UNKNOWN))
        outcome = search_words(self._patterns, words, self._owner, context)
        if outcome is MISS and context.explains:
            return Miss(f"none of its words matches {some(self._patterns, ' or ')}")
        return outcome

    def shapes(self) -> frozenset[Shape]:
        return ON_COMMANDS

    def describe(self) -> Phrase:
        return Phrase("with a word that matches", self._patterns)


def read_args(key: Key) -> Condition:
    """A regular expression found in any one word after the program. A heredoc is a word."""
    return Args(key.patterns(), run_around(key), key.rule.owner)
