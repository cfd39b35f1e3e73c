"""From a serial console's bytes to frames, samples and events."""

import base64
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.devices.console import Console, Rejected
from hookledger.events import codec, limits
from hookledger.events.devices import DeviceLogged, DevicePanicked, DeviceReset, Frame, Sample
from tests.devices.boards import BACKTRACE, BOOT_LOG, MAC, PANIC, RESET, csi_row
from tests.devices.parsing import REDACT, only, parse

ROW = csi_row([3, -4, 0, 127])
FRAME = Frame(MAC, -50, struct.pack("4b", 3, -4, 0, 127), 1000)


@pytest.mark.parametrize("columns", [15, 25, 26, 27])
def test_each_row_layout_gives_the_same_frame(columns):
    assert parse(csi_row([3, -4, 0, 127], columns=columns)) == [FRAME]


def test_values_beyond_a_byte_are_kept_whole():
    [frame] = parse(csi_row([300, -2000]))

    assert (frame.subcarriers, struct.unpack("<2h", frame.iq)) == (1, (300, -2000))


@pytest.mark.parametrize(
    "row",
    [
        ROW[:-6] + b"\n",
        csi_row([1, 2, 3]),
        csi_row([]),
        csi_row([1, "...", 2, 3]),
        csi_row([1.5, 2]),
        csi_row([1, 10**30]),
        csi_row([1, 2], rssi=9999),
        csi_row([1, 2], clock=10**30),
        csi_row([1, 2], mac="nonsense"),
        ROW.replace(b"11,1,7,", b""),
        ROW[-12:],
        csi_row(range(100))[20:],
    ],
)
def test_a_damaged_row_is_rejected_and_the_next_one_is_read(row):
    assert parse(row + ROW) == [Rejected.MALFORMED, FRAME]


def test_a_row_is_found_behind_half_of_another():
    assert parse(ROW[:60] + ROW) == [Rejected.MALFORMED, FRAME]


def test_a_row_may_be_printed_through_the_log():
    assert parse(b"\x1b[0;32mI (5) csi: " + ROW.rstrip() + b"\x1b[0m\n") == [FRAME]


def test_a_header_a_bom_and_blank_lines_change_nothing():
    assert parse(b"\xef\xbb\xbftype,seq,mac,rssi,rate\r\n\r\n" + ROW.rstrip() + b"\r\r\n\n") == [FRAME]


def test_log_lines_lose_their_colour_and_keep_their_parts():
    assert parse(b"\x1b[0;33mW (441) wifi:state: run\x1b[0m\r\r\nE (12:01:02.345) app: \x07oh\nitems[3]\n") == [
        DeviceLogged(level="W", uptime=441, tag="wifi", text="state: run"),
        DeviceLogged(level="E", tag="app", text="oh"),
        DeviceLogged(text="items[3]"),
    ]


def test_a_reset_is_counted_once_even_when_it_starts_mid_line():
    items = parse(
        ROW[:50]
        + b"ets Jun  8 2016 00:22:57\r\n\r\n\xff\xferst:0x1 (POWERON_RESET),boot:0x3 (DOWNLOAD_BOOT(UART0/UART1))\n"
    )

    assert only(DeviceReset, items) == [DeviceReset(cause="POWERON_RESET", boot="DOWNLOAD_BOOT(UART0/UART1)")]


def test_a_panic_is_one_event_with_its_backtrace():
    panic, banner, reset, *_ = parse(PANIC + RESET + BOOT_LOG)

    assert (panic.backtrace, banner.text, reset.cause) == (BACKTRACE, "ESP-ROM:esp32s3-20210327", "RTC_SW_CPU_RST")
    assert "StoreProhibited" in panic.reason and panic.report.endswith("Rebooting...")


