"""Conditions that join others. A miss decides an `All`, a hit decides an `AnyOf`, and otherwise unknown spreads."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import (
    ANY_SHAPE,
    HOLDS,
    MISS,
    Condition,
    Hit,
    Miss,
    Needle,
    Outcome,
    Phrase,
    Shape,
    Unknown,
    because,
    plain,
)
from hookledger.engine.conditions.near_misses import EXCLUDED, closest
from hookledger.engine.context import MatchContext


class All(Condition):
    """Holds if every part does. Its hit is that of the first part that names something."""

    def __init__(self, *parts: Condition) -> None:
        self.parts = parts

    @classmethod
    def of(cls, parts: Sequence[Condition]) -> Condition:
        """Joins some parts, unless there is only one."""
        return cls(*parts) if len(parts) > 1 else parts[0]

    def test(self, action: Action, context: MatchContext) -> Outcome:
        hit, unknown = HOLDS, None
        for part in self.parts:
            outcome = part.test(action, context)
            if isinstance(outcome, Miss):
                return _after_hit(hit, outcome) if hit is not HOLDS and outcome.reason and context.explains else outcome
            if isinstance(outcome, Unknown):
                unknown = outcome if unknown is None or outcome.quiet else unknown
            elif hit is HOLDS or (outcome.trigger.detail and not hit.trigger.detail):
                hit = outcome
        return unknown or hit

    def needles(self) -> Iterable[Needle]:
        return next(filter(None, (list(part.needles()) for part in self.parts)), ())

    def shapes(self) -> frozenset[Shape]:
        return ANY_SHAPE.intersection(*(part.shapes() for part in self.parts))

    def describe(self) -> Phrase:
        return _joined(self.parts, ", ")


class AnyOf(Condition):
    """Holds if any part does."""

    def __init__(self, *parts: Condition) -> None:
        self.parts = parts

    @classmethod
    def of(cls, parts: Sequence[Condition]) -> Condition:
        """Joins some parts, unless there is only one."""
        return cls(*parts) if len(parts) > 1 else parts[0]

    def test(self, action: Action, context: MatchContext) -> Outcome:
        unknown, misses = None, []
        for part in self.parts:
            outcome = part.test(action, context)
            if isinstance(outcome, Hit):
                return outcome
            if isinstance(outcome, Miss):
                misses.append(outcome)
            elif unknown is None or unknown.quiet:
                unknown = outcome
        return unknown or (closest(misses) if context.explains else MISS)

    def needles(self) -> Iterable[Needle]:
        each = [list(part.needles()) for part in self.parts]
        return [needle for needles in each for needle in needles] if all(each) else ()

    def shapes(self) -> frozenset[Shape]:
        return frozenset(shape for part in self.parts for shape in part.shapes())

    def describe(self) -> Phrase:
        return _joined(self.parts, "; or ")


class Not(Condition):
    """Holds if its part misses. If that is unknown, so is this."""

    def __init__(self, part: Condition) -> None:
        self.part, self.parts = part, (part,)

    def test(self, action: Action, context: MatchContext) -> Outcome:
        outcome = self.part.test(action, context)
        if isinstance(outcome, Hit):
            return Miss(f"its `not` holds: {plain(self.part.describe())}") if context.explains else MISS
        return HOLDS if isinstance(outcome, Miss) else outcome

    def describe(self) -> Phrase:
        return Phrase(f"unless {plain(self.part.describe())}")


def leaves(condition: Condition) -> Iterator[Condition]:
    """Yields the conditions in a tree that join no others. One that does has them as its `parts`."""
    if parts := getattr(condition, "parts", ()):
        for part in parts:
            yield from leaves(part)
    else:
        yield condition


def _joined(parts: Sequence[Condition], joint: str) -> Phrase:
    """Describes several parts in one phrase, which takes the first topic among them."""
    phrases = [part.describe() for part in parts]
    return Phrase(joint.join(map(plain, phrases)), topic=next((one.topic for one in phrases if one.topic), ""))


def _after_hit(hit: Hit, miss: Miss) -> Miss:
    """Words a miss that came after an earlier part had matched, which makes it a near one."""
    reason = f"{because(structs.replace(hit.trigger, detail=''))}, but {miss.reason}"
    return structs.replace(miss, reason=reason, closeness=miss.closeness or EXCLUDED, pattern=hit.trigger.pattern)
