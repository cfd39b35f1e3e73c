"""An agent of the user's own, through the host-neutral payload."""

import json
import os
import re
from pathlib import Path

import pytest

from hookledger.events.devices import DEVICE_HOST
from hookledger.handlers.hosts import HOSTS, generic
from hookledger.handlers.reading import read_call
from hookledger.ledger.store import OWN_HOST

DOCS = Path(__file__).parents[3] / "docs"


def send(wire, event, **fields):
    return wire.send("generic", {"host": "my-agent", "session_id": "s", "cwd": "/project", "event": event, **fields})


def test_a_session_gets_rules_and_guards_under_its_own_name_and_replays(wire):
    wire.rig.add_rule("pages", "Pages fetch their own data", pathPatterns=["app/**"])
    wire.rig.add_rule("keep", "Nothing is removed", bashPatterns=["^rm "], action="ask")
    write = {"name": "save", "files": [{"path": "app/page.tsx", "access": "write", "text": "1"}]}

    assert send(wire, "session.started") is None
    advice = [send(wire, "tool.requested", tool=write, agent_id=agent) for agent in ("", "", "a1")]
    asked = send(wire, "tool.requested", tool={"name": "sh", "command": "rm x"})
    send(wire, "tool.completed", tool={"name": "sh", "command": "rm x"}, exit_code=1)

    assert ["Pages fetch" in str(reply) for reply in advice] == [True, False, True]
    assert asked["verdict"] == "ask" and "Nothing is removed" in asked["reason"]
    assert list(wire.streams()) == ["my-agent"] and wire.calls()[-1].type == "tool.failed"
    wire.rig.add_rule("keep", "Nothing is removed", bashPatterns=["^rm "], action="deny")
    assert wire.rig.json("replay", "--rules", wire.rig.project / ".hookledger/rules", status=1)["differences"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"host": "claude"}, "`host` must be"),
        ({"host": "My Agent"}, "`host` must be"),
        ({"host": "mine\n"}, "`host` must be"),
        ({"tool": None}, "needs `tool`"),
        ({"tool": {"name": "sh", "cmd": "rm x"}}, "unknown field `cmd`"),
        ({"exit_code": "0"}, "exit_code"),
    ],
)
def test_a_payload_that_does_not_fit_is_told_why_and_passes_no_guard(wire, fields, cause):
    wire.rig.add_rule("keep", "Nothing is removed", bashPatterns=["^rm "], action="deny")

    reply = send(wire, "tool.requested", **{"tool": {"name": "sh", "command": "rm x"}} | fields)

    assert cause in reply["error"] and reply["verdict"] == "ask"
    assert [call.type for call in wire.calls()] == ["hook.rejected"]


@pytest.mark.parametrize(("cwd", "folder"), [("", "/p"), (".", "/p"), ("src", "/p/src"), ("/q/../r", "/r")])
def test_a_folder_is_found_from_the_callers(cwd, folder):
    sent = {"host": "mine", "session_id": "s", "event": "tool.requested", "cwd": cwd}

    def read(tool):
        return read_call(generic.HOST, json.dumps(sent | {"tool": tool}).encode(), "/p")[2]

    assert read({"name": "read", "files": [{"path": "a"}]}).files[0].path == f"{folder}/a"
    assert read({"name": "read"}).cwd == read({"unfit": True}).cwd == folder


def test_no_agent_can_take_a_name_that_means_something_else():
    assert set(generic.TAKEN_NAMES) == {*HOSTS, DEVICE_HOST, OWN_HOST}


def read_schema(text):
    """The order within `anyOf` means nothing, and differs between versions of msgspec."""
    return json.loads(
        text, object_hook=lambda one: {k: sorted(v, key=str) if k == "anyOf" else v for k, v in one.items()}
    )


def test_the_published_schema_is_current():
    path = DOCS / "generic-call.schema.json"
    if os.environ.get("HOOKLEDGER_UPDATE_GOLDEN"):
        path.write_text(json.dumps(generic.schema(), indent=2) + "\n")

    assert read_schema(path.read_text()) == read_schema(json.dumps(generic.schema()))


@pytest.mark.slow
def test_the_command_answers_the_manuals_payload(rig):
    rig.add_rule("no-force", "Never force a push.", bashPatterns=["^git push.*--force"], action="deny")
    payload = re.search(r"echo '(.*?)'", (DOCS / "own-agent.md").read_text(), re.DOTALL)[1]

    reply = json.loads(rig.run("hook", "generic", stdin=payload).stdout)

    assert reply["verdict"] == "deny"
    assert [row["host"] for row in rig.json("sessions")] == ["my-agent"]
