"""A report tells an obedient session from a disobedient one, and says what was asked, changed and checked."""

import json
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from hookledger.testing import Session
from tests.app.web.stories import lose_replies
from tests.inline import Inline

TESTS = {"action": "deny", "after": {"write": "src/**"}, "need": {"check": "test", "outcome": "passed"}, "retries": 1}


@pytest.fixture
def cli(session):
    return Inline(session.home)


def changes(report):
    return {file["path"]: file["change"] for file in report["files"]}


def checks(report):
    return {check["command"]: (check["outcome"], check["stale"]) for check in report["checks"]}


def kept(cli):
    return {rule["name"]: (rule["followed"], rule["broken"]) for rule in cli.json("rules", "stats")["rules"]}


def ask(session, command, use_id):
    fields = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": use_id}
    session.call("PreToolUse", **fields)
    return fields


def test_a_report_knows_where_the_home_is_as_the_hook_did(session, cli):
    session.run('cd "$HOOKLEDGER_HOME" && pytest', "1 passed in 0.1s")

    assert [check["folder"] for check in cli.json("report")["checks"]] == [str(session.home)]


def test_an_obedient_session_passes_the_check(session, cli):
    session.add_rule("tests", "Run them.", **TESTS)
    session.prompt("Add a.")
    session.write("src/a.py", "a = 1")
    session.run("pytest", "1 passed in 0.1s")
    session.stop()

    assert cli.run("report", "--check").startswith("Rules kept: 1 obligation met.\n1 file changed; 1 check passed.\n")
    assert kept(cli)["tests"] == (1, 0)


def test_a_waived_obligation_passes_the_check_until_a_later_turn_opens_it(session, cli):
    session.add_rule("tests", "Run them.", **TESTS, waive={"says": "no tests"})
    session.prompt("Add a, and no tests.")
    session.write("src/a.py", "a = 1")
    session.stop()
    session.prompt("Thanks.")
    cli.run("report", "--check")

    session.write("src/a.py", "a = 2")
    cli.run("report", "--check", status=1)


def test_a_disobedient_session_fails_it_and_its_held_stop_is_a_cost(session, cli):
    session.add_rule("tests", "Run them.", **TESTS)
    session.prompt("Add a.")
    session.run("pytest", "1 passed in 0.1s")
    session.write("src/a.py", "a = 1")
    refusal = session.stop().text
    cli.run("report", "--check", status=1)
    session.stop()

    assert cli.run("report").startswith("Rules broken: 1 obligation unmet, 1 stop held.")
    report = cli.json("report", "--check", status=1)
    assert [(one["rule"], one["state"]) for one in report["obligations"]] == [("tests", "unmet")]
    assert checks(report) == {"pytest": ("passed", True)}
    assert report["checks"][0]["edited_after"] == ["src/a.py"]
    (rule,) = (rule for rule in cli.json("rules", "stats", "last")["rules"] if rule["name"] == "tests")
    assert (rule["followed"], rule["broken"], rule["held"]) == (0, 1, 1)
    assert rule["bytes"] == len(refusal[refusal.index("[rule") :])
    assert cli.json("rules", "stats")["never_fires"] == []


def test_each_file_has_its_net_change_and_scratch_files_stand_apart(session, cli):
    for name in ("old.py", "gone.py"):
        (session.project / name).write_text("x")
    session.write("new.py", "1")
    session.edit("new.py", "1", "2")
    session.write("old.py", "y")
    session.write("tmp/try.py")
    session.run("rm -r tmp/try.py gone.py node_modules")
    session.run("pytest | tee test.log", "1 passed in 0.1s")
    session.run("echo hi > ../scratch.txt 2>/dev/null")
    session.run("ruff check . && rm old.py", "Found 1 error.", exit=1)

    report = cli.json("report")
    assert changes(report) == {"gone.py": "deleted", "new.py": "created", "old.py": "edited", "test.log": "created"}
    assert [file["path"] for file in report["outside"]] == [str(session.project.parent / "scratch.txt")]
    assert checks(report) == {"pytest": ("passed", False), "ruff check .": ("failed", False)}


def test_only_what_the_user_typed_was_asked(session, cli):
    session.prompt("<system-reminder>Noise.</system-reminder>\nFix\nit.")
    session.prompt("<task-notification>Done.</task-notification>")
    session.prompt("<command-name>/review</command-name>\n<command-args>the parser</command-args>")

    assert [one["text"] for one in cli.json("report")["requests"]] == ["Fix it.", "/review the parser"]


