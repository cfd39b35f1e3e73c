"""`flag`: a command with this option, or with an option whose value matches."""

from collections.abc import Sequence

from msgspec import structs

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    HOLDS,
    MISS,
    Condition,
    Miss,
    Outcome,
    Phrase,
    Shape,
    only_at_run_time,
    some,
)
from hookledger.engine.conditions.command_words import ON_COMMANDS, all_of, any_of, pairs, search_words, without_command
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.run import Run, run_around
from hookledger.engine.context import MatchContext
from hookledger.engine.shell.arguments import Invocation

Wanted = dict[str, tuple[str, ...]]  # Options that must all be there, each with patterns for its value or with none.


class Flag(Condition):
    """Holds for a command that has the options of one of the alternatives."""

    def __init__(self, alternatives: Sequence[Wanted], run: Run, owner: str) -> None:
        self._alternatives, self._run, self._owner = alternatives, run, owner

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not action.command:
            return without_command(action, context)
        outcome = any_of(
            all_of(self._test_option(invocation, name, patterns, context) for name, patterns in wanted.items())
            for invocation in self._run.matching(action.command, context)
            for wanted in self._alternatives
        )
        if outcome is MISS and context.explains:
            return Miss(f"it has no option {some(self.describe().values, ' or ')}")
        return outcome

    def _test_option(
        self, invocation: Invocation, name: str, patterns: Sequence[str], context: MatchContext
    ) -> Outcome:
        if not (uses := invocation.named(name)):
            return only_at_run_time("an option") if invocation.has_hidden_options else MISS
        if not patterns:
            return HOLDS
        return search_words(patterns, [use.value for use in uses if use.value], self._owner, context)

    def shapes(self) -> frozenset[Shape]:
        return ON_COMMANDS

    def describe(self) -> Phrase:
        values = (pairs([one])[0] if any(one.values()) else next(iter(one)) for one in self._alternatives)
        return Phrase("with the option", tuple(values))


def read_flag(key: Key) -> Condition:
    """An option of the command, such as `-f`, or an option with a regular expression for its value."""
    alternatives: list[Wanted] = []
    for item in key.items():
        if isinstance(item, str):
            alternatives.append({item.strip(): ()})
        else:
            alternatives += structs.replace(key, value=[item]).named_patterns()
    for name in (name for wanted in alternatives for name in wanted):
        if not name.startswith("-") or name == "-":
            key.fail(f"takes options with their dashes, such as -f or --force, and not {name[:80]!r}")
        if "=" in name or len(name.split()) > 1:
            key.fail(f"takes an option's name, and not {name[:80]!r}; test its value as in {{--env: '^prod'}}")
    return Flag(alternatives, run_around(key), key.rule.owner)
