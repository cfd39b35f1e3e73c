"""What `doctor` says of each thing that can break."""

import json
import os
import shlex
import signal
import sqlite3
import sys
import time
import venv
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from hookledger.events.calls import ToolRequested, TurnStopped
from hookledger.events.decisions import MatchAbandoned
from hookledger.install.doctor.hook import try_hook
from hookledger.install.provided import provide
from hookledger.ledger.spool import Spool
from hookledger.ledger.sqlite import Ledger, now
from hookledger.service import control
from hookledger.service.launcher import launcher_script

SETTINGS = ".claude/settings.json"
ALONE = {"HOOKLEDGER_SERVICE": "0"}


@pytest.fixture
def doctor(cli, monkeypatch):
    """After an install. Gives what is not ok by name, as "STATUS: DETAIL", but for events that have yet to arrive.

    The trial call starts two interpreters, so it is made only where a test is about it.
    """
    cli("install")

    def run(*flags, status=0, trial=False):
        monkeypatch.setattr("hookledger.install.doctor.checkup.try_hook", try_hook if trial else lambda *_: ([], 0.1))
        checks = cli("doctor", "--json", *flags, status=status)["checks"]
        assert all(bool(check["fix"]) == (check["status"] != "ok") for check in checks)
        run.details = {check["name"]: check["detail"] for check in checks}
        found = {}
        for check in (check for check in checks if check["fix"] and "arrivals" not in check["name"]):
            found[check["name"]] = found.get(check["name"], "") + f"{check['status']}: {check['detail']}\n"
        return found

    return run


@contextmanager
def editing(path):
    settings = json.loads(path.read_text())
    yield settings
    path.write_text(json.dumps(settings))


def record(rig, calls, at, session="s1"):
    with closing(Ledger(rig.home.ledger)) as ledger:
        ledger.record("claude", session, [TurnStopped()], project=str(rig.project))
        with ledger.transaction():
            ledger.append(ledger.open_stream("claude", session), calls, at)


def test_a_healthy_install_passes_and_the_trial_leaves_no_trace(doctor, rig):
    assert doctor(trial=True) == {}
    assert " ms of the 5-second timeout" in doctor.details["latency"]
    assert "no event has arrived" in doctor.details["claude arrivals"]
    assert sorted(path.name for path in rig.home.folder.iterdir()) == ["client.pyc", "hook.sh", "receipts"]


def test_without_an_install_it_fails_and_writes_nothing(cli, rig):
    assert "not installed" in cli("doctor", status=1).out
    assert not rig.home.folder.exists()


@pytest.mark.slow
def test_it_shows_when_each_event_last_arrived_in_this_project(doctor, rig):
    rig.hook(rig.payload("SessionStart"), env=ALONE)
    rig.hook(rig.payload("Stop", "elsewhere") | {"cwd": str(rig.folder)}, env=ALONE)
    record(rig, [ToolRequested(hook="PreToolUse")] * 6000, now())

    doctor()

    times = dict(line.split(None, 1) for line in doctor.details["claude arrivals"].splitlines())
    assert [event for event, at in times.items() if at != "not seen"] == ["SessionStart", "PreToolUse"]


@pytest.mark.slow
def test_each_kind_of_bad_entry_is_named_and_none_is_run(doctor, cli, rig):
    trap = rig.save("bin/hookledger", f"#!/bin/sh\ntouch {rig.folder}/ran")
    trap.chmod(0o700)
    with editing(rig.project / SETTINGS) as settings:
        hooks = settings["hooks"]
        del hooks["PostToolUse"], hooks["SubagentStart"]
        hooks["SessionStart"][0]["hooks"][0]["command"] = f"{trap} hook claude"
        hooks["Stop"] *= 2
        hooks["PreToolUse"][0]["matcher"] = "Bash"
        hooks["SubagentStop"][0]["hooks"][0]["timeout"] = 0.001

    found = doctor(status=1, trial=True)

    expected = {
        "entries": ("fail", "PostToolUse"),
        "subagent hooks": ("fail", "SubagentStart"),
        "stale entries": ("warn", "SessionStart"),
        "doubled entries": ("warn", "Stop"),
        "matchers": ("warn", "PreToolUse to 'Bash'"),
        "timeouts": ("fail", "SubagentStop has 0.001"),
    }
    for name, (status, words) in expected.items():
        assert found[f"claude {name}"].startswith(status)
        assert words in found[f"claude {name}"]
    assert not (rig.folder / "ran").exists()
    cli("install")
    assert list(doctor()) == ["claude matchers"]


