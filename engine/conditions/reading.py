"""`reading`: a value of a monitored device crosses a limit."""

import math
from collections.abc import Iterator
from typing import Any

from hookledger.engine.actions import Action
from hookledger.engine.conditions.base import AT_MOMENTS, Condition, Hit, Miss, Outcome, Phrase, Shape
from hookledger.engine.conditions.keys import Key
from hookledger.engine.conditions.moment import require_advice
from hookledger.engine.context import MatchContext
from hookledger.events import limits
from hookledger.events.decisions import Trigger
from hookledger.events.devices import ReadingLimit

_NO_CROSSING = Miss("it waits for a monitored device's value to cross its limit")


class ReadingCrosses(Condition):
    """Holds for the news that one of these limits was crossed. The device's monitor watches them."""

    def __init__(self, watched: tuple[ReadingLimit, ...]) -> None:
        self.watched = watched
        self._words = tuple(map(str, watched))

    def test(self, action: Action, context: MatchContext) -> Outcome:
        return Hit(Trigger("device", action.crossed)) if action.crossed in self._words else _NO_CROSSING

    def shapes(self) -> frozenset[Shape]:
        return AT_MOMENTS

    def describe(self) -> Phrase:
        return Phrase("a device reads", self._words, "readings")


def _number(key: Key, side: str, written: Any) -> float:
    """Reads the number that follows `above` or `below`."""
    try:
        number = float(written)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        key.fail(f"takes a number without a unit for {side}, such as 80 or -0.5")
    return number


def _limits_in(key: Key, fields: dict[str, Any]) -> Iterator[ReadingLimit]:
    """Reads one mapping. With both `above` and `below`, it has two limits."""
    name = fields.pop("name", "")
    if not (isinstance(name, str) and name.strip() and fields):
        key.fail("needs a name, and above or below, as in {name: temp, above: 80}")
    numbers = {side: _number(key, side, written) for side, written in fields.items()}
    if numbers.get("below", -math.inf) > numbers.get("above", math.inf):
        key.fail("would hold for every value; to be told when one leaves a range, put its top in above")
    for side, number in numbers.items():
        yield ReadingLimit(name.strip().casefold()[: limits.NAME], side == "above", number)


def read_reading(key: Key) -> Condition:
    """A value of a monitored device, or a calibrated room's `deviation`, goes above or below a number."""
    mappings = key.mappings({"name": "string", "above": "number", "below": "number"})
    require_advice(key)
    return ReadingCrosses(tuple(limit for fields in mappings for limit in _limits_in(key, fields)))