@pytest.mark.parametrize(
    "start",
    [
        b"abort() was called at PC 0x42001a2b on core 0\n",
        b"assert failed: read_sensor main.c:14 (handle)\nabort() was called at PC 0x42001a2b on core 0\n",
        b"***ERROR*** A stack overflow in task main has been detected.\n",
        b"I (80) app: half a liGuru Meditation Error: Core  0 panic'ed (Cache error).\n",
        ROW[:70] + b"Guru Meditation Error: Core  0 panic'ed (Cache error).\n",
    ],
)
def test_other_crashes_are_one_panic_each(start):
    crash = start + f"\nBacktrace:{BACKTRACE}\nE (90) esp_core_dump_flash: no partition\n".encode() + RESET

    assert [panic.backtrace for panic in only(DevicePanicked, parse(crash * 2))] == [BACKTRACE] * 2


def test_a_panic_after_a_backtrace_is_another_even_if_the_reboot_was_not_heard():
    unfinished = PANIC.removesuffix(b"Rebooting...\r\n")

    assert [panic.backtrace for panic in only(DevicePanicked, parse(unfinished * 2))] == [BACKTRACE] * 2


def test_a_log_line_about_an_assertion_is_no_panic():
    assert only(DevicePanicked, parse(b"W (5) test: assert failed: 0 of 9\n")) == []


def test_a_chip_that_halts_without_a_backtrace_is_reported_after_a_second():
    console = Console(REDACT)
    dump = b"Core  0 panic'ed (Load access fault).\nMEPC    : 0x42000a10  RA      : 0x42000a2c  SP      : 0x3fc90000\n"

    assert [*console.feed(dump, 10), *console.wait(10.9)] == []
    assert [panic.backtrace for panic in console.wait(11)] == ["MEPC 0x42000a10 RA 0x42000a2c"]


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ('{"t": 21.5, "accel": {"x": -1}, "adc": [7], "on": true}', {"t": 21.5, "accel.x": -1, "adc.0": 7, "on": 1}),
        ("t=21.5 rh=40", {"t": 21.5, "rh": 40}),
        ("T = 21.5C, rh=40%; v=3.3e0", {"T": 21.5, "rh": 40, "v": 3.3}),
        ("a:1,b:-2.5", {"a": 1, "b": -2.5}),
        ("Temp: 21\tLight: .5", {"Temp": 21, "Light": 0.5}),
        ("1, 2\t3 4", {"value1": 1, "value2": 2, "value3": 3, "value4": 4}),
        ("512", {"value1": 512}),
    ],
)
def test_generic_lines_become_samples(line, values):
    assert parse(f"{line}\r\n".encode()) == [Sample(values)]


@pytest.mark.parametrize("line", ['{"id": "porch", "t": 2}', "t=2 ip=192.0.2.1 mask=0xff huge=1e999"])
def test_a_sample_keeps_its_line_if_that_holds_more_than_numbers(line):
    assert parse(f"{line}\n".encode()) == [Sample({"t": 2}, line)]


@pytest.mark.parametrize(
    "line",
    [
        "load:0x3fff0030,len:1344",
        "configsip: 0, SPIWP:0xee",
        "mode:DIO, clock div:2",
        "192.0.2.1",
        '{"t": 2',
        "12:30:01",
        '{"a":' * 150,
    ],
)
def test_text_that_looks_a_little_like_numbers_stays_text(line):
    assert parse(f"{line}\n".encode()) == [DeviceLogged(text=line)]


def test_a_number_that_may_have_lost_digits_is_no_sample():
    assert parse(b"t=2\xff.5\nt=21") == [DeviceLogged(text="t=2.5"), DeviceLogged(text="t=21")]


def test_bytes_at_the_wrong_rate_are_garbled():
    assert parse(b"\x00\xf8\x80x\xfe\x00\x9e\n") == [Rejected.GARBLED]


def test_an_endless_line_is_rejected_and_what_ends_it_is_still_read():
    items = parse(*[b"x" * limits.DEVICE_LINE_BYTES] * 50, ROW)

    assert items == [Rejected.MALFORMED, FRAME]


@pytest.mark.parametrize(
    "template",
    [
        "I (9) wifi station: connected to ap SSID:home password:{}",
        "I (9) nvs_config: NVS override: password={}",
        "I (9) password: {}",
        "t=2 password={}",
        '{{"t": 2, "password": "{}"}}',
        '{{"t": 2, "password": {}}}',
        "assert failed: join wifi.c:3 (password={})",
    ],
)
def test_a_password_is_redacted_wherever_it_is_printed(template):
    secret = str(random.Random(1).randrange(10**9, 10**10))
    stored = codec.encode(parse(template.format(secret).encode() + b"\n"))

    assert secret.encode() not in stored and b"REDACTED" in stored


