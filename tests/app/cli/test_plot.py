"""Sparklines, and the plot that ends a device's timeline."""

from contextlib import closing

from hookledger.cli.plot import sparkline
from hookledger.events import codec
from hookledger.events.devices import (
    DEVICE_HOST,
    DeviceCalibrated,
    DeviceConnected,
    DeviceDisconnected,
    DeviceRead,
    Sample,
)
from hookledger.ledger.sqlite import Ledger

SECOND = 1_000_000


def timeline_of(rig, *runs):
    """Each run's events are a second apart, and the runs a day."""
    rig.home.make()
    timed = [
        ((day * 86_400 + second) * SECOND, codec.encode(event))
        for day, run in enumerate(runs, 20_000)
        for second, event in enumerate([DeviceConnected(project="/lab", purpose="monitor"), *run, DeviceDisconnected()])
    ]
    with closing(Ledger(rig.home.ledger)) as ledger, ledger.transaction():
        ledger.append_stored(ledger.open_stream(DEVICE_HOST, "/dev/board"), timed, {})
    events, _, plot = rig.run("timeline", "/dev/board").stdout.partition("\n\n")
    return events.splitlines()[1:], plot.splitlines()


def test_a_timeline_ends_with_rate_signal_and_deviation(rig):
    empty = [DeviceRead(frames=100, rssi=-50)] * 2 + [DeviceCalibrated(reads=2, frames=200, threshold=1.5)]
    crossed = [DeviceRead(frames=100, rssi=-50, score=1), DeviceRead(frames=20, rssi=-70, score=3, flagged=1)]

    events, plot = timeline_of(rig, empty, crossed)

    assert plot == [
        "320 readings in 4.0 s of recording, oldest first",
        "rate           ███▁  20.0 to 100.0 a second",
        "signal         ███▁  -70 to -50 dBm",
        "deviation        ▁█  1.00 to 3.00, 1 flagged",
    ]
    assert all(line[25] == " " != line[26] for line in events)


def test_a_long_run_fits_a_line_and_keeps_its_one_peak(rig):
    reads = [DeviceRead(samples=1, values={"t": n}, score=9 if n == 777 else 1) for n in range(1280)]

    _, plot = timeline_of(rig, reads)

    assert max(map(len, plot)) <= 80
    assert plot[2].count("█") == 1 and plot[2].endswith("1.00 to 9.00")
    assert plot[3].startswith("t              ▁▁▁▂") and plot[3].endswith("█  0 to 1279")


def test_the_range_is_that_of_the_samples_with_all_the_digits_that_tell_them_apart(rig):
    def read(*samples):
        rows = tuple(Sample({"pa": pa, "ticks": 12_000_000 + pa, "lat": 52.52 + pa / 1e11}) for pa in samples)
        means = {name: sum(row.values[name] for row in rows) / len(rows) for name in rows[0].values}
        return DeviceRead(samples=len(rows), values=means, rows=rows)

    _, plot = timeline_of(rig, [read(101_325, 101_331), read(101_333, 101_339)])

    assert [line.split("  ")[-1] for line in plot[2:]] == [
        "101325 to 101339",
        "12101325 to 12101339",
        "52.52000101325 to 52.52000101339",
    ]


def test_a_sparkline_takes_flat_and_extreme_values():
    assert sparkline([0, None, 0], 0) == "▁ ▁"
    assert sparkline([-1.7e308, 1.7e308], 0) == "▁█"
