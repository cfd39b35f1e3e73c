"""Counting the tokens in one transcript, each message once."""

from collections.abc import Hashable, Iterator

from hookledger.events.facts import TokensCounted
from hookledger.handlers.transcripts.lines import value_at

Counts = tuple[int, ...]  # Input, output, read from a cache, and written to one.
NO_TOKENS: Counts = (0, 0, 0, 0)


def number_at(value: object, name: str) -> int:
    """Returns a count of tokens, or 0 if something else is there."""
    found = value_at(value, name)
    return found if type(found) is int and 0 < found < 1 << 40 else 0


class TokenTally:
    """Running totals by session, agent and model."""

    def __init__(self) -> None:
        self._messages: dict[Hashable, Counts] = {}
        self._totals: dict[tuple[str, str, str], Counts] = {}
        self._unfinished: dict[tuple[str, str, str], set[Hashable]] = {}

    def add(
        self, session_id: str, agent_id: str, model: str, message: Hashable, counts: Counts, *, is_final: bool = True
    ) -> None:
        """Counts a message. Hosts write one on several lines as it grows, so only its highest numbers count.

        Without `is_final`, the line was written before the model had finished.
        """
        key = session_id, agent_id, model
        if is_final:
            self._unfinished.get(key, set()).discard(message)
        elif (session_id, message) not in self._messages:
            self._unfinished.setdefault(key, set()).add(message)
        before = self._messages.get((session_id, message), NO_TOKENS)
        after = self._messages[session_id, message] = tuple(map(max, before, counts))
        sums = self._totals.get(key, NO_TOKENS)
        self._totals[key] = tuple(total + new - old for total, new, old in zip(sums, after, before, strict=True))

    def facts(self, session_id: str) -> Iterator[TokensCounted]:
        """Yields one session's totals. A resumed session's file can begin with lines of the one before."""
        for (session, agent_id, model), (taken, written, cache_read, cache_written) in self._totals.items():
            if session == session_id:
                yield TokensCounted(
                    agent_id=agent_id or None,
                    model=model,
                    input=taken,
                    output=written,
                    cache_read=cache_read,
                    cache_written=cache_written,
                    partial=bool(self._unfinished.get((session, agent_id, model))),
                )
