"""`agents` and `agent`: which agent makes the call."""

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import HOLDS, Condition, Miss, Outcome, Phrase
from hookledger.engine.conditions.keys import Key
from hookledger.engine.context import MatchContext


class AgentType(Condition):
    """Holds for a call from an agent of one of these types, in any letter case. The main agent's type is `main`."""

    def __init__(self, types: tuple[str, ...]) -> None:
        self._types = types

    def test(self, action: Action, context: MatchContext) -> Outcome:
        agent = context.call.agent_type if context.call.agent_id else "main"
        if agent.lower() in map(str.lower, self._types):
            return HOLDS
        return Miss(f"it is only for the agents {', '.join(self._types)}, and this was {agent}")

    def describe(self) -> Phrase:
        return Phrase("only for the agents", self._types)


def read_agent(key: Key) -> Condition:
    """The type of the agent that makes the call, with `main` for the main agent."""
    return AgentType(key.texts())