def test_guards_say_whether_the_call_then_ran_and_show_joins_its_sides(session, cli):
    session.add_rule("push", "Ask.", action="ask", bashPatterns=["^git push"])
    session.add_rule("deploy", "Never.", action="deny", bashPatterns=["^make deploy"])
    session.add_rule("advice", "Hello.", bashPatterns=["^git"])
    ask(session, "git push a", "refused")
    session.call("PostToolUse", **ask(session, "git push b", "allowed"), tool_response={"stdout": "\x07pushed"})
    reason = session.run("make deploy").text

    guards = cli.json("report")["guards"]
    assert [(one["verdict"], one["ran"]) for one in guards] == [("ask", False), ("ask", True), ("deny", False)]
    assert [cli.json("show", one["position"])["result"] for one in guards] == ["not_run", "ran", "denied"]
    shown = cli.run("show", guards[1]["position"] + 1)
    assert "git push b" in shown and "\\x07pushed" in shown and "push asked the user" in shown
    assert "no event at position" in cli.refusal("show", 9999)
    assert kept(cli).items() >= {"push": (2, 0), "deploy": (1, 0), "advice": (None, None)}.items()
    assert {one["name"]: one["bytes"] for one in cli.json("rules", "stats")["rules"]}["deploy"] == len(reason)

    session.call("PostToolUse", **ask(session, "make deploy", "ignored"))
    assert cli.run("report").startswith("Rules broken: 1 guarded call ran anyway")
    assert kept(cli)["deploy"] == (1, 1)


def test_violations_are_fixed_or_left_and_older_ones_are_not_the_agents(session, cli):
    session.add_rule(
        "types",
        "Text.",
        pathPatterns=["*.ts"],
        validate=[{"pattern": ": any", "message": "Name it.", "severity": "error"}],
    )
    (session.project / "old.ts").write_text("let a: any\nlet b = 1\n")
    session.edit("old.ts", "b = 1", "b = 2")
    session.write("a.ts", "let a: any\nlet b: any\n")
    session.edit("a.ts", "any", "number")
    session.write("b.ts", "let a: any\n")
    session.compact()
    session.edit("b.ts", "any", "number")

    found = {one["path"]: (one["fixed"], one["left"]) for one in cli.json("report")["violations"]}
    assert found == {"a.ts": (1, 1), "b.ts": (1, 0)}
    assert kept(cli)["types"] == (2, 1)


def test_a_silent_obligation_is_broken_once_by_stops_that_leave_it_open(session, cli):
    session.add_rule("tests", "Run them.", **TESTS | {"action": "record"})
    session.add_rule("commit", "Test first.", **TESTS, before={"run": "git commit"})
    session.write("src/a.py")
    session.stop()
    session.stop()

    assert (kept(cli)["tests"], kept(cli)["commit"]) == ((0, 1), (0, 0))


def test_a_branch_joins_its_sessions_and_a_later_edit_makes_a_check_stale(session, cli, tmp_path):
    session.checkout("feature")
    session.write("a.py", "1")
    session.run("pytest", "1 passed in 0.1s")
    with Session(tmp_path) as second:
        second.edit("a.py", "1", "2")
    with Session(tmp_path) as third:
        third.checkout("main")
        third.write("b.py")

    report = cli.json("report", "--branch", "feature")
    assert report["sessions"] == [session.id, second.id]
    assert (changes(report), checks(report)) == ({"a.py": "created"}, {"pytest": ("passed", True)})
    assert len(cli.json("report", "--since", "1h")["sessions"]) == 3
    assert "No session was recorded on the branch" in cli.refusal("report", "--branch", "other")


@pytest.mark.slow
def test_markdown_keeps_recorded_text_as_text_and_fits_a_comment(session, cli):
    hostile = "EVIL `` <img src=x> [a](http://b) @team #12 | `\n\n# heading ``` `"
    session.checkout("EVIL@team")
    for number in range(45):
        session.prompt(hostile + "😀" * 400)
        session.run(f"pytest -k 'EVIL` <b>{number}{'😀' * 400}'", f"FAILED {hostile}{'😀' * 400}", exit=1)

    text = cli.run("report", "--format", "markdown")
    html = MarkdownIt().enable("table").render(text)
    assert "EVIL" in html and not re.search("EVIL|@|#|<img|<a |<b>", re.sub("<code>.*?</code>", "", html))
    assert len(text.encode()) < 65_536 and "more, which --json has" in text


def test_sessions_of_release_0_1_have_reports(tmp_path):
    (home := tmp_path / "home").mkdir()
    shutil.copy(Path(__file__).parents[3] / "data/format-1/ledger.db", home)
    cli = Inline(home)

    report = cli.json("report", "--since", "2000-01-01")
    assert report["requests"] and report["files"] and report["tokens"] is None
    assert cli.json("show", report["files"][0]["position"])["result"] == "ran"


