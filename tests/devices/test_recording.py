"""Gathering readings into events, and a device's lifecycle."""

import pytest

from hookledger.devices import lifecycle
from hookledger.devices.diagnosis import why_no_reading
from hookledger.devices.recording import Recording
from hookledger.events import codec, limits
from hookledger.events.devices import DeviceConnected, DeviceDisconnected, DeviceEvent
from tests.devices.boards import BOOT_LOG, PANIC, RESET, csi_row
from tests.devices.parsing import parse


@pytest.fixture
def recording():
    recording = Recording()
    recording.add([DeviceConnected(project="/p")], 0)
    recording.take_events()
    return recording


def test_a_second_of_readings_is_one_event_with_a_summary(recording):
    recording.add(parse(csi_row([1, 2], rssi=-40) + b"t=1\nI (1) a: b\n"), 0)
    recording.add(parse(csi_row([1, 2], rssi=-45) + b"t=2 rh=7\nCSI_DATA,cut\n"), 0.9)
    assert [event.type for event in recording.take_events()] == ["device.logged"]

    recording.add([], 1)

    [read] = recording.take_events()
    assert (read.frames, read.samples, read.rejected, read.rssi, read.values) == (2, 2, 1, -42.5, {"t": 1.5, "rh": 7})


def test_a_fast_stream_is_split_and_its_frames_survive_storage(recording):
    frames = parse(csi_row([1, -2]) * limits.READ_READINGS * 2)
    recording.add(frames, 0)

    packed = [codec.pack(read) for read in recording.take_events()]

    assert [(stored.frames, stored.csi) for stored, _ in packed] == [(limits.READ_READINGS, ())] * 2
    restored = [codec.unpack(codec.decode(codec.encode(stored)), blobs.get) for stored, blobs in packed]
    assert [frame for read in restored for frame in read.csi] == frames


def test_a_device_goes_through_its_lifecycle(recording):
    seen = []
    for now, items in enumerate(
        [parse(RESET), parse(csi_row([1, 2])), [], parse(PANIC), [DeviceDisconnected(unplugged=True)]]
    ):
        recording.add(items, now)
        seen.append(recording.status)

    assert seen == ["booting", "booting", "streaming", "panicked", "unplugged"]
    assert not any(event.unexpected for event in recording.take_events())


def test_an_event_out_of_order_is_kept_and_marked(recording):
    recording.add([DeviceConnected(project="/p")], 0)

    assert recording.take_events() == [DeviceConnected(project="/p", unexpected=True)]


def test_the_table_knows_every_device_event():
    steps = {step for row in lifecycle.TRANSITIONS.values() for step in row}
    types = {tag for tag, kind in codec.EVENT_TYPES.items() if issubclass(kind, DeviceEvent)}

    assert {f"device.{step}" for step in steps - {"unplugged"}} == types


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "silent"),
        (b"\x00\xfe\x80\x00" * 99, "wrong_baud"),
        (RESET + BOOT_LOG + b"I (5) csi_collector: started\n", "only_logs"),
        (RESET * 3, "reset_loop"),
        (b"rst:0x1 (POWERON),boot:0x0 (DOWNLOAD(USB/UART0))\nwaiting for download\n", "download_mode"),
        (PANIC + RESET, "panicked"),
        (b"CSI_DATA,1,2,[3 4]\n" * 5, "malformed"),
    ],
)
def test_no_reading_has_a_likely_cause(recording, data, reason):
    recording.add(parse(data), 0)

    assert recording.totals.readings == 0
    assert why_no_reading(recording.totals, 115200)[0] == reason