def test_events_left_out_on_purpose_are_no_fault(doctor, cli):
    cli("uninstall")
    cli("install", "--local", "--only", "PreToolUse")

    assert doctor()["claude entries"].startswith("warn: missing, as --only asked")


@pytest.mark.slow
def test_two_scopes_are_doubled_only_where_both_run(doctor, cli):
    cli("install", "--host", "claude,codex")
    cli("install", "--host", "claude,codex", "--user")

    assert list(doctor()) == ["codex doubled entries"]


def test_the_most_particular_off_switch_counts(doctor, rig):
    rig.save(rig.user_home / SETTINGS, '{"disableAllHooks": true}')
    assert list(doctor(status=1)) == ["claude disableAllHooks"]

    rig.save(".claude/settings.local.json", '{"disableAllHooks": false}')
    assert doctor() == {}


def test_a_hook_that_was_turned_off_by_name_is_a_fault(doctor, cli, rig):
    cli("install", "--host", "gemini")
    rig.save(rig.user_home / ".gemini/settings.json", '{"hooksConfig": {"disabled": ["lint"]}}')
    assert doctor() == {}

    with editing(rig.project / ".gemini/settings.json") as settings:
        settings["hooksConfig"] = {"disabled": ["hookledger"]}
    assert list(doctor(status=1)) == ["gemini hooksConfig.disabled"]


def test_a_home_that_is_open_to_others_or_read_only(doctor, rig):
    rig.home.folder.chmod(0o755)
    assert "open to other users" in doctor()["home"]

    rig.home.folder.chmod(0o500)
    try:
        assert doctor(status=1)["home"] == f"fail: {rig.home.folder} is read-only\n"
    finally:
        rig.home.folder.chmod(0o700)


@pytest.mark.parametrize(("free", "status", "words"), [(20 << 20, 0, "is nearly full: 20 MB"), (0, 1, "is full")])
def test_a_disk_that_fills_up(doctor, monkeypatch, free, status, words):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=free))

    assert words in doctor(status=status)["home"]


def test_drift_ignores_comments_and_blank_lines(doctor, rig, starter):
    provide(rig.home, rule := rig.project / ".hookledger/rules/careful.md", starter.read_bytes())
    rig.home.launcher.write_text(rig.home.launcher.read_text() + "\n  # Looked at.\n")
    assert doctor() == {}

    for path in (rule, rig.home.launcher):
        path.write_text(path.read_text() + "true\n")
    assert list(doctor()) == ["launcher", "drift in careful.md"]


@pytest.mark.parametrize("wrap", [lambda events: {"hooks": events}, dict])
def test_a_legacy_file_is_migrated_on_request(doctor, cli, rig, wrap):
    group = {"matcher": "FileEdit", "hooks": [{"type": "command", "command": "make lint"}]}
    rig.save(".claude/hooks.json", json.dumps(wrap({"PostToolUse": [group]})))
    assert list(doctor()) == ["claude legacy file"]

    assert doctor("--migrate") == doctor() == {}
    cli("uninstall")
    assert json.loads((rig.project / SETTINGS).read_text()) == {"hooks": {"PostToolUse": [group]}}
    assert (rig.project / ".claude/hooks.json.migrated").exists()


@pytest.mark.slow
def test_an_environment_that_lost_the_package_and_then_the_interpreter(doctor, cli, rig):
    venv.create(rig.folder / "empty", symlinks=True)
    python = rig.folder / "empty/bin/python"
    start, _, end = launcher_script().rpartition(shlex.quote(sys.executable))
    provide(rig.home, rig.home.launcher, f"{start}{python}{end}".encode())
    rig.hook(rig.payload("Stop"), env=ALONE)

    found = doctor(status=1, trial=True)
    assert "the package is gone" in found["hook"]
    assert f"could not be run with {python}" in found["hook failure"]
    python.unlink()
    assert f"{python}, is gone" in doctor(status=1, trial=True)["hook"]
    cli("install")
    assert list(doctor(trial=True)) == ["hook failure"]


