"""Each reading keeps its time, and can be exported as a row."""

import csv
import json
from contextlib import closing

from hookledger.events.devices import DeviceRead, Sample
from hookledger.ledger.sqlite import Ledger
from tests.app.boards.watching import watch
from tests.devices.boards import csi_row
from tests.inline import Inline


async def test_a_spike_within_a_second_keeps_its_value_and_its_time(context, board):
    board.send(b"temp=21.5\ntemp=99.5 time=7\n" + csi_row([1, -2]) + b"temp=-21.6\n", lines_per_second=4)
    await watch(context, board.port, lambda seen: seen.samples == 3)
    run = Inline(context.home.folder).run

    rows = list(csv.DictReader(run("export", "--readings", "--format", "csv").splitlines()))

    assert [row["temp"] for row in rows] == ["21.5", "99.5", "", "-21.6"]
    assert (rows[1]["values.time"], rows[2]["rssi"], rows[2]["iq"]) == ("7.0", "-50", "[1,-2]")
    times = [row["time"] for row in rows]
    assert times == sorted(set(times))
    assert len(run("export", "--readings", "--since", times[1], "--until", times[3]).splitlines()) == 2
    assert "-21.6 to 99.5" in run("timeline", board.port)


def test_readings_that_were_stored_without_times_take_that_of_their_event(context):
    context.home.folder.mkdir(exist_ok=True)
    with closing(Ledger(context.home.ledger, create=True)) as ledger:
        ledger.record("device", "old", [DeviceRead(samples=2, rows=(Sample({"t": 1}), Sample({"t": 2})))])

    first, second = map(json.loads, Inline(context.home.folder).run("export", "--readings").splitlines())

    assert (first["values"], second["values"], first["own_time"]) == ({"t": 1}, {"t": 2}, False)
    assert first["time"] == second["time"]
