"""What agents are told of a device's trouble."""

import pytest

from hookledger.boards.incidents import Incidents
from hookledger.events.devices import DeviceDisconnected, DevicePanicked
from hookledger.testing import Session
from tests.app.boards.watching import watch
from tests.devices.boards import BACKTRACE, PANIC, RESET
from tests.inline import Inline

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


async def test_when_hears_of_a_panic_as_moments_does(context, board, session):
    session.add_rule("crash", "Decode it.", when={"moment": "device-panic"})
    session.add_rule("for-codex", "Not here.", when={"moment": "device-panic", "host": "codex"})
    session.start()
    board.send(PANIC)
    await watch(context, board.port, lambda seen: seen.panics)

    told = session.run("make")

    assert told.claimed == ["crash"] and BACKTRACE in told.text
    assert session.run("make").claimed == [] and session.replays_exactly()


async def test_the_agent_is_told_once_for_each_crossing(context, board, session):
    session.add_rule("hot", "Cool it.", when={"reading": {"name": "Temp", "above": 80}})
    session.add_rule("cold", "Warm it.", when={"reading": {"name": "temp", "below": -5.5}})
    session.start()

    async def told_after(*values):
        board.send(b"".join(b"TEMP=%r\n" % value for value in values))
        await watch(context, board.port, lambda seen: seen.samples == len(values))
        return session.run("make")

    spike = await told_after(21.5, 99.5, 21.6)
    assert spike.claimed == ["hot"] and "temp above 80: it read 99.5" in spike.text
    assert session.run("make").claimed == []
    assert sorted((await told_after(-6, 85)).claimed) == ["cold", "hot"]
    assert (await told_after(86, 79.9, 80.1)).claimed == []
    assert session.replays_exactly()


async def test_a_rule_that_is_added_while_the_monitor_runs_is_watched(context, board, session):
    steps = [
        lambda: session.add_rule("hot", "Cool it.", when={"reading": {"name": "t", "above": 80}}),
        lambda: board.send(b"t=90\n"),
    ]

    def until(seen):
        if seen.values and steps:
            steps.pop(0)()
        return seen.samples == 2

    board.send(b"t=20\n")
    await watch(context, board.port, until)

    assert session.start().claimed == ["hot"]


async def test_replay_cannot_judge_a_limit_that_nobody_watched(context, board, session):
    session.add_rule("hot", "Cool it.", when={"reading": {"name": "t", "above": 80}})
    session.start()
    board.send(b"t=90\n")
    await watch(context, board.port, lambda seen: seen.samples)
    assert session.run("make").claimed == ["hot"]
    cli, rules = Inline(session.home), session.project / ".hookledger/rules"
    assert cli.json("replay", "--rules", rules)["unknown"] == []

    session.add_rule("also-hot", "Say so.", when={"reading": {"name": "t", "above": 80}})
    session.add_rule("warm", "Watch it.", when={"reading": {"name": "t", "above": 60}})
    replayed = cli.json("replay", "--rules", rules, status=1)

    assert [(one["fact"], one["rules"]) for one in replayed["unknown"]] == [("when a device read t above 60", ["warm"])]
    assert [change["rule"] for one in replayed["differences"] for change in one["changes"]] == ["also-hot"]


@pytest.mark.slow
def test_a_limit_in_a_nested_folder_is_watched_and_told_to_an_agent_that_works_there(context, board, session):
    rule = session.project / "firmware/.hookledger/rules/hot.md"
    rule.parent.mkdir(parents=True)
    rule.write_text("---\nwhen: {reading: {name: t, above: 80}}\n---\nCool it.\n")
    session.start()
    board.send(b"t=20\nt=90\n")
    Inline(session.home).run("device", "monitor", board.port, "--seconds", 1, "--project", context.root)

    told = session.read("firmware/main.c")

    assert "Cool it." in told.text and "t above 80: it read 90" in told.text
    assert session.read("firmware/main.c").claimed == [] and session.replays_exactly()
