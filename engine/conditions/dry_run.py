"""`dryRun`: whether a command only prints help, its version, or what it would do."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, Condition, Miss, Outcome, Phrase, Shape
from hookledger.engine.conditions.command_words import ON_COMMANDS, without_command
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.shell.dry_runs import dry_run_marks


class DryRun(Condition):
    """Holds for a command that is a dry run or, if not `wanted`, for one that is not."""

    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if not action.command:
            return without_command(action, context)
        mark = next((mark for one in context.invocations(action.command) for mark in dry_run_marks(one)), "")
        if bool(mark) == self._wanted:
            return HOLDS
        return Miss(f"{mark} makes it a dry run" if mark else "it is no dry run")

    def shapes(self) -> frozenset[Shape]:
        return ON_COMMANDS

    def describe(self) -> Phrase:
        return Phrase("as a dry run" if self._wanted else "not as a dry run")


def read_dry_run(key: Key) -> Condition:
    """Whether the command only prints help, its version, or what it would do: `true` or `false`."""
    if (word := str(key.value).strip().lower()) not in ("true", "false"):
        key.fail("takes true or false")
    return DryRun(word == "true")
