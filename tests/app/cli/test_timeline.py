"""The timeline has a row for each tool call, and the rest behind a flag."""

import json

from tests.app.history.transfer.test_rollouts import rollout, tool
from tests.inline import Inline


def rows(cli, *flags):
    return [" ".join(line[17:].split()) for line in cli.run("timeline", *flags).splitlines()[1:]]


def test_each_call_has_one_row_with_its_result_and_the_answer_ends_the_turn(session):
    session.add_rule("pages", "Text.", pathPatterns=["app/**"])
    session.add_rule("no-deploy", "Use CI.", bashPatterns=["^make deploy"], action="deny")
    session.start()
    session.prompt("Ship it.")
    session.read("app/a.ts")
    session.read("app/b.ts")
    session.run("make deploy")
    test = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "t"}
    session.call("PreToolUse", **test)
    session.call("PostToolUseFailure", **test, error="Exit code 1\n" + "....\n" * 300 + "FAILED test_a.py\n1 failed")
    session.call("PostToolBatch")
    session.call("Stop", last_assistant_message="One test\nstill fails.")
    cli = Inline(session.home)

    shown = rows(cli)

    assert [row for row in shown if row[0] not in "+!"] == [
        *("start startup", "prompt Ship it.", "done Read app/a.ts", "done Read app/b.ts", "denied Bash make deploy"),
        *("failed Bash pytest", "exit 1: FAILED test_a.py", "stop One test still fails."),
    ]
    assert [row.split()[1] for row in shown if row[0] in "+!"] == ["pages", "no-deploy"]
    assert {"= 2 rules in force", "tool Read app/b.ts", "hook PostToolBatch"} <= set(rows(cli, "--verbose"))
    assert json.dumps(cli.json("timeline")).count('"tool.completed"') == 2


def test_many_findings_are_counted(session):
    session.add_rule(
        "logs",
        "Text.",
        pathPatterns=["*.py"],
        validate=[{"pattern": "print", "message": "Log it.", "severity": "error"}],
    )
    session.write("a.py", "print(1)\n" * 20)
    cli = Inline(session.home)

    assert rows(cli)[-2].endswith("a.py:5: Log it.") and rows(cli)[-1].startswith("! and 15 more findings")
    assert sum("Log it." in row for row in rows(cli, "--verbose")) == 20


def test_a_status_that_only_the_transcript_gave_fails_its_row(tmp_path):
    cli, output = Inline(tmp_path / "home"), "Process exited with code 2\nOutput:\nls: no such file"
    cli.run("import", rollout(tmp_path / "r.jsonl", *tool("a", "exec_command", output, cmd="ls x")))

    assert rows(cli)[1:] == ["failed Bash ls x", "exit 2: ls: no such file"]


def test_a_failed_edit_is_explained_by_its_first_line(session):
    error = "<tool_use_error>String to replace not found.\nString: }</tool_use_error>"
    session.call("PostToolUseFailure", tool_name="Edit", tool_input={"file_path": "a.ts"}, error=error)

    assert rows(Inline(session.home))[1] == "String to replace not found."
