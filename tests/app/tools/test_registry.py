"""Calling tools by name, and the bounds on their results."""

import json
import sqlite3
from contextlib import closing

import pytest
from jsonschema import Draft202012Validator

from hookledger.events import limits
from hookledger.history.replay import compare as replay
from hookledger.tools import registry
from hookledger.tools.result_limits import fit_result
from tests.devices.fake_rom import FakeRom, make_build

TOKEN = "ghp_" + "aB3dE6gH9" * 4


@pytest.fixture
def call(session, tmp_path):
    """In the home and project of the `session` fixture."""

    async def ignore(progress):
        pass

    async def call(name, **arguments):
        env = {"HOME": str(tmp_path), "HOOKLEDGER_HOME": str(tmp_path / "home")}
        return await registry.call(name, arguments, str(session.project), env, ignore)

    return call


@pytest.mark.parametrize("name", registry.TOOLS)
def test_each_schema_is_valid_and_flat(name):
    schema = registry.schema(registry.TOOLS[name])

    Draft202012Validator.check_schema(schema)
    assert all("type" in field for field in schema["properties"].values())
    assert set(schema["required"]) <= set(schema["properties"])


async def test_each_failure_has_its_reason_and_a_hint(call, tmp_path):
    (victim := tmp_path / "victim").write_text("kept")
    cases = [
        ("ruview_train", {}, "unknown_tool"),
        ("ruview_verify", {"repo": str(tmp_path)}, "unsupported"),
        ("calibrate", {"step": "enroll"}, "no_port"),
        ("calibrate", {"args": ["--fast"]}, "unsupported"),
        ("calibrate", {"step": "baseline", "args": [], "confirm": True}, "no_port"),
        ("calibrate", {"step": ["baseline"]}, "invalid_arguments"),
        ("calibrate", {"port": "udp", "confirm": False}, "not_confirmed"),
        ("calibrate", {"port": "udp", "recompute": True}, "failed"),
        ("claim_check", {}, "empty_text"),
        ("claim_check", {"text": " \n"}, "empty_text"),
        ("claim_check", {"text": 5}, "invalid_arguments"),
        ("claim_check", {"text": "It never misses."}, "findings"),
        ("onboard", {"path": "cloud"}, "invalid_arguments"),
        ("node_monitor", {}, "no_port"),
        ("node_monitor", {"prot": "udp"}, "invalid_arguments"),
        ("node_monitor", {"port": str(victim), "seconds": 0}, "invalid_arguments"),
        ("node_monitor", {"port": str(victim)}, "port_error"),
        ("node_flash", {"confirm": True}, "no_port"),
        ("node_flash", {"port": f"spy://{victim}?file={victim}"}, "invalid_arguments"),
        ("node_flash", {"port": str(victim), "confirm": "true"}, "invalid_arguments"),
        ("verify", {"head": "abc"}, "invalid_arguments"),
        ("verify", {"head": "A" * 64}, "chain_broken"),
        ("timeline", {"session": "nobody"}, "invalid_arguments"),
        ("why", {}, "invalid_arguments"),
        ("why", {"at": 10**30}, "invalid_arguments"),
        ("explain", {"command": "ls", "prompt": "list"}, "invalid_arguments"),
    ]
    for name, arguments, reason in cases:
        result = await call(name, **arguments)

        assert (result["ok"], result["reason"]) == (False, reason), (name, arguments, result)
        assert result.get("hint") or result["findings"]
    assert victim.read_text() == "kept"


async def test_a_flash_needs_confirmation_and_a_grant_that_no_repository_can_give(call, session, tmp_path):
    (session.project / ".hookledger").mkdir(exist_ok=True)
    (session.project / ".hookledger/config.toml").write_text("allow_flash = true\n")
    with FakeRom(tmp_path) as rom:
        unbuilt = await call("node_flash", port=rom.port)
        make_build(session.project / "build")
        planned = await call("node_flash", port=rom.port)
        denied = await call("node_flash", port=rom.port, confirm=True)
        (tmp_path / "home").mkdir(exist_ok=True)
        (tmp_path / "home/config.toml").write_text("allow_flash = true\n")
        granted = await call("node_flash", port=rom.port)

    assert rom.written == {}
    assert [each["reason"] for each in (unbuilt, planned, granted)] == ["not_confirmed"] * 3
    assert len(planned["plan"]["firmware"]["images"]) == 3 and "flash_args" in unbuilt["hint"]
    assert "allow_flash" in planned["hint"] and "allow_flash" not in granted["hint"]
    assert denied["reason"] == "authority_denied"


async def test_verify_fails_on_a_decision_that_does_not_replay_and_on_an_altered_event(
    call, session, tmp_path, monkeypatch
):
    session.add_rule("pages", "Pages fetch their own data.", pathPatterns=["app/**"])
    session.read("app/page.tsx")
    assert (await call("verify"))["verdict"] == "PASS"

    def forgetful(store, stream, rerun=replay.rerun):
        for step in rerun(store, stream):
            step.replayed.clear()
            yield step

    monkeypatch.setattr(replay, "rerun", forgetful)
    differing = await call("verify")
    with closing(sqlite3.connect(tmp_path / "home/ledger.db")) as db, db:
        db.execute("UPDATE events SET time = time + 1 WHERE position = 2")
    altered = await call("verify")

    assert (differing["reason"], differing["differences"][0]["recorded"]) == ("replay_differs", ["pages"])
    assert (altered["verdict"], altered["reason"], altered["first_bad"]) == ("FAIL", "chain_broken", 2)


async def test_a_timeline_gives_its_end_and_can_be_read_in_pages(call, session):
    for number in range(5):
        session.prompt(f"step {number}")

    latest = await call("timeline", limit=2)
    first = await call("timeline", after=0, limit=3)
    rest = await call("timeline", after=first["entries"][-1]["position"], limit=3)

    assert [page["more"] for page in (latest, first, rest)] == [True, True, False]
    assert rest["entries"] == latest["entries"] and "step 4" in latest["entries"][-1]["summary"]


@pytest.mark.slow
async def test_results_and_errors_are_redacted_and_bounded(call):
    many = await call("claim_check", text=f"With {TOKEN} it is 3x faster.\n\n" * 300)
    echoed = await call("onboard", path=f"{TOKEN} " * 5000)

    assert (many["summary"], many["truncated"], echoed["truncated"]) == ("300 findings.", ["findings"], ["hint"])
    for result in (many, echoed):
        text = json.dumps(result, separators=(",", ":"))
        assert TOKEN not in text and "REDACTED" in text and len(text) <= limits.MCP_RESULT_BYTES


def test_a_table_of_many_names_is_bounded_too():
    result = fit_result({"ok": True, "scores": {f"rule-{number}": 1 for number in range(9000)}}, str)

    assert (len(result["scores"]), result["truncated"]) == (limits.MCP_ITEMS, ["scores"])


@pytest.mark.slow
def test_without_the_extra_the_server_says_how_to_add_it(rig):
    rig.save("shadow/mcp.py", "raise ModuleNotFoundError(\"No module named 'mcp'\")")

    done = rig.run("mcp", status=1, env={"PYTHONPATH": str(rig.project / "shadow")})

    assert done.stdout == "" and done.stderr.count("pip install '.[mcp]'") == 1
