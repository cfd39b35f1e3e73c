"""The range of a device's readings."""

from hookledger.events.devices import DeviceRead

Range = tuple[float, float]


def value_ranges(read: DeviceRead) -> dict[str, Range]:
    """Returns the least and the greatest sample of each value in a read.

    Release 0.1 stored no `lowest` and `highest`, so its reads need their `rows`. Without those, the mean stands in.
    """
    ranges = {}
    for name, mean in read.values.items():
        samples = [row.values[name] for row in read.rows if name in row.values] or [mean]
        ranges[name] = read.lowest.get(name, min(samples)), read.highest.get(name, max(samples))
    return ranges
