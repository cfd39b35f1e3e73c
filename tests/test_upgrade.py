"""What release 0.1 made goes on working in this one, and what this one shares opens there."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from benchmarks.earlier_release import REPOSITORY, build_release, install_this_release, release_0_1
from hookledger import __version__
from hookledger.service import control
from hookledger.testing import Session
from tests.inline import Inline
from tests.rig import DATA, context_of

pytestmark = pytest.mark.upgrade


@pytest.fixture(scope="module")
def earlier_python():
    return release_0_1()


def verdict_of(reply):
    return reply["hookSpecificOutput"]["permissionDecision"]


def stored_rows(rig):
    with closing(sqlite3.connect(rig.home.ledger)) as ledger:
        return ledger.execute("SELECT * FROM events ORDER BY 1").fetchall()


def test_a_home_is_upgraded_under_its_running_service_and_loses_nothing(rig, tmp_path):
    build_release(tmp_path / "venv")
    rig.python = tmp_path / "venv/bin/python"
    assert rig.run("--version").stdout.startswith("0.1.")
    rig.add_rule("pages", "Pages fetch their own data.", pathPatterns=["app/**"])
    rig.add_rule("queries", "Queries take parameters.", pathPatterns=["db/**"])
    rig.add_rule("no-force", "Never force a push.", bashPatterns=["git push.*--force"], action="deny")
    settings = rig.save(".claude/settings.json", '{"model": "mine"}\n')
    rig.run("rules", "enable", "react-review")
    rig.run("install", "--host", "claude", "--mcp")
    entry = json.loads(settings.read_text())["hooks"]["PreToolUse"]
    rig.hook(rig.payload("SessionStart", source="startup"))
    assert "Pages fetch" in context_of(rig.hook(rig.tool("Read", file_path="app/page.tsx")))
    assert verdict_of(rig.hook(rig.tool("Bash", command="git push --force"))) == "deny"
    assert rig.wait_for_calls(3) == 3
    head, rows, old_service = rig.json("verify")["head"], stored_rows(rig), control.status(rig.home).pid

    install_this_release(rig.python)

    # The session goes on through 0.1's launcher and client, before anybody has run `install` again.
    assert rig.run("--version").stdout.strip() == __version__
    assert rig.is_alive(old_service)
    assert verdict_of(rig.hook(rig.tool("Bash", command="git push --force"))) == "deny"
    rig.wait_until(lambda: not rig.is_alive(old_service))
    assert rig.hook(rig.tool("Read", file_path="app/other.tsx")) is None  # 0.1 has delivered that rule.
    assert "Queries take" in context_of(rig.hook(rig.tool("Read", file_path="db/users.sql")))
    checks = {check["name"]: check for check in rig.json("doctor")["checks"]}
    assert "hookledger install" in checks["launcher"]["fix"]

    assert rig.json("install", "--host", "claude", "--mcp")["conflicts"] == []

    assert json.loads(settings.read_text())["hooks"]["PreToolUse"] == entry
    assert verdict_of(rig.hook(rig.tool("Bash", command="git push --force"))) == "deny"
    checks = {check["name"]: check for check in rig.json("doctor")["checks"]}
    assert checks["launcher"]["status"] == "ok"
    assert "native" in checks["client"]["detail"]
    assert rig.wait_for_calls(7) == 7
    assert stored_rows(rig)[: len(rows)] == rows
    assert rig.json("verify", "--head", head)["ok"]
    replayed = rig.json("replay")
    assert (replayed["calls"], replayed["differences"]) == (7, [])
    rig.run("uninstall")
    assert settings.read_text() == '{"model": "mine"}\n'


def play_new_kinds_of_rule(session):
    """A session with deliveries, guards, obligations and held stops, and a rule set that is stored in parts."""
    tested = {"after": {"write": "src/**"}, "need": {"run": "pytest", "outcome": "passed"}}
    session.add_rule("pages", "Pages fetch their own data.", pathPatterns=["app/**"])
    session.add_rule("queries", "Queries take parameters.", when={"write": "db/**"})
    session.add_rule("no-force", "Never force a push.", when={"run": "git push", "flag": "--force"}, action="deny")
    session.add_rule("publishing", "Ask before you publish.", when={"run": "npm publish"}, action="ask")
    session.add_rule("tests-before-stop", "Run the tests.", action="deny", **tested)
    session.add_rule("tests-before-commit", "Test first.", action="deny", before={"run": "git commit"}, **tested)
    session.add_rule("no-boasts", "Do not boast.", when={"moment": "stop", "says": "flawless"}, action="deny")
    for number in range(10):
        session.add_rule(f"long-{number}", f"Rule {number} is long. " * 120, pathPatterns=[f"long/{number}/**"])
    (session.project / "lib").mkdir()
    (session.project / "lib/AGENTS.md").write_text("Libraries have no side effects.\n")
    session.start()
    session.prompt("Add a cart.")
    session.read("app/page.tsx")
    session.read("app/page.tsx")
    session.write("db/cart.sql", "select 1")
    session.read("lib/money.py")
    session.write("src/cart.py", "cart = []")
    held = [session.run(command) for command in ("git push --force", "npm publish", "git commit -m cart")]
    held.append(session.stop("Done."))
    session.run("pytest", "1 passed")
    held.append(session.stop("It is flawless."))
    assert [result.guard for result in held] == ["deny", "ask", "deny", "deny", "deny"]
    assert session.stop("Done.").guard is None


def deliveries_and_guards(timeline):
    outcomes = [outcome for entry in timeline for outcome in entry["outcomes"]]
    kinds = ("skill.claimed", "tool.guarded")
    return [(one["position"], one["type"], one["skill"]) for one in outcomes if one["type"] in kinds]


def test_a_bundle_of_this_release_opens_in_0_1_with_its_deliveries_and_guards(rig, earlier_python, tmp_path):
    with Session(tmp_path / "today") as session:
        play_new_kinds_of_rule(session)
    today, bundle = Inline(session.home), tmp_path / "session.bundle"
    today.run("export", "--format", "bundle", "--session", session.id, "-o", bundle)
    assert {"obligation.changed", "stop.held"} <= {event["type"] for event in today.events()}
    rig.python = earlier_python

    assert rig.json("import", bundle)["sessions"] == 1

    assert rig.json("verify")["ok"]
    seen = rig.json("state", session.id)["contexts"][0]["seen_skills"]
    assert seen == today.json("state", session.id)["contexts"][0]["seen_skills"]
    assert {"pages", "queries"} <= set(seen)
    shown = deliveries_and_guards(rig.json("timeline", session.id))
    assert shown == deliveries_and_guards(today.json("timeline", session.id))
    assert [rule for *_, rule in shown] == ["pages", "queries", "no-force", "publishing", "tests-before-commit"]
    # What 0.1 does not understand, it keeps.
    rig.run("export", "--format", "bundle", "--session", session.id, "-o", tmp_path / "again.bundle")
    assert (tmp_path / "again.bundle").read_bytes() == bundle.read_bytes()


def test_the_frozen_surface_is_that_of_release_0_1(earlier_python):
    command = [earlier_python, "-m", "tests.surface.snapshot"]

    listed = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True, check=True).stdout

    assert listed == (DATA / "surface-0.1.txt").read_text()
