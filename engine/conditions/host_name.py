"""`host`: which coding agent makes the call."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, Condition, Miss, Outcome, Phrase
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext


class HostIs(Condition):
    """Holds for a call from one of these hosts."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def test(self, action: Action, context: MatchContext) -> Outcome:
        return HOLDS if context.host in self._names else Miss(f"the host is {context.host}")

    def describe(self) -> Phrase:
        return Phrase("the host is", self._names)


def read_host(key: Key) -> Condition:
    """The name of the host, such as `claude` or `codex`."""
    return HostIs(tuple(name.lower() for name in key.texts()))
