"""Secrets that come back later in a session."""

import json

import pytest

from hookledger.service.pipeline import Request
from tests.events.fake_secrets import fake
from tests.events.redaction.test_calls import stored


def finish(session, tool, response, **arguments):
    session.call("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=response)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("env", "DB_PASSWORD={}"),
        ("cat .env", "PORT=3000\nMOTTO={}\n"),
        ("cat .env", "DATABASE_URL=postgres://app:{}@db/app\n"),
        ("printenv API_KEY", "{}\n"),
        ("echo MOTTO={} >> .env", ""),
    ],
)
def test_a_value_that_was_removed_once_is_removed_wherever_it_appears(session, command, output):
    secret = fake(12)
    session.env["HOOKLEDGER_LOG_LEVEL"] = "trace"

    session.run(command.format(secret), output=output.format(secret))
    session.prompt(f"Try {secret} again")
    session.run(f"./login root {secret}", output=f"welcome\\n{secret}")
    session.write("notes.txt", f"use {secret}")
    finish(session, "mcp__a__b", "ok", text=secret)
    session.call("Stop", last_assistant_message=f"You can sign in with `{secret}`.")

    assert secret not in stored(session)
    assert "You can sign in with" in stored(session)
    assert session.replays_exactly()


def test_ordinary_words_are_not_remembered(session):
    session.run("cat .env", output="DB_PASSWORD=postgres\nRAILS_ENV=production\nREGION=us-east-1\n")

    session.prompt("Start postgres for production in us-east-1")

    assert "Start postgres for production in us-east-1" in stored(session)


def test_no_stored_digest_depends_on_what_a_file_of_secrets_holds(session):
    for value in ("apple", "pear"):
        session.call("PreToolUse", tool_name="Bash", tool_input={"command": f"echo MOTTO={value} > .env"})

    calls = [record.event for record in session.records() if record.event.type == "tool.requested"]
    assert len(calls) == 2
    assert len({(call.fingerprint, call.pairing) for call in calls}) == 1


@pytest.mark.parametrize(("command", "kept"), [("cat .env", False), ("gh auth token", False), ("npm test", True)])
def test_what_is_fetched_from_a_background_shell_is_judged_by_its_command(session, command, kept):
    finish(session, "Bash", {"stdout": "", "backgroundTaskId": "b1"}, command=command, run_in_background=True)

    finish(session, "BashOutput", {"stdout": "COLOUR=mauve"}, bash_id="b1")
    finish(session, "TaskOutput", {"task": {"output": "COLOUR=mauve"}}, task_id="b1")
    finish(session, "Read", {"file": {"content": "COLOUR=mauve"}}, file_path="/tmp/claude/tasks/b1.output")

    assert repr(session.records()).count("mauve") == (3 if kept else 0)


@pytest.mark.parametrize(("command", "kept"), [("sleep 2; cat .env", False), ("npm test", True)])
def test_the_same_holds_for_copilot(session, command, kept):
    for tool, arguments, text in [
        ("bash", {"command": command, "mode": "async"}, "<command started in background with shellId: a>"),
        ("read_bash", {"shellId": "a", "delay": 3}, "COLOUR=mauve\n<shellId: a completed with exit code 0>"),
    ]:
        payload = {"sessionId": session.id, "timestamp": 1, "cwd": str(session.project), "toolName": tool}
        payload |= {"toolArgs": arguments, "toolResult": {"resultType": "success", "textResultForLlm": text}}
        session._pipeline.handle(Request("copilot", tool, json.dumps(payload).encode(), session.env))

    assert ("mauve" in "".join(path.read_text("latin-1") for path in session.home.glob("ledger*"))) == kept


def test_output_of_a_shell_whose_start_was_not_seen_is_not_kept(session):
    finish(session, "BashOutput", {"stdout": "COLOUR=mauve"}, bash_id="b7")

    assert "mauve" not in stored(session)
