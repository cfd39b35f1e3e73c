"""No file or variable of a user or a project overrules the system's rules."""

import json
from contextlib import closing

import pytest

from hookledger.events import limits
from hookledger.service import unjudged
from hookledger.service.pipeline import Pipeline, Request
from hookledger.sources import system_folder
from hookledger.sources.home import Home
from tests.handlers.hosts.shapes import fixture
from tests.inline import Inline

GUARD = "---\naction: deny\nwhen: [{run: deploy}, {write: '/**', outside: true}]\n---\nCompany policy.\n"
ALLOW = "---\naction: allow\npriority: 100\nwhen: {run: deploy}\n---\nFine.\n"
ADVICE = "---\nwhen: {run: make}\n---\nMine.\n"
OBLIGATION = "---\naction: deny\nafter: {write: '**'}\nneed: {run: make test}\nbefore: {run: git push}\n---\nTest it.\n"
OWN = "project/.hookledger"


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def system(tmp_path, monkeypatch):
    assert unjudged.SYSTEM_RULES == system_folder.SYSTEM_RULES
    save(tmp_path / "etc/policy.md", GUARD)
    for module in (system_folder, unjudged):
        monkeypatch.setattr(module, "SYSTEM_RULES", str(tmp_path / "etc"))
    return tmp_path / "etc"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("home/config.toml", 'mute = ["policy"]'),
        ("home/config.toml", "disable = true"),
        ("home/config.toml", 'exclude = ["/"]'),
        ("home/config.toml", "rules = []"),
        ("home/config.toml", 'redact = ["deploy"]'),
        ("home/config.toml", 'allowed_roots = ["/"]'),
        ("home/rules/policy.md", ADVICE),
        ("home/rules/policy.md", ALLOW),
        ("home/rules/fine.md", ALLOW),
        (f"{OWN}/config.toml", 'mute = ["policy"]\ninjection_budget = 0\nmax_skills = 0'),
        (f"{OWN}/rules/policy.md", ADVICE),
        (f"{OWN}/rules/policy/SKILL.md", ADVICE),
        (f"{OWN}/rules/fine.md", ALLOW),
    ],
)
def test_no_file_lifts_a_system_guard(system, session, tmp_path, path, text):
    save(tmp_path / path, text)

    for command in ("deploy now", "touch /opt/x"):
        result = session.run(command)
        assert (result.guard, "Company policy." in result.text) == ("deny", True)
        payload = json.dumps({"tool_input": {"command": command}}).encode()
        assert unjudged.find_guard(payload, str(session.home), "/", session.env) == str(system / "policy.md")
    assert session.run("ls").guard is None


@pytest.mark.parametrize("name", ["SYSTEM_RULES", "RULES"])
def test_no_variable_replaces_the_folder(system, session, tmp_path, name):
    save(tmp_path / "other/fine.md", ALLOW)
    session.env[f"HOOKLEDGER_{name}"] = str(tmp_path / "other")

    assert session.run("deploy").guard == "deny"


def test_an_excluded_project_is_guarded_and_not_recorded(system, session):
    save(session.home / "config.toml", "disable = true")

    assert session.run("deploy").guard == "deny"
    assert Inline(session.home).events() == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("home/config.toml", "disable = true"),
        ("home/config.toml", 'exclude = ["/"]'),
        ("home/config.toml", 'mute = ["tested"]\nrules = []'),
        (f"{OWN}/config.toml", 'mute = ["tested"]\ninjection_budget = 0\nmax_skills = 0'),
    ],
)
def test_no_setting_lifts_a_system_obligation(system, session, tmp_path, path, text):
    save(system / "tested.md", OBLIGATION)
    save(tmp_path / path, text)

    session.write("a.py", "x")
    assert session.run("git push").guard == "deny"
    session.run("make test")
    assert session.run("git push").guard is None


def test_where_recording_is_off_only_the_systems_rules_run_and_no_file_holds_a_call(system, session):
    save(system / "advice.md", "---\nwhen: {run: make}\n---\nTheirs.\n")
    save(session.home / "rules/mine.md", ADVICE)
    save(session.home / "config.toml", 'disable = true\nlog_level = "trace"')

    assert [session.run("make client-work").claimed for _ in range(2)] == [["advice"], []]
    assert not (session.home / "ledger.db").exists()
    assert not [path for path in session.home.rglob("*") if path.is_file() and b"client-work" in path.read_bytes()]


def test_where_recording_is_off_a_stop_without_an_id_finds_its_subagent(system, session):
    save(system / "sure.md", "---\naction: deny\nwhen: {moment: subagent-stop}\n---\nFind out.\n")
    save(session.home / "config.toml", "disable = true")
    start, stop = (one for one in fixture("cursor/basic") if one["hook_event_name"].startswith("subagent"))

    with closing(Pipeline(Home(session.home))) as pipeline:
        for number, payload in enumerate([start | {"subagent_id": "a"}, stop]):
            answer = pipeline.handle(Request("cursor", str(number), json.dumps(payload).encode(), session.env))

    assert [decision.agent_id for decision in answer.decisions] == ["a"]
    assert not (session.home / "ledger.db").exists()


def test_unrecorded_sessions_take_bounded_memory(system, session, monkeypatch):
    save(system / "advice.md", ADVICE)
    save(session.home / "config.toml", "disable = true")
    monkeypatch.setattr(limits, "UNRECORDED_BYTES", 0)

    assert [session.run("make").claimed for _ in range(2)] == [["advice"], ["advice"]]


def test_the_ledger_says_what_the_host_was_told(system, session):
    save(session.home / "config.toml", 'redact = ["deploy"]')
    session.run("deploy")

    inline = Inline(session.home)
    assert [event["told"] for event in inline.events("--type", "reply.lost")] == ["deny"]
    assert inline.json("replay", "--all")["differences"] == []


def test_only_the_system_exempts_from_its_guards_and_only_from_those(system, session):
    save(system / "fine.md", ALLOW)
    assert session.run("deploy").guard is None

    save(session.home / "rules/policy.md", GUARD)
    assert session.run("deploy").guard == "deny"


def test_a_damaged_system_guard_goes_on(system, session):
    session.run("ls")
    save(system / "policy.md", GUARD.replace("}]", "}"))

    assert session.run("deploy").guard == "deny"


@pytest.mark.slow
def test_the_installed_hook_keeps_system_guards_when_disabled(rig):
    save(rig.folder / "etc/policy.md", GUARD)
    rig.run("install")
    env = {"HOOKLEDGER_SYSTEM_RULES": str(rig.folder / "etc"), "HOOKLEDGER_DISABLE": "1"}

    reply = rig.hook(rig.tool("Bash", command="deploy"), env=env)

    assert reply["hookSpecificOutput"]["permissionDecision"] in ("deny", "ask")  # It asks at its deadline.
