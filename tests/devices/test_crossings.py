"""Which crossings of a limit are announced."""

import pytest

from hookledger.devices.crossings import Crossings
from hookledger.events.devices import DeviceRead, ReadingLimit, Sample

HOT = ReadingLimit("t", True, 80)


def announced(values, limit=HOT):
    """The seconds at which a crossing is announced, with one value a second."""
    crossings = Crossings()
    reads = (DeviceRead(rows=(Sample({"t": value}),)) for value in values)
    return [at for at, read in enumerate(reads) for _ in crossings.of(read, [limit], at * 1_000_000)]


@pytest.mark.parametrize(
    ("values", "seconds"),
    [
        ([70, 80, 70], []),
        ([70, 85, 90, 70, 85], [1, 4]),
        ([85] * 1000, [0]),
        ([79.9, 80.1] * 500, [1]),
        ([81, *[79.9] * 60, 81], [0, 61]),
        ([70, 90] * 500, [1, 3, 5]),
        ([*[70, 90] * 5, *[70] * 60, 90], [1, 3, 5, 70]),
    ],
)
def test_a_crossing_is_announced_once_and_hovering_is_not(values, seconds):
    assert announced(values) == seconds


def test_a_lower_limit_of_zero_does_not_flood():
    assert announced([0.01, -0.01] * 500, ReadingLimit("t", False, 0)) == [1, 3, 5]


def test_a_rooms_deviation_is_a_value():
    (crossing,) = Crossings().of(DeviceRead(score=2.5), [ReadingLimit("deviation", True, 1.4)], 0)

    assert crossing.value == 2.5
