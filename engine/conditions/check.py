"""`check`: a command that runs tests, a linter, a type checker or a build, in any ecosystem."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, MISS, Condition, Miss, Outcome, Phrase, Shape, shapes_with
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext
from hookledger.engine.outcomes.checks import check_of

_NAMES = {"test": "tests", "lint": "a linter", "types": "a type checker", "build": "a build"}


class RunsCheck(Condition):
    """Holds for a command that starts a known runner, or a script with a conventional name, of one of these kinds."""

    def __init__(self, kinds: tuple[str, ...]) -> None:
        self._kinds = frozenset(kinds)
        self._names = " or ".join(_NAMES[kind] for kind in kinds)

    def test(self, action: Action, context: MatchContext) -> Outcome:
        if action.command is None:
            return MISS
        if (check := check_of(action.command)) and self._kinds.intersection(check.kinds):
            return HOLDS
        return Miss(f"`{action.shown(context.call)}` is not known to run {self._names}") if context.explains else MISS

    def shapes(self) -> frozenset[Shape]:
        return shapes_with("command")

    def describe(self) -> Phrase:
        return Phrase(f"running {self._names}", topic="commands")


def read_check(key: Key) -> Condition:
    """A command that runs a known runner or conventional script of this kind: `test`, `lint`, `types` or `build`."""
    return RunsCheck(key.choices(tuple(_NAMES)))
