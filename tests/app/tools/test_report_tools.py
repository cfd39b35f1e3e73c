"""The tools `report` and `show` give short results."""

import json

import trio

from hookledger.tools import registry


def call(session, name, **arguments):
    async def ignore(progress):
        pass

    env = {"HOME": str(session.home.parent), "HOOKLEDGER_HOME": str(session.home)}
    return trio.run(registry.call, name, arguments, str(session.project), env, ignore)


def test_a_report_is_short_and_its_positions_can_be_shown(session):
    for number in range(40):
        session.write(f"src/file{number}.py")
    session.run("pytest", "a line\n" * 1000 + "1 failed in 0.1s", exit=1)

    report = call(session, "report", since="1h")
    assert report["lines"][1] == "40 files changed; 1 check failed."
    assert len(json.dumps(report)) < 2000
    shown = call(session, "show", position=int(report["lines"][3].split()[0]))
    assert (shown["command"], shown["result"]) == ("pytest", "failed")
    assert shown["output"].endswith("1 failed in 0.1s") and len(shown["output"]) < 4200
    assert call(session, "show")["reason"] == "invalid_arguments"
