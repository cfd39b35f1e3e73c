"""Sparklines, and the plot that ends a device's timeline."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from hookledger.cli.terminal import Part, say
from hookledger.events import limits
from hookledger.events.base import Record
from hookledger.events.devices import DEVICE_HOST, DeviceConnected, DeviceRead
from hookledger.ledger.store import Store, Stream, records

_BARS = "▁▂▃▄▅▆▇█"
_COLUMNS = 40  # With a name and a range, a line fits a terminal of 80.
_NAME_WIDTH = 14
_MOST_VALUES = 8
_DEVIATION_LINE = 2  # By its place in `_series`, since a device may call a value of its own "deviation".


def sparkline(values: Sequence[float | None], least_range: float) -> str:
    """Draws values as a row of bars, with a blank for None. `least_range` keeps noise from filling the whole height."""
    known = [value / 2 for value in values if value is not None]  # Halved, so that no difference overflows.
    low = min(known)
    span = max(max(known) - low, least_range / 2) or 1
    return "".join(" " if v is None else _BARS[round((v / 2 - low) / span * (len(_BARS) - 1))] for v in values)


class _PlotColumn(Struct):
    """The neighbouring reads that one bar stands for. Each of `means` has its weight; the signal's is under None."""

    seconds: float
    readings: int
    means: dict[str | None, tuple[float, int]]
    score: float | None
    flagged: int
    extremes: dict[str | None, tuple[float, float]]  # The lowest and highest single reading of each value.
    reads: int = 1

    def merge(self, other: "_PlotColumn") -> "_PlotColumn":
        """Adds another column's reads to this one, and returns this one."""
        self.seconds, self.readings = self.seconds + other.seconds, self.readings + other.readings
        self.flagged, self.reads = self.flagged + other.flagged, self.reads + other.reads
        self.score = max((score for score in (self.score, other.score) if score is not None), default=None)
        for name, (mean, weight) in other.means.items():
            own, had = self.means.get(name, (0, 0))
            if had or len(self.means) <= limits.DEVICE_VALUES:
                self.means[name] = own * (had / (had + weight)) + mean * (weight / (had + weight)), had + weight
        for name, (lowest, highest) in other.extremes.items():
            if name in self.means:
                own_lowest, own_highest = self.extremes.get(name, (lowest, highest))
                self.extremes[name] = min(own_lowest, lowest), max(own_highest, highest)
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
            if read.rssi is not None:
                means[None] = (read.rssi, read.frames or 1)
            seconds, since = max(record.time - (since or record.time), 0) / 1e6, record.time
            extremes: dict[str | None, tuple[float, float]] = {
                name: (read.lowest.get(name, mean), read.highest.get(name, mean)) for name, mean in read.values.items()
            }
            column = _PlotColumn(seconds, read.frames + read.samples, means, read.score, read.flagged, extremes)
            if columns and (columns[-1].reads < width or not seconds):
                columns[-1].merge(column)
                continue
            if len(columns) == _COLUMNS:
                columns, width = [a.merge(b) for a, b in zip(columns[::2], columns[1::2], strict=True)], width * 2
            columns.append(column)
    return columns


def _series(columns: list[_PlotColumn]) -> Iterator[tuple[str, list[float | None], float, str]]:
    """Yields each line of the plot: its name, its values, its least range and the wording of its range."""

    def means(name: str | None) -> list[float | None]:
        return [column.means[name][0] if name in column.means else None for column in columns]

    rates = [column.readings / column.seconds if column.seconds else None for column in columns]
    yield "rate", rates, max(rate or 0 for rate in rates) / 2, "{:,.1f} to {:,.1f} a second"
    yield "signal", means(None), 10, "{:.0f} to {:.0f} dBm"
    yield "deviation", [column.score for column in columns], 1, "{:.2f} to {:.2f}"
    names = list(dict.fromkeys(name for column in columns for name in column.means if name is not None))
    for name in names[:_MOST_VALUES]:
        values = means(name)
        ends = [end for column in columns for end in column.extremes.get(name, ())]
        yield name, values, max(abs(value or 0) for value in values) / 1000, f"{min(ends):.8g} to {max(ends):.8g}"


def _show_series(name: str, values: list[float | None], least_range: float, wording: str, flagged: list[int]) -> None:
    """Prints one line of the plot, unless it has no value. A bar is red if its column has flagged windows."""
    known = [value for value in values if value is not None]
    if not known:
        return
    bars = zip(sparkline(values, least_range), flagged, strict=True)
    parts: list[Part] = [(bar, "bold red" if over else "cyan") for bar, over in bars]
    label = name if len(name) <= _NAME_WIDTH else "…" + name[1 - _NAME_WIDTH :]
    note = f", {sum(flagged):,} flagged" if any(flagged) else ""
    say(f"{label:<{_NAME_WIDTH}} ", *parts, f"  {wording.format(min(known), max(known))}{note}", crop=True)


def plot(store: Store, stream: Stream) -> None:
    """Prints a device's readings as sparklines, or nothing if it has none.

    It reads only the events' summaries, and no blob.
    """
    if stream.host != DEVICE_HOST or not (columns := _columns(records(store, stream))):
        return
    readings, seconds = sum(column.readings for column in columns), sum(column.seconds for column in columns)
    say()
    say((f"{readings:,} readings in {seconds:,.1f} s of recording, oldest first", "dim"))
    for number, (name, values, least_range, wording) in enumerate(_series(columns)):
        flagged = [column.flagged if number == _DEVIATION_LINE else 0 for column in columns]
        _show_series(name, values, least_range, wording, flagged)
    if (hidden := len({name for column in columns for name in column.means} - {None}) - _MOST_VALUES) > 0:
        say((f"and {hidden} more, which `hookledger export` has", "dim"))
