"""Conditions that join others. A miss decides an `All`, a hit decides an `Any`, and otherwise unknown spreads."""

from collections.abc import Iterable

from msgspec import structs

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    HOLDS,
    Condition,
    Hit,
    Miss,
    Needle,
    Outcome,
    Phrase,
    Unknown,
    because,
    plain,
)
from hookledger.engine.conditions.near_misses import EXCLUDED
from hookledger.engine.context import MatchContext


class All(Condition):
    """Holds if every part does. Its hit is that of the first part that names something."""

    def __init__(self, *parts: Condition) -> None:
        self.parts = parts

    def test(self, action: Action, context: MatchContext) -> Outcome:
        hit, unknown = HOLDS, None
        for part in self.parts:
            outcome = part.test(action, context)
            if isinstance(outcome, Miss):
                return _after_hit(hit, outcome) if hit is not HOLDS and outcome.reason else outcome
            if isinstance(outcome, Unknown):
                unknown = unknown or outcome
            elif hit is HOLDS:
                hit = outcome
        return unknown or hit

    def needles(self) -> Iterable[Needle]:
        return next(filter(None, (list(part.needles()) for part in self.parts)), ())

    def describe(self) -> Phrase:
        phrases = [part.describe() for part in self.parts]
        return Phrase(", ".join(map(plain, phrases)), topic=phrases[0].topic)


def _after_hit(hit: Hit, miss: Miss) -> Miss:
    """Words a miss that came after an earlier part had matched, which makes it a near one."""
    reason = f"{because(hit.trigger)}, but {miss.reason}"
    return structs.replace(miss, reason=reason, closeness=miss.closeness or EXCLUDED, pattern=hit.trigger.pattern)
