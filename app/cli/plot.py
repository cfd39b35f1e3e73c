"""Sparklines, and the plot that ends a device's timeline."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct

from hookledger.cli.terminal import Part, say
from hookledger.events import limits
from hookledger.events.base import Record
from hookledger.events.devices import DEVICE_HOST, DeviceConnected, DeviceRead
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections.readings import Range, value_ranges

_BARS = "▁▂▃▄▅▆▇█"
_COLUMNS = 40  # With a name and a range, a line fits a terminal of 80.
_NAME_WIDTH = 14
_MOST_VALUES = 8


def sparkline(values: Sequence[float | None], least_range: float) -> str:
    """Draws values as a row of bars, with a blank for None. `least_range` keeps noise from filling the whole height."""
    known = [value / 2 for value in values if value is not None]  # Halved, so that no difference overflows.
    low = min(known)
    span = max(max(known) - low, least_range / 2) or 1
    return "".join(" " if v is None else _BARS[round((v / 2 - low) / span * (len(_BARS) - 1))] for v in values)


class _PlotColumn(Struct):
    """The neighbouring reads that one bar stands for. Each of `means` has its weight; the signal's is under None.

    `ranges` and `lowest_score` keep the extremes that a mean or a peak would hide.
    """

    seconds: float
    readings: int
    means: dict[str | None, tuple[float, int]]
    score: float | None
    flagged: int
    ranges: dict[str | None, Range]
    lowest_score: float | None
    reads: int = 1

    def merge(self, other: "_PlotColumn") -> "_PlotColumn":
        """Adds another column's reads to this one, and returns this one."""
        self.seconds, self.readings = self.seconds + other.seconds, self.readings + other.readings
        self.flagged, self.reads = self.flagged + other.flagged, self.reads + other.reads
        self.score = max((score for score in (self.score, other.score) if score is not None), default=None)
        self.lowest_score = min(
            (one for one in (self.lowest_score, other.lowest_score) if one is not None), default=None
        )
        for name, (mean, weight) in other.means.items():
            own, had = self.means.get(name, (0, 0))
            if had or len(self.means) <= limits.DEVICE_VALUES:
                self.means[name] = own * (had / (had + weight)) + mean * (weight / (had + weight)), had + weight
                ends = (*self.ranges.get(name, ()), *other.ranges[name])
                self.ranges[name] = min(ends), max(ends)
        return self


def _columns(events: Iterable[Record]) -> list[_PlotColumn]:
    """Sums up a device's reads as the plot's columns.

    Memory stays constant: when the columns are full, neighbours merge. Time with the port closed is left out.
    """
    columns: list[_PlotColumn] = []
    width, since = 1, None
    for record in events:
        if isinstance(read := record.event, DeviceConnected):
            since = record.time
        elif isinstance(read, DeviceRead):
            means: dict[str | None, tuple[float, int]] = {k: (v, read.samples or 1) for k, v in read.values.items()}
            ranges: dict[str | None, Range] = dict(value_ranges(read).items())
            if read.rssi is not None:
                means[None], ranges[None] = (read.rssi, read.frames or 1), (read.rssi, read.rssi)
            seconds, since = max(record.time - (since or record.time), 0) / 1e6, record.time
            column = _PlotColumn(
                seconds, read.frames + read.samples, means, read.score, read.flagged, ranges, read.score
            )
            if columns and (columns[-1].reads < width or not seconds):
                columns[-1].merge(column)
                continue
            if len(columns) == _COLUMNS:
                columns, width = [a.merge(b) for a, b in zip(columns[::2], columns[1::2], strict=True)], width * 2
            columns.append(column)
    return columns


class _Series(Struct, frozen=True):
    """One line of the plot. `extremes` holds its least and greatest reading, and `flagged` a count for each bar."""

    name: str
    values: list[float | None]
    extremes: Sequence[float | None]
    least_range: float
    wording: str
    flagged: list[int] = []


def _range_wording(extremes: list[float]) -> str:
    """Returns a format with enough digits for the whole part of both ends, and for the difference between them."""
    size, span = max(map(abs, extremes)), max(extremes) - min(extremes)
    digits = 6
    if 0 < size < 1e15:
        digits = max(digits, math.ceil(math.log10(size) - math.log10(min(span / 100 or 1, 1))))
    return f"{{:.{min(digits, 15)}g}} to {{:.{min(digits, 15)}g}}"


def _series(columns: list[_PlotColumn]) -> Iterator[_Series]:
    """Yields each line of the plot."""

    def means(name: str | None) -> list[float | None]:
        return [column.means[name][0] if name in column.means else None for column in columns]

    def extremes(name: str | None) -> list[float]:
        return [end for column in columns for end in column.ranges.get(name, ())]

    rates = [column.readings / column.seconds if column.seconds else None for column in columns]
    yield _Series("rate", rates, rates, max(rate or 0 for rate in rates) / 2, "{:,.1f} to {:,.1f} a second")
    yield _Series("signal", means(None), extremes(None), 10, "{:.0f} to {:.0f} dBm")
    peaks, lows = [column.score for column in columns], [column.lowest_score for column in columns]
    yield _Series("deviation", peaks, peaks + lows, 1, "{:.2f} to {:.2f}", [column.flagged for column in columns])
    names = list(dict.fromkeys(name for column in columns for name in column.means if name is not None))
    for name in names[:_MOST_VALUES]:
        ends = extremes(name)
        yield _Series(name, means(name), ends, max(ends) / 2 - min(ends) / 2, _range_wording(ends))


def _show_series(series: _Series) -> None:
    """Prints one line of the plot, unless it has no value. A bar is red if its column has flagged windows."""
    known = [value for value in series.extremes if value is not None]
    if not known:
        return
    bars = zip_longest(sparkline(series.values, series.least_range), series.flagged)
    parts: list[Part] = [(bar, "bold red" if over else "cyan") for bar, over in bars]
    label = series.name if len(series.name) <= _NAME_WIDTH else "…" + series.name[1 - _NAME_WIDTH :]
    note = f", {sum(series.flagged):,} flagged" if any(series.flagged) else ""
    say(f"{label:<{_NAME_WIDTH}} ", *parts, f"  {series.wording.format(min(known), max(known))}{note}", crop=True)


def plot(store: Store, stream: Stream) -> None:
    """Prints a device's readings as sparklines, or nothing if it has none.

    It reads the samples of generic values, for their range, but no CSI frame.
    """
    if stream.host != DEVICE_HOST or not (columns := _columns(records(store, stream, restore=("rows",)))):
        return
    readings, seconds = sum(column.readings for column in columns), sum(column.seconds for column in columns)
    say()
    say((f"{readings:,} readings in {seconds:,.1f} s of recording, oldest first", "dim"))
    for series in _series(columns):
        _show_series(series)
    if (hidden := len({name for column in columns for name in column.means} - {None}) - _MOST_VALUES) > 0:
        say((f"and {hidden} more, which `hookledger export` has", "dim"))
