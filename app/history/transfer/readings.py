"""Devices' readings for export, one row for each."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from operator import itemgetter
from typing import Any

from msgspec import structs

from hookledger.events import codec, limits
from hookledger.events.devices import DEVICE_HOST, DeviceRead
from hookledger.history.transfer.export import Selection, chosen_streams, csv_cell, csv_rows
from hookledger.ledger.store import Store

Reading = dict[str, Any]

_COLUMNS = ("time", "own_time", "device", "position", "kind")
_LAST_COLUMNS = ("sender", "rssi", "clock", "iq", "text", "other")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _timed(read: DeviceRead, event_time: int) -> list[tuple[int, Reading]]:
    """Lists a read's samples and frames by their times. Those that have none take the event's."""
    samples = [{"kind": "sample", "values": sample.values, "text": sample.text} for sample in read.rows]
    frames = [
        {"kind": "frame", "sender": one.sender, "rssi": one.rssi, "clock": one.clock, "iq": one.numbers()}
        for one in read.csi
    ]
    readings: list[Reading] = [*samples, *frames]
    if not read.started:
        return [(event_time, reading) for reading in readings]
    times = (read.started + offset for offset in (*read.sample_offsets, *read.frame_offsets))
    return sorted(zip(times, readings, strict=True), key=itemgetter(0))


def _reads(store: Store, chosen: Selection) -> Iterator[tuple[str, int, int, DeviceRead]]:
    """Yields each `device.read` that may hold wanted readings, after its device, position and time."""
    for stream in chosen_streams(store, structs.replace(chosen, until=None)):  # An event is later than its readings.
        if stream.host != DEVICE_HOST or chosen.ledger_id not in (None, stream.ledger_id):
            continue
        for row in store.rows(stream):
            read = codec.decode(row.body) if row.body and row.position > chosen.after else None
            if isinstance(read, DeviceRead) and chosen.spans(read.started or row.time, row.time):
                yield stream.session_id, row.position, row.time, read


def readings(store: Store, chosen: Selection) -> Iterator[Reading]:
    """Yields one object for each selected sample and frame, a device at a time."""
    for device, position, event_time, read in _reads(store, chosen):
        for time, reading in _timed(codec.unpack(read, store.blob), event_time):
            if chosen.spans(time, time):
                shown = f"{_EPOCH + timedelta(microseconds=time):%Y-%m-%dT%H:%M:%S.%fZ}"
                yield {"time": shown, "own_time": bool(read.started), "device": device, "position": position} | reading


def _json_cell(value: object) -> str:
    return codec.encode(value).decode() if value else ""


def _cells(reading: Reading, names: list[str]) -> list[object]:
    """Spreads a reading over the columns. Values that have no column go into `other`, as JSON."""
    values = dict(reading.get("values", {}))
    named = [values.pop(name, None) for name in names]
    rest = reading | {"other": _json_cell(values), "iq": _json_cell(reading.get("iq"))}
    cells = [*map(reading.get, _COLUMNS), *named, *map(rest.get, _LAST_COLUMNS)]
    return [cell if isinstance(cell, int | float) else csv_cell(cell) for cell in cells]


def readings_csv(store: Store, chosen: Selection) -> Iterator[bytes]:
    """Encodes the selected readings as CSV, with a column for each name of a value."""
    found: dict[str, None] = {}
    for *_, read in _reads(store, chosen):
        if len(found) < limits.READING_COLUMNS:
            found |= dict.fromkeys(read.values)
    names = list(found)[: limits.READING_COLUMNS]
    titles = [csv_cell(f"values.{name}" if name in (*_COLUMNS, *_LAST_COLUMNS) else name) for name in names]
    rows = (_cells(reading, names) for reading in readings(store, chosen))
    return csv_rows(chain([[*_COLUMNS, *titles, *_LAST_COLUMNS]], rows))