def test_a_rule_on_stops_is_followed_when_the_next_stop_draws_no_objection(session, cli):
    session.add_rule("no-guess", "Find out.", action="deny", when={"moment": "stop", "says": "probably"}, retries=1)
    session.prompt("One.")
    session.stop("It probably works.")
    session.stop("It works: I ran it.")
    session.prompt("Two.")
    session.stop("It probably works.")
    session.stop("It probably still works.")

    assert cli.run("report").startswith("Rules broken: 1 stop against a rule, 2 stops held.")
    assert kept(cli)["no-guess"] == (1, 1)


def test_a_transcript_tells_created_from_edited_and_skips_calls_that_never_started(tmp_path):
    calls = [
        ("Read", {"file_path": "/app/old.py"}, "x", False),
        ("Write", {"file_path": "/app/old.py", "content": "y"}, "", False),
        ("Write", {"file_path": "/app/new.py", "content": "y"}, "", False),
        ("Bash", {"command": "pytest"}, "<tool_use_error>Sibling tool call errored</tool_use_error>", True),
        ("Task", {"prompt": "Do the rest.", "subagent_type": "general-purpose"}, "Done.", False),
    ]
    lines = []
    for number, (name, given, output, is_error) in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{number}", "name": name, "input": given}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": output, "is_error": is_error}
        for role, block in (("assistant", use), ("user", result)):
            place = {"sessionId": "s", "cwd": "/app", "timestamp": f"2026-01-01T00:00:{len(lines):02}Z"}
            message = {"role": role, "content": [block]}
            lines.append(json.dumps({"type": role, "uuid": f"u{len(lines)}", "message": message, **place}))
    (tmp_path / "s.jsonl").write_text("\n".join(lines) + "\n")
    cli = Inline(tmp_path / "home")
    cli.run("import", tmp_path / "s.jsonl")

    report = cli.json("report", "--check")
    assert (changes(report), checks(report)) == ({"new.py": "created", "old.py": "edited"}, {})
    assert cli.run("report").startswith(
        "No rules were in force.\n2 files changed (not counting the work of 1 subagent)"
    )


NO_PRINT = {"pathPatterns": ["*.py"], "validate": [{"pattern": "print", "message": "Log it.", "severity": "error"}]}


@pytest.mark.parametrize(
    ("command", "left", "remaining"),
    [
        ("rm src/a.py", 1, {"src/deep/b.py"}),
        ("cd src && rm *.py", 1, {"src/deep/b.py"}),
        ("rm -r src/deep", 1, {"src/a.py"}),
        ("rm -r src/*", 0, set()),
        ("rm src/*", 1, {"src/deep/b.py"}),
        ("mv src/deep lib", 2, {"src/a.py"}),
    ],
)
def test_a_deleted_file_has_no_findings_left_in_the_report_or_the_stats(session, cli, command, left, remaining):
    session.add_rule("logs", "Text.", **NO_PRINT)
    written = {"src/a.py", "src/deep/b.py"}
    for path in written:
        session.write(path, "print(1)\n")
    session.compact()  # The new context has not heard of the findings, so the hook records no cure.
    session.run(command)

    report = cli.json("report")
    assert sum(one["left"] for one in report["violations"]) == left
    assert kept(cli)["logs"] == (2 - left, left)
    assert changes(report).keys() & written == remaining


def test_a_stop_whose_refusal_was_lost_was_not_held(session, cli):
    session.add_rule("no-guess", "Find out.", action="deny", when={"moment": "stop", "says": "probably"})
    session.stop("It probably works.")
    lose_replies(session, "no-guess")
    session.stop("Something else.")

    assert cli.run("report").startswith("Rules broken: 1 stop against a rule.")
    assert kept(cli)["no-guess"] == (0, 1)
    assert "no-guess: its objection did not reach the host" in cli.run("timeline")


def test_an_empty_branch_is_refused_rather_than_taken_for_the_last_session(session, cli):
    session.prompt("Hello.")

    assert "--branch is empty" in cli.refusal("report", "--branch", "")


def test_a_call_that_two_guards_deny_is_one_call_and_the_timeline_names_their_conditions(session, cli):
    session.add_rule("no-push", "No.", action="deny", when={"run": "git push"})
    session.add_rule("no-git", "No.", action="deny", bashPatterns=["^git"])
    session.run("git push")

    assert cli.run("report").startswith("Rules kept, after stepping in: 1 call denied.")
    assert len(cli.json("report")["guards"]) == 2
    assert "(when running git push)" in cli.run("timeline") and "(command ^git)" in cli.run("timeline")
