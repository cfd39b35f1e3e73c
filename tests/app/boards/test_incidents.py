"""What agents are told of a device's trouble."""

from hookledger.boards.incidents import Incidents
from hookledger.events.devices import DeviceDisconnected, DevicePanicked
from hookledger.testing import Session
from tests.app.boards.watching import watch
from tests.devices.boards import BACKTRACE, PANIC, RESET

SECOND = 1_000_000


def test_a_crash_loop_is_announced_twice_and_a_later_or_other_crash_again():
    incidents, crash = Incidents("/dev/board"), DevicePanicked(reason="abort()", backtrace="0x1")

    told = [incidents.of(crash, at, at * SECOND) for at in (1, 2, 3, 14, 25, 99)]

    assert [each.incident for each in told if each] == ["1", "2", "99"]
    assert told[0].detail == "abort()\nBacktrace: 0x1" and "second time" in told[1].detail
    assert incidents.of(DevicePanicked(reason="abort()", backtrace="0x2"), 100, 100 * SECOND)


def test_closing_the_port_is_no_trouble():
    assert Incidents("/dev/board").of(DeviceDisconnected(), 1, 0) is None


async def test_the_agent_in_the_project_is_told_of_a_panic_once(context, board, session, tmp_path):
    with Session(tmp_path, project=tmp_path / "other") as elsewhere:
        for each in (session, elsewhere):
            each.add_rule("crash", "Decode the backtrace first.", moments=["device-panic"])
            assert each.start().claimed == []
        board.send(PANIC + RESET)
        await watch(context, board.port, lambda seen: seen.resets)

        told = session.run("make")

        assert told.claimed == ["crash"] and BACKTRACE in told.text and "Decode the backtrace first." in told.text
        assert session.run("make").claimed == session.compact().claimed == elsewhere.run("make").claimed == []
        assert session.replays_exactly()


async def test_rules_can_trigger_on_a_reset_and_on_unplugging(context, board, session):
    session.add_rule("restarted", "The board restarted.", moments=["device-reset"])
    session.add_rule("gone", "Ask for the cable.", moments=["device-disconnect"])
    session.start()
    board.send(RESET)
    board.unplug()
    await watch(context, board.port, lambda seen: seen.disconnects)

    told = session.prompt("go on")

    assert sorted(told.claimed) == ["gone", "restarted"] and "RTC_SW_CPU_RST" in told.text
