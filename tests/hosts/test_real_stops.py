"""Real hosts are sent back from a stop until their check passes, and no further than `retries`."""

import pytest

from hookledger.engine.retrieval.prompt_text import STOP_REFUSAL, typed
from tests.hosts.real import drive, shell, times_said, write

pytestmark = pytest.mark.hosts


@pytest.fixture(autouse=True)
def obligation(rig):
    rig.save("check.sh", "test -e mended.py\n")
    need = {"run": "sh check.sh", "outcome": "passed"}
    rig.add_rule("checked", "Run the check.", after={"write": "*.py"}, need=need, action="deny", retries=2)


def last_state(events):
    return [event["state"] for event in events if event["type"] == "obligation.changed"][-1]


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot"])
def test_it_is_sent_back_after_a_failing_check_and_let_go_after_a_passing_one(rig, host):
    rig.run("install", "--host", host)
    check = shell(host, "sh check.sh")
    steps = [write(host, "a.py"), check, {"say": "All is well."}, write(host, "mended.py"), check]

    requests = drive(rig, host, [{"prompt": "Add a module."}, *steps, {"say": "Mended.\nIt passes."}])

    assert [min(times_said(one, STOP_REFUSAL), 1) for one in requests if one["agent"] == "main"] == [0, 0, 0, 1, 1, 1]
    events = rig.events()
    assert last_state(events) == "met"
    assert [one["output"] for one in events if one["type"] == "turn.stopped"] == ["All is well.", "Mended.\nIt passes."]
    assert [one["prompt"] for one in events if typed(one.get("prompt", ""))] == ["Add a module."]
    assert rig.json("replay")["differences"] == []


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_one_that_never_complies_is_let_go_and_the_obligation_is_unmet(rig, host):
    rig.run("install", "--host", host)
    rig.run("install", "--host", host, "--user")  # So that a host that runs both entries sends each stop twice.

    requests = drive(rig, host, [{"prompt": "Add a module."}, write(host, "a.py")])

    assert len([one for one in requests if one["agent"] == "main"]) == 4
    events = rig.events()
    assert [event["type"] for event in events].count("turn.stopped") == 3
    assert last_state(events) == "unmet"
    assert rig.json("replay")["differences"] == []
