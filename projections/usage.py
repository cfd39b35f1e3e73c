"""The models that a session used and their tokens, as a fold over its stream."""

from collections.abc import Iterable

from msgspec import Struct

from hookledger.events.base import Event
from hookledger.events.facts import TokensCounted

Usage = dict[tuple[str | None, str], TokensCounted]  # The highest count for each agent and model.


class Tokens(Struct, frozen=True):
    """A sum of tokens. `input` includes those read from a cache and those written to one."""

    input: int
    output: int
    cache_read: int
    cache_written: int
    models: list[str]
    partial: bool = False  # `output` is too low.


def evolve(usage: Usage, event: Event) -> None:
    """Takes the next event of one session. Counts are running totals, so one that is repeated adds nothing."""
    if isinstance(event, TokensCounted) and is_news(usage, event):
        usage[event.agent_id, event.model] = event


def is_news(usage: Usage, counted: TokensCounted) -> bool:
    """Whether a count is higher than the one known for its agent and model."""
    known = usage.get((counted.agent_id, counted.model))
    return known is None or counted.input + counted.output > known.input + known.output


def total(counts: Iterable[TokensCounted]) -> Tokens | None:
    """Adds up the values of one or more sessions' `Usage`. Returns None if no host gave a number."""
    counts = list(counts)
    if not any(one.input or one.output for one in counts):
        return None
    return Tokens(
        input=sum(one.input for one in counts),
        output=sum(one.output for one in counts),
        cache_read=sum(one.cache_read for one in counts),
        cache_written=sum(one.cache_written for one in counts),
        models=models(counts),
        partial=any(one.partial for one in counts),
    )


def models(counts: Iterable[TokensCounted]) -> list[str]:
    """Names the models, the one that wrote most first. A host may name its model and give no numbers."""
    ranked = sorted(counts, key=lambda one: -one.output)
    return list(dict.fromkeys(one.model for one in ranked if one.model))
