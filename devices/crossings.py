"""Finds where a device's values cross limits, and keeps quiet about a value that hovers at one.

A crossing ends when the value is clearly back, or has kept within the limit for a while. A value that swings widely is
clearly back each time, so only the first few crossings in a row are announced.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from hookledger.events.devices import DeviceRead, ReadingLimit

DEVIATION = "deviation"  # The name of a calibrated room's score.
_MARGIN = 0.02  # How far back is clearly back, as a share of the limit.
_CALM_MICROSECONDS = 60_000_000
_IN_A_ROW = 3


class Crossing(Struct, frozen=True):
    """A value went past a limit. `is_last` says that further crossings in this row will not be announced."""

    limit: ReadingLimit
    value: float
    is_last: bool


class _Watch(Struct):
    """Where the value stands against one limit."""

    is_crossed: bool = False
    last_beyond: int = 0  # When it was last past the limit.
    last_crossing: int = 0
    in_a_row: int = 0


def values_named(read: DeviceRead, name: str) -> list[float]:
    """Lists a read's values of one name, in the order in which they came. The name must be casefolded."""
    if name == DEVIATION and read.score is not None:
        return [read.score]
    return [value for row in read.rows for own, value in row.values.items() if own.casefold() == name]


class Crossings:
    """Follows one device's values against the limits that it is given."""

    def __init__(self) -> None:
        self._watches: dict[ReadingLimit, _Watch] = {}

    def resume(self, limit: ReadingLimit, earlier: DeviceRead, time: int) -> None:
        """Goes on with a crossing that an earlier run announced, if that run's last read was still past the limit."""
        values = values_named(earlier, limit.name)
        if values and limit.excess(values[-1]) > 0:
            self._watches[limit] = _Watch(is_crossed=True, last_beyond=time)

    def of(self, read: DeviceRead, watched: Iterable[ReadingLimit], time: int) -> Iterator[Crossing]:
        """Yields the crossings in a read that are to be announced. A first value past a limit is one."""
        for limit in watched:
            watch = self._watches.setdefault(limit, _Watch())
            for value in values_named(read, limit.name):
                if _starts_crossing(watch, limit, value, time) and watch.in_a_row <= _IN_A_ROW:
                    yield Crossing(limit, value, watch.in_a_row == _IN_A_ROW)


def _starts_crossing(watch: _Watch, limit: ReadingLimit, value: float, time: int) -> bool:
    """Takes in one value, and tells whether it starts a crossing."""
    excess = limit.excess(value)
    if excess <= 0:
        if -excess >= _MARGIN * abs(limit.number) or time - watch.last_beyond >= _CALM_MICROSECONDS:
            watch.is_crossed = False
        return False
    watch.last_beyond = time
    if watch.is_crossed:
        return False
    watch.in_a_row = watch.in_a_row + 1 if time - watch.last_crossing < _CALM_MICROSECONDS else 1
    watch.is_crossed, watch.last_crossing = True, time
    return True
