"""The timeline as a person reads it: one entry for each tool call, and only the decisions that had an effect."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator

from msgspec import structs

from hookledger.events import limits
from hookledger.projections.entries import Entry, Outcome


def _few_findings(outcomes: list[Outcome]) -> list[Outcome]:
    """Keeps a call's first findings, and puts one line in place of the rest."""
    rest = [outcome for outcome in outcomes if outcome.type == "violation.found"][limits.TIMELINE_FINDINGS :]
    if len(rest) < 2:
        return outcomes
    more = structs.replace(rest[0], summary=f"and {len(rest):,} more findings, which --verbose lists")
    return [more if outcome is rest[0] else outcome for outcome in outcomes if outcome not in rest[1:]]


def brief(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Yields the entries with each tool's result joined to its request, and without facts and bookkeeping.

    A result keeps an entry of its own if its request came in an earlier read, or very many entries before.
    """
    held: OrderedDict[int, Entry] = OrderedDict()
    for entry in entries:
        outcomes = _few_findings([outcome for outcome in entry.outcomes if not outcome.minor])
        if entry.request is not None and (request := held.get(entry.request)):
            request.result, request.detail = entry.result, entry.detail
            request.outcomes += outcomes
        elif entry.type != "hook.received" or outcomes:
            held[entry.position] = structs.replace(entry, outcomes=outcomes)
        if len(held) > limits.TIMELINE_OPEN_CALLS:
            yield held.popitem(last=False)[1]
    yield from held.values()