def test_a_hook_that_hangs_is_cut_off(doctor, rig, monkeypatch):
    monkeypatch.setattr("hookledger.install.doctor.hook.TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr("hookledger.service.client.DEADLINE_SECONDS", 0.1)
    rig.home.launcher.write_text("sleep 60\n")

    assert doctor(status=1, trial=True)["latency"].startswith("fail: a trial call was cut off")


def test_config_that_keeps_rules_away_is_reported(doctor, rig, monkeypatch):
    rig.save(rig.home.config, f"exclude = ['{rig.project}']\ndedup = false\n")
    found = doctor()
    assert list(found) == ["recording", "dedup"]
    assert "excluded" in found["recording"]

    monkeypatch.setenv("HOOKLEDGER_DISABLE", "1")
    found = doctor(status=1, trial=True)
    assert list(found) == ["recording", "dedup"]
    assert found["recording"].startswith("fail: disabled")


def test_a_manifest_that_fell_behind_its_rules_is_a_fault(doctor, cli, rig):
    rig.add_rule("pages", "Keep pages small.", paths=["*.tsx"])
    cli("rules", "build")
    assert doctor() == {}

    rig.add_rule("pages", "Keep pages small.", paths=["*.jsx"])
    assert "pages" in doctor(status=1)["manifest parity"]


@pytest.mark.slow
def test_a_frozen_service_is_a_fault(doctor, rig):
    rig.hook(rig.payload("SessionStart"))
    os.kill(pid := control.status(rig.home).pid, signal.SIGSTOP)
    try:
        assert doctor(status=1)["service"] == f"fail: pid {pid} is there but does not answer\n"
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.slow
def test_a_locked_ledger_and_its_spool_are_reported_and_the_spool_is_left(doctor, rig):
    with closing(Ledger(rig.home.ledger)) as ledger, ledger.transaction():
        rig.hook(rig.payload("Stop"), env=ALONE)
        assert "is locked" in doctor(status=1)["ledger"]

    found = doctor()
    assert list(found) == ["spool", "service log"]
    assert "call spooled (1)" in found["service log"]
    assert len(Spool(rig.home.spools).waiting()) == 1


def test_a_corrupt_ledger_is_reported_before_and_after_it_is_set_aside(doctor, rig):
    rig.home.ledger.write_bytes(b"not a database" * 500)
    assert "is corrupt" in doctor(status=1)["ledger"]

    rig.hook(rig.payload("Stop"), env=ALONE)
    assert "corrupt-" in doctor()["set aside"]


def test_a_ledger_that_is_large_read_only_or_newer(doctor, rig, monkeypatch):
    monkeypatch.setattr("hookledger.events.limits.LARGE_LEDGER_BYTES", 1000)
    record(rig, [TurnStopped()], now())
    assert "is large" in doctor()["ledger"]

    rig.home.ledger.chmod(0o400)
    assert "is read-only" in doctor(status=1)["ledger"]

    for path in rig.home.folder.glob("ledger.db*"):
        path.chmod(0o600)
    with closing(sqlite3.connect(rig.home.ledger)) as db:
        db.execute("PRAGMA user_version = 99")
    assert "format 99" in doctor(status=1)["ledger"]


def test_unreadable_input_and_abandoned_patterns_are_reported(doctor, rig):
    rig.hook(b"{not json", env=ALONE)
    record(rig, [MatchAbandoned(pattern="project: (?=a)(a+)+$")], now())

    found = doctor()

    assert "unreadable (1)" in found["input"]
    assert "(a+)+$" in found["matching"]


def test_a_clock_that_went_back_is_noticed(doctor, rig):
    record(rig, [TurnStopped()], int(time.time() + 7200) * 1_000_000)

    assert "the clock went back" in doctor()["clock"]


def test_it_reports_everything_when_everything_is_broken(doctor, rig):
    rig.save(SETTINGS, '{\n"hooks": {},\n}')
    rig.save(".claude/hooks.json", "{")
    rig.save(".hookledger/rules/torn.md", "").write_bytes(b"\xff\xfe")
    for path in (rig.home.config, rig.home.client, rig.home.ledger, rig.home.folder / "service.lock"):
        path.write_bytes(b"\xff" * 200)
    rig.home.log.mkdir()

    found = doctor("--migrate", status=1, trial=True)

    assert set(found) == {"claude legacy file", "hook", "claude settings", "ledger", "service log", "config", "rules"}
    assert "settings.json:2:" in found["claude settings"]
    assert "torn.md:1" in found["rules"]