@pytest.mark.parametrize("frame", ["-----{} RSA " + "PRIVATE KEY-----", "===== CORE DUMP {} ====="])
def test_the_body_of_a_key_or_core_dump_is_left_out(frame):
    body = base64.encodebytes(random.Random(2).randbytes(200)).decode()
    first, last = frame.format("BEGIN" if "KEY" in frame else "START"), frame.format("END")
    items = parse(f"{first}\nProc-Type: 4,ENCRYPTED\n{body}{last}\n1234\n".encode())

    assert not any(line.encode() in codec.encode(items) for line in body.split())
    assert items[-1] == Sample({"value1": 1234})


PIECES = st.one_of(
    st.sampled_from([ROW, RESET, PANIC, BOOT_LOG, b"t=1\n", b'{"a": [1]}\n', b"\n", b"\x1b[", b"9" * 9000]),
    st.builds(lambda whole, end: whole[:end], st.sampled_from([ROW, PANIC, BOOT_LOG]), st.integers(0, 200)),
    st.binary(max_size=40),
)


@given(st.lists(PIECES, max_size=12).map(b"".join), st.lists(st.integers(0, 2000), max_size=12).map(sorted))
def test_how_the_bytes_are_cut_changes_nothing(data, cuts):
    chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    assert parse(*chunks) == parse(data)


@given(st.lists(PIECES, max_size=12).map(b"".join))
def test_no_garbage_hides_the_next_frame_or_reaches_a_terminal(garbage):
    items = parse(garbage + csi_row([9, 9], clock=7))

    assert items[-1] == Frame(MAC, -50, b"\t\t", 7)
    assert not any(char in item.text for item in only(DeviceLogged, items) for char in "\x1b\x00\r\n\x9b")


WATCHDOG = b"I (900) app: working\r\nE (5310) task_wdt: Task watchdog got triggered.\r\nE (5310) task_wdt:  - IDLE0\r\n"
DUMP = b"\r\nBacktrace: 0x400d1a2b:0x3ffb0f50 0x400d2c3d:0x3ffb0f70\r\n\r\n"


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        (WATCHDOG + b"E (5310) task_wdt: Aborting.\r\n", "task_wdt: Task watchdog got triggered."),
        (b"I (1) app: up\r\nA fault that nobody has listed\r\n", "A fault that nobody has listed"),
    ],
)
def test_a_dump_and_then_a_reboot_is_a_panic_whatever_came_first(start, reason):
    (panic,) = only(DevicePanicked, parse(start + DUMP + b"I (5400) esp_core_dump: saved\r\nRebooting...\r\n" + RESET))

    assert (panic.reason, panic.backtrace) == (reason, "0x400d1a2b:0x3ffb0f50 0x400d2c3d:0x3ffb0f70")


def test_a_watchdog_that_only_warns_and_a_planned_restart_are_no_panic():
    console = Console(str)
    items = [*console.feed(WATCHDOG + DUMP, 0), *console.feed(b"Rebooting...\r\n" + RESET, 60), *console.close()]

    assert only(DevicePanicked, items) == []


@pytest.mark.parametrize("gains", ["", "20,4,"])
def test_the_radar_console_is_read_in_both_its_formats(gains):
    header = b"type,sequence,timestamp,taget_seq,target,mac,rssi,rate\n"
    row = f"CSI_DATA,7,1200,0,unknown,02:00:00:00:00:2a,-41,11,1,7,0,0,0,0,0,0,0,-95,0,6,0,555,0,0,0,{gains}6,0,"
    rows = "".join(f"{row}{data}\n" for data in ('"[1,-2,3,4,5,6]"', "Af4DBAUG", "Af4DBA=="))

    frame = Frame("02:00:00:00:00:2a", -41, bytes([1, 254, 3, 4, 5, 6]), 555)
    assert parse(header + rows.encode()) == [frame, frame, Rejected.MALFORMED]
