"""Monitoring a device into the ledger."""

import os
import random
import socket
from contextlib import closing

import pytest
import trio

from hookledger.boards.device_context import find_device_context
from hookledger.boards.monitor import monitor
from hookledger.events import codec
from hookledger.events.devices import DeviceConnected
from hookledger.events.errors import BadInput, Failure
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.verify import verify
from tests.app.boards.watching import stored, story, watch
from tests.devices.boards import BACKTRACE, BOOT_LOG, PANIC, RESET, csi_packet, csi_row, room
from tests.devices.parsing import frames_of


async def test_what_a_board_does_is_recorded_in_order(context, board):
    board.send(BOOT_LOG + room(3) + b"t=21.5\n" + PANIC + RESET)

    result = await watch(context, board.port, lambda seen: seen.resets)

    assert (result.ok, result.csi_frames, result.samples, result.panics, result.resets) == (True, 3, 1, 1, 1)
    assert (result.last_panic.backtrace, result.rssi, result.values) == (BACKTRACE, -50, {"t": 21.5})
    assert story(context) == ["connected", "logged", "logged", "read", "panicked", "logged", "reset", "disconnected"]
    assert list(stored(context)[3].csi) == frames_of(room(3))
    with closing(Ledger(context.home.ledger)) as ledger:
        [stream] = ledger.streams()
        assert (stream.host, stream.session_id, stream.project) == ("device", board.port, str(context.root))
        assert verify(ledger).events == result.last_position == 8


async def test_a_board_can_be_unplugged_mid_line_and_come_back(context, board):
    row = csi_row([1, 2, 3, 4])
    board.send(row + row[:-8])
    board.unplug()
    board.pause(0.2)
    board.replug()
    board.send(row[-8:] + row)

    result = await watch(context, board.port, lambda seen: seen.csi_frames >= 2)

    assert (result.csi_frames, result.malformed, result.disconnects) == (2, 2, 1)
    assert story(context) == ["connected", "read", "disconnected"] * 2
    assert not any(event.unexpected for event in stored(context))


async def test_a_pseudo_terminal_that_closes_is_not_waited_for(context, board):
    name = os.readlink(board.port)
    board.send(room(1))
    board.unplug()

    with trio.fail_after(20):
        assert (await monitor(context, name, seconds=None)).csi_frames == 1


async def test_log_lines_alone_are_no_reading(context, board):
    board.send(BOOT_LOG + b"I (9) csi_collector: CSI collection initialized\n")

    result = await watch(context, board.port, lambda seen: seen.log_lines == 3)

    assert (result.ok, result.reason) == (False, "only_logs")


async def test_a_callback_line_shows_life_and_points_to_udp(context, board):
    board.send(b"I (9) csi_collector: CSI cb #200: len=128 rssi=-42 ch=1\n")

    result = await watch(context, board.port, lambda seen: seen.log_lines)

    assert (result.ok, result.csi_frames, result.csi_callbacks) == (True, 0, 1) and "udp:" in result.hint


async def test_secrets_reach_neither_the_ledger_nor_the_result(context, board):
    password, badge = (random.Random(seed).randbytes(6).hex() for seed in (1, 2))
    board.send(f"I (9) wifi: password={password}\nbadge-{badge} seen\n".encode())

    context = find_device_context(
        str(context.root), {"HOOKLEDGER_HOME": str(context.home.folder), "HOOKLEDGER_REDACT": r"badge-(\w+)"}
    )

    result = await watch(context, board.port, lambda seen: seen.log_lines == 2)

    everything = codec.encode([result, stored(context)]).decode()
    assert password not in everything and badge not in everything and "badge-[REDACTED" in everything


async def test_udp_packets_are_recorded_from_loopback(context):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
        with pytest.raises(Failure, match="listens there"):
            await monitor(context, f"udp:{address[1]}")

    def send_once_bound(seen):
        if not seen.csi_frames:
            for packet in (b"", b"other", csi_packet(b"\1\2")):
                node.sendto(packet, address)
        return seen.csi_frames

    with socket.socket(type=socket.SOCK_DGRAM) as node:
        result = await watch(context, f"udp:{address[1]}", send_once_bound)

    assert (result.port, result.malformed) == (f"udp:127.0.0.1:{address[1]}", 2 * result.csi_frames)
    assert stored(context)[1].csi[0].sender == "node 1"


async def test_a_port_takes_one_operation_and_a_cancelled_one_stores_all_and_lets_go(context, board):
    board.send(room(5))

    async def interfere(progress):
        if progress.totals.csi_frames == 5:
            with pytest.raises(Failure, match="in use by hookledger"):
                await monitor(context, board.port)
            scope.cancel()

    with trio.fail_after(20), trio.CancelScope() as scope:
        await monitor(context, board.port, seconds=None, on_progress=interfere)

    assert story(context) == ["connected", "read", "disconnected"] and stored(context)[1].frames == 5
    assert (await monitor(context, board.port, seconds=0.01)).reason == "silent"


async def test_reading_goes_on_while_the_ledger_is_busy(context, board):
    with closing(Ledger(context.home.ledger)) as other:
        other.db.execute("BEGIN IMMEDIATE")
        board.send(room(1) * 1200, lines_per_second=3000)

        await watch(context, board.port, lambda seen: seen.csi_frames == 1200 and other.db.execute("COMMIT"))

    assert sum(len(event.csi) for event in stored(context) if event.type == "device.read") == 1200


async def test_connecting_after_a_killed_monitor_is_marked(context, board):
    with closing(Ledger(context.home.ledger)) as ledger:
        ledger.record("device", board.port, [DeviceConnected(project="/p")], status="listening")

    await monitor(context, board.port, seconds=0.01)

    assert [event.unexpected for event in stored(context)] == [False, True, False]


@pytest.mark.parametrize("wrong", [{"seconds": 0}, {"seconds": float("nan")}, {"seconds": 1e9}, {"baud": 0}])
async def test_bad_arguments_create_nothing(context, board, wrong):
    with pytest.raises(BadInput):
        await monitor(context, board.port, **wrong)

    assert not context.home.folder.exists()


async def test_nothing_is_recorded_from_an_excluded_project(context, board):
    env = {"HOOKLEDGER_HOME": str(context.home.folder), "HOOKLEDGER_EXCLUDE": str(context.root)}

    with pytest.raises(Failure, match="switched off"):
        await monitor(find_device_context(str(context.root), env), board.port)

    assert not context.home.folder.exists()
